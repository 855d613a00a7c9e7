// The functions that the program finds in place of MPI's. Open MPI's Fortran bindings call PMPI_*
// directly, so both names are taken; only the outermost call of a thread is recorded.

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "calls.hpp"
#include "gpu.hpp"
#include "output.hpp"
#include "sites.hpp"

namespace hlogn::profiler {
namespace {

/// It is never destroyed, since the program may call MPI while it exits.
struct Session {
  Session(const char* folder, Library found)
      : library(std::move(found)), output(folder, library, recorder) {}
  Library library;
  Calls calls{library};
  Recorder recorder;
  Output output;
};

std::atomic<Session*> session = nullptr;

/// An error handler may throw through MPI.
struct Nested {
  Nested() { ++depth; }
  Nested(const Nested&) = delete;
  ~Nested() { --depth; }
};

template <class... Words>
int forward(void* function, Words... words) {
  return reinterpret_cast<int (*)(Words...)>(function)(words...);
}

void finish(const char* status) {
  if (Session* ended = session.exchange(nullptr)) ended->output.finish(status);
}

[[gnu::destructor]] void at_exit() { finish("exited"); }

template <class... Words>
int start(void* next, Words... words) {
  const Nested nested;
  const int status = forward(next, words...);
  const char* folder = std::getenv("HLOGN_PROFILE_DIR");
  if (status != 0 || depth > 1 || folder == nullptr) return status;
  Library library;
  if (library.known()) {
    session = new Session(folder, std::move(library));
    watch_gpu();
  } else {
    std::fprintf(stderr,
                 "hlogn profile: the program is linked to another MPI, \"%s\", and runs without a "
                 "profile; Open MPI and those with MPICH's binary interface can be profiled\n",
                 library.version().c_str());
  }
  return status;
}

/// How a call relates to what it begins.
enum class Timing { Blocking, InBackground };

template <class... Words>
int record(void* next, void* caller, const char* name, Calls::Reader reader, Timing timing,
           Words... words) {
  Session* const active = session.load(std::memory_order_acquire);
  if (active == nullptr || depth > 0) return forward(next, words...);
  const Nested nested;
  const Recorder::Entry entry = active->recorder.enter();
  int status = 0;
  try {
    status = forward(next, words...);
  } catch (...) {
    active->recorder.leave(entry, nullptr, name, {});
    throw;
  }
  const int error = errno;
  Calls::Events events;
  if (status == 0) (active->calls.*reader)(std::array<Word, sizeof...(words)>{words...}, events);
  for (Event& event : events) event.in_background |= timing == Timing::InBackground;
  active->recorder.leave(entry, site_of(caller), name, events);
  errno = error;
  return status;
}

int release(void* next, void (Calls::*forget)(Word), Word handle) {
  if (Session* active = session.load()) (active->calls.*forget)(handle);
  return forward(next, handle);
}

}  // namespace

// clang-format off
#define WORDS_0(T)
#define WORDS_1(T) T a
#define WORDS_2(T) WORDS_1(T), T b
#define WORDS_3(T) WORDS_2(T), T c
#define WORDS_4(T) WORDS_3(T), T d
#define WORDS_5(T) WORDS_4(T), T e
#define WORDS_6(T) WORDS_5(T), T f
#define WORDS_7(T) WORDS_6(T), T g
#define WORDS_8(T) WORDS_7(T), T h
#define WORDS_9(T) WORDS_8(T), T i
#define WORDS_10(T) WORDS_9(T), T j
#define WORDS_11(T) WORDS_10(T), T k
#define WORDS_12(T) WORDS_11(T), T l

#define DEFINE_ONE(symbol, arity, body)             \
  extern "C" int symbol(WORDS_##arity(Word)) {      \
    static void* const next = next_symbol(#symbol); \
    return body;                                    \
  }
#define DEFINE(name, arity, body) \
  DEFINE_ONE(MPI_##name, arity, (body)) DEFINE_ONE(PMPI_##name, arity, (body))
#define WRAP(name, arity, timing, ...)                                                  \
  DEFINE(name, arity, (record(next, __builtin_return_address(0), #name, &Calls::__VA_ARGS__, \
                              Timing::timing, WORDS_##arity())))
#define CALL(name, arity, ...) WRAP(name, arity, Blocking, __VA_ARGS__)
#define BEGIN(name, arity, ...) WRAP(name, arity, InBackground, __VA_ARGS__)

DEFINE(Init, 2, start(next, a, b))
DEFINE(Init_thread, 4, start(next, a, b, c, d))
DEFINE(Finalize, 0, (flush_gpu(), finish("complete"), forward(next)))
DEFINE(Abort, 2, (finish("aborted"), forward(next, a, b)))
DEFINE(Request_free, 1, release(next, &Calls::forget_request, a))
DEFINE(Comm_free, 1, release(next, &Calls::forget_communicator, a))
DEFINE(Comm_disconnect, 1, release(next, &Calls::forget_communicator, a))

CALL(Send, 6, send)                   BEGIN(Isend, 7, send)    CALL(Send_init, 7, send_init)
CALL(Ssend, 6, send)                  BEGIN(Issend, 7, send)   CALL(Ssend_init, 7, send_init)
CALL(Bsend, 6, send)                  BEGIN(Ibsend, 7, send)   CALL(Bsend_init, 7, send_init)
CALL(Rsend, 6, send)                  BEGIN(Irsend, 7, send)   CALL(Rsend_init, 7, send_init)
CALL(Sendrecv, 12, sendrecv)          CALL(Sendrecv_replace, 9, sendrecv)
CALL(Start, 1, start)                 CALL(Startall, 2, startall)
CALL(Irecv, 7, just<Kind::Post>)      CALL(Imrecv, 5, just<Kind::Post>)
CALL(Recv, 7, just<Kind::Wait>)       CALL(Mrecv, 5, just<Kind::Wait>)
CALL(Probe, 4, just<Kind::Wait>)      CALL(Mprobe, 5, just<Kind::Wait>)
CALL(Wait, 2, just<Kind::Wait>)       CALL(Test, 3, test<1>)
CALL(Waitall, 3, just<Kind::Wait>)    CALL(Testall, 4, test<2>)
CALL(Waitany, 4, just<Kind::Wait>)    CALL(Testany, 5, test<3>)
CALL(Waitsome, 5, just<Kind::Wait>)   CALL(Testsome, 5, test<2>)
CALL(Iprobe, 5, just<Kind::Poll>)     CALL(Improbe, 6, just<Kind::Poll>)

CALL(Barrier, 1, barrier)             BEGIN(Ibarrier, 2, barrier)
CALL(Bcast, 5, bcast)                 BEGIN(Ibcast, 6, bcast)
CALL(Reduce, 7, reduce)               BEGIN(Ireduce, 8, reduce)
CALL(Allreduce, 6, allreduce)         BEGIN(Iallreduce, 7, allreduce)
CALL(Scan, 6, allreduce)              BEGIN(Iscan, 7, allreduce)
CALL(Exscan, 6, allreduce)            BEGIN(Iexscan, 7, allreduce)
CALL(Gather, 8, gather)               BEGIN(Igather, 9, gather)
CALL(Gatherv, 9, gatherv)             BEGIN(Igatherv, 10, gatherv)
CALL(Scatter, 8, scatter)             BEGIN(Iscatter, 9, scatter)
CALL(Scatterv, 9, scatterv)           BEGIN(Iscatterv, 10, scatterv)
CALL(Allgather, 7, allgather)         BEGIN(Iallgather, 8, allgather)
CALL(Allgatherv, 8, allgatherv)       BEGIN(Iallgatherv, 9, allgatherv)
CALL(Alltoall, 7, allgather)          BEGIN(Ialltoall, 8, allgather)
CALL(Alltoallv, 9, alltoallv)         BEGIN(Ialltoallv, 10, alltoallv)
CALL(Alltoallw, 9, alltoallw)         BEGIN(Ialltoallw, 10, alltoallw)
CALL(Reduce_scatter, 6, reduce_scatter)              BEGIN(Ireduce_scatter, 7, reduce_scatter)
CALL(Reduce_scatter_block, 6, reduce_scatter_block)  BEGIN(Ireduce_scatter_block, 7, reduce_scatter_block)

#define SETUP(name, arity) CALL(name, arity, just<Kind::Setup>)
SETUP(Comm_dup, 2) SETUP(Comm_split, 4) SETUP(Comm_split_type, 5) SETUP(Comm_create, 3)
SETUP(Comm_create_group, 4) SETUP(Cart_create, 6) SETUP(Cart_sub, 3) SETUP(Intercomm_create, 6)
SETUP(Dist_graph_create, 9) SETUP(Dist_graph_create_adjacent, 10)

#define ONE_SIDED(name, arity) CALL(name, arity, just<Kind::OneSided>)
ONE_SIDED(Put, 8) ONE_SIDED(Get, 8) ONE_SIDED(Accumulate, 9) ONE_SIDED(Get_accumulate, 12)
ONE_SIDED(Rput, 9) ONE_SIDED(Rget, 9) ONE_SIDED(Raccumulate, 10) ONE_SIDED(Fetch_and_op, 7)
ONE_SIDED(Compare_and_swap, 7) ONE_SIDED(Win_create, 6) ONE_SIDED(Win_allocate, 6)
ONE_SIDED(Win_allocate_shared, 6) ONE_SIDED(Win_free, 1) ONE_SIDED(Win_fence, 2)
ONE_SIDED(Win_lock, 4) ONE_SIDED(Win_unlock, 2) ONE_SIDED(Win_lock_all, 2) ONE_SIDED(Win_unlock_all, 1)
ONE_SIDED(Win_flush, 2) ONE_SIDED(Win_flush_all, 1) ONE_SIDED(Win_flush_local, 2)
ONE_SIDED(Win_flush_local_all, 1) ONE_SIDED(Win_post, 3) ONE_SIDED(Win_start, 3)
ONE_SIDED(Win_complete, 1) ONE_SIDED(Win_wait, 1)

#define IO(name, arity) CALL(name, arity, just<Kind::Io>)
IO(File_open, 5) IO(File_close, 1) IO(File_sync, 1) IO(File_set_view, 6) IO(File_set_size, 2)
IO(File_read, 5) IO(File_read_all, 5) IO(File_read_at, 6) IO(File_read_at_all, 6)
IO(File_read_ordered, 5) IO(File_read_shared, 5) IO(File_write, 5) IO(File_write_all, 5)
IO(File_write_at, 6) IO(File_write_at_all, 6) IO(File_write_ordered, 5) IO(File_write_shared, 5)

#define OTHER(name, arity) CALL(name, arity, just<Kind::Other>)
OTHER(Neighbor_allgather, 7) OTHER(Neighbor_allgatherv, 8) OTHER(Neighbor_alltoall, 7)
OTHER(Neighbor_alltoallv, 9) OTHER(Neighbor_alltoallw, 9)
// clang-format on

}  // namespace hlogn::profiler
