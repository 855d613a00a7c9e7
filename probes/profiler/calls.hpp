// What each MPI call means, read from its arguments after it has succeeded. Only arguments that
// the standard calls significant on this rank are looked at, since the others may be anything.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>

#include "library.hpp"
#include "recorder.hpp"

namespace hlogn::profiler {

/// Each of its readers takes the call's arguments in the order of the standard's C binding, and
/// adds the events. Thread-safe.
class Calls {
 public:
  using Arguments = std::span<const Word>;
  using Events = std::vector<Event>;
  using Reader = void (Calls::*)(Arguments, Events&);

  explicit Calls(const Library& library);

  void send(Arguments a, Events& events);
  void sendrecv(Arguments a, Events& events);
  void send_init(Arguments a, Events& events);
  void start(Arguments a, Events& events);
  void startall(Arguments a, Events& events);
  /// Before the call, which clears the handle.
  void forget_request(Word request);
  void forget_communicator(Word communicator);

  /// A test completes something if the flag or the count at this argument is above zero.
  template <std::size_t Flag>
  void test(Arguments a, Events& events) {
    const bool done = *pointer<int>(a[Flag]) > 0;
    events.push_back({.kind = Kind::Poll, .completes = done});
  }
  template <Kind Which>
  void just(Arguments, Events& events) {
    events.push_back({.kind = Which, .completes = Which == Kind::Wait});
  }

  void barrier(Arguments a, Events& events);
  void bcast(Arguments a, Events& events);
  void reduce(Arguments a, Events& events);
  void allreduce(Arguments a, Events& events);
  void reduce_scatter(Arguments a, Events& events);
  void reduce_scatter_block(Arguments a, Events& events);
  void gather(Arguments a, Events& events);
  void gatherv(Arguments a, Events& events);
  void scatter(Arguments a, Events& events);
  void scatterv(Arguments a, Events& events);
  void allgather(Arguments a, Events& events);
  void allgatherv(Arguments a, Events& events);
  void alltoallv(Arguments a, Events& events);
  void alltoallw(Arguments a, Events& events);

 private:
  [[nodiscard]] std::shared_ptr<const Communicator> find(Word communicator);
  [[nodiscard]] Event message(Word count, Word type, Word to, Word communicator);
  /// `bytes` takes the Communicator, and is not asked between two groups.
  void collective(Word communicator, Events& events, auto bytes);
  [[nodiscard]] double bytes(Word count, Word type) const;
  [[nodiscard]] double mean_bytes(Word counts, Word type, const Communicator& among) const;

  const Library& library_;
  Communicator world_;
  std::mutex mutex_;
  std::unordered_map<Word, std::shared_ptr<const Communicator>> communicators_;
  std::unordered_map<Word, Event> persistent_;
};

}  // namespace hlogn::profiler
