#include "window.hpp"

#include "engine.hpp"

namespace hlogn::arrays::detail {
namespace {

/// Bounds the search for an overlap, and what MPI holds back for one owner.
constexpr std::size_t kMostUnflushed = 256;

MPI_Datatype mpi_type(Type type) {
  return type == Type::float64 ? MPI_DOUBLE : type == Type::float32 ? MPI_FLOAT : MPI_INT64_T;
}

/// A box as a count and a datatype. MPI keeps a type for as long as a transfer needs it.
class Shape {
 public:
  Shape(const Box& box, Type element) : type(mpi_type(element)), derived_(!box.dense()) {
    if (!derived_) {
      count = box.size() / size_of(element);
      return;
    }
    MPI_Datatype plane = MPI_DATATYPE_NULL;
    check_mpi(MPI_Type_create_hvector(box.rows, box.columns / size_of(element), box.row_stride,
                                      type, &plane));
    check_mpi(MPI_Type_create_hvector(box.planes, 1, box.plane_stride, plane, &type));
    check_mpi(MPI_Type_free(&plane));
    check_mpi(MPI_Type_commit(&type));
  }
  ~Shape() {
    if (derived_) MPI_Type_free(&type);
  }
  Shape(const Shape&) = delete;

  int count = 1;
  MPI_Datatype type;

 private:
  bool derived_;
};

}  // namespace

Window::Window(const platform::Communicator& ranks, std::byte* block, Index bytes, Type type)
    : type_(type) {
  const int status = MPI_Win_create(block, bytes, 1, MPI_INFO_NULL, ranks.get(), &window_);
  ranks.refuse_if_any(
      status == MPI_SUCCESS
          ? ""
          : "this MPI cannot make a one-sided window across the nodes; with Open MPI over TCP, "
            "call allow_tcp_windows() before MPI_Init or set OMPI_MCA_osc=sm,pt2pt, and ask for "
            "MPI_THREAD_SERIALIZED");
  check_mpi(MPI_Win_set_errhandler(window_, MPI_ERRORS_RETURN));
  check_mpi(MPI_Win_lock_all(MPI_MODE_NOCHECK, window_));
}

Window::~Window() {
  if (std::uncaught_exceptions() > 0) return;
  MPI_Win_unlock_all(window_);
  MPI_Win_free(&window_);
}

Pending Window::start(Operation operation, int owner, const Box& there, Index offset,
                      const Box& here) {
  const Shape origin(here, type_);
  const Shape target(there, type_);
  MPI_Request request = MPI_REQUEST_NULL;
  const auto call = [&](auto function, auto... reduction) {
    check_mpi(function(here.data, origin.count, origin.type, owner, offset, target.count,
                       target.type, reduction..., window_, &request));
  };
  if (operation == Operation::get) call(MPI_Rget);
  if (operation == Operation::put) call(MPI_Rput);
  if (operation == Operation::accumulate) call(MPI_Raccumulate, MPI_SUM);
#ifdef MPICH_VERSION
  // MPICH 4.0 over UCX ends the request of a strided transfer before the data has moved.
  if (!here.dense() || !there.dense()) check_mpi(MPI_Win_flush_local(owner, window_));
#endif
  return pending(request);
}

void Window::fetch_add(int owner, Index offset, const Scalar& amount, std::byte* before) {
  amount.visit([&](auto term) {
    // Not MPI_Fetch_and_op, with which Open MPI 4.1 over UCX gets the sums of reals wrong.
    MPI_Datatype type = mpi_type(type_);
    check_mpi(MPI_Get_accumulate(&term, 1, type, before, 1, type, owner, offset, 1, type, MPI_SUM,
                                 window_));
    flush(owner);
  });
}

void Window::note_write(Operation operation, int owner, const Region& region) {
  std::vector<Write>& writes = unflushed_[owner];
  writes.push_back({operation, region});
  if (writes.size() == kMostUnflushed) flush(owner);
}

void Window::keep_order(Operation operation, int owner, const Region& region) {
  const auto writes = unflushed_.find(owner);
  if (writes == unflushed_.end()) return;
  // MPI keeps one rank's additions in order.
  const auto conflicts = [&](const Write& write) {
    return !(adds(operation) && adds(write.operation)) && region.overlaps(write.region);
  };
  if (std::ranges::any_of(writes->second, conflicts)) flush(owner);
}

void Window::flush(int owner) {
  check_mpi(MPI_Win_flush(owner, window_));
  unflushed_.erase(owner);
}

void Window::flush() {
  // All at once, since each flush is a round trip.
  if (unflushed_.size() == 1) flush(unflushed_.begin()->first);
  if (!unflushed_.empty()) check_mpi(MPI_Win_flush_all(window_));
  unflushed_.clear();
}

void Window::synchronise() { check_mpi(MPI_Win_sync(window_)); }

}  // namespace hlogn::arrays::detail
