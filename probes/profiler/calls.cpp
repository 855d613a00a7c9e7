#include "calls.hpp"

#include <numeric>

namespace hlogn::profiler {

Calls::Calls(const Library& library)
    : library_(library), world_(library.describe(library.world())) {}

std::shared_ptr<const Communicator> Calls::find(Word communicator) {
  const std::scoped_lock lock(mutex_);
  auto& known = communicators_[library_.handle(communicator)];
  if (!known) known = std::make_shared<Communicator>(library_.describe(communicator));
  return known;
}

void Calls::forget_communicator(Word communicator) {
  const std::scoped_lock lock(mutex_);
  if (communicator != 0) communicators_.erase(library_.handle_at(communicator, 0));
}

void Calls::forget_request(Word request) {
  const std::scoped_lock lock(mutex_);
  if (request != 0) persistent_.erase(library_.handle_at(request, 0));
}

double Calls::bytes(Word count, Word type) const {
  return library_.bytes(static_cast<int>(count), type);
}

double Calls::mean_bytes(Word counts, Word type, const Communicator& among) const {
  const std::span all(pointer<const int>(counts), among.members.size());
  return library_.bytes(std::accumulate(all.begin(), all.end(), 0.0) / all.size(), type);
}

Event Calls::message(Word count, Word type, Word to, Word communicator) {
  const int receiver = static_cast<int>(to);
  // MPI_PROC_NULL is the one negative rank that a send takes.
  if (receiver < 0) return {Kind::Post};
  const auto among = find(communicator);
  if (among->members.empty()) return {Kind::Other};
  const int ranks = static_cast<int>(world_.members.size());
  return {Kind::Send, bytes(count, type), (among->members[receiver] - world_.rank + ranks) % ranks};
}

void Calls::send(Arguments a, Events& events) { events.push_back(message(a[1], a[2], a[3], a[5])); }

void Calls::sendrecv(Arguments a, Events& events) {
  Event& event = events.emplace_back(message(a[1], a[2], a[3], a[a.size() - 2]));
  if (event.kind == Kind::Post) event.kind = Kind::Wait;
  event.completes = true;
}

void Calls::send_init(Arguments a, Events& events) {
  Event event = message(a[1], a[2], a[3], a[5]);
  event.in_background = true;
  events.push_back({Kind::Post});
  const std::scoped_lock lock(mutex_);
  persistent_[library_.handle_at(a[6], 0)] = event;
}

void Calls::start(Arguments a, Events& events) { startall(std::array{Word{1}, a[0]}, events); }

void Calls::startall(Arguments a, Events& events) {
  const std::scoped_lock lock(mutex_);
  for (int i = 0; i < static_cast<int>(a[0]); ++i) {
    const auto found = persistent_.find(library_.handle_at(a[1], i));
    events.push_back(found == persistent_.end() ? Event{Kind::Post} : found->second);
  }
}

void Calls::collective(Word communicator, Events& events, auto bytes) {
  const auto among = find(communicator);
  if (among->members.empty()) return events.push_back({Kind::Other});
  events.push_back({.kind = Kind::Collective,
                    .bytes = bytes(*among),
                    .members = static_cast<int>(among->members.size()),
                    .stride = among->stride});
}

void Calls::barrier(Arguments a, Events& events) {
  collective(a[0], events, [](auto&) { return 0.0; });
}

void Calls::bcast(Arguments a, Events& events) {
  collective(a[4], events, [&](auto&) { return bytes(a[1], a[2]); });
}

void Calls::reduce(Arguments a, Events& events) {
  collective(a[6], events, [&](auto&) { return bytes(a[2], a[3]); });
}

void Calls::allreduce(Arguments a, Events& events) {
  collective(a[5], events, [&](auto&) { return bytes(a[2], a[3]); });
}

void Calls::reduce_scatter(Arguments a, Events& events) {
  collective(a[5], events,
             [&](auto& all) { return mean_bytes(a[2], a[3], all) * all.members.size(); });
}

void Calls::reduce_scatter_block(Arguments a, Events& events) {
  collective(a[5], events, [&](auto& all) { return bytes(a[2], a[3]) * all.members.size(); });
}

void Calls::gather(Arguments a, Events& events) {
  collective(a[7], events, [&](auto&) {
    return library_.is_in_place(a[0]) ? bytes(a[4], a[5]) : bytes(a[1], a[2]);
  });
}

void Calls::gatherv(Arguments a, Events& events) {
  collective(a[8], events, [&](auto& all) {
    return library_.is_in_place(a[0]) ? mean_bytes(a[4], a[6], all) : bytes(a[1], a[2]);
  });
}

void Calls::scatter(Arguments a, Events& events) {
  collective(a[7], events, [&](auto&) {
    return library_.is_in_place(a[3]) ? bytes(a[1], a[2]) : bytes(a[4], a[5]);
  });
}

void Calls::scatterv(Arguments a, Events& events) {
  collective(a[8], events, [&](auto& all) {
    return library_.is_in_place(a[4]) ? mean_bytes(a[1], a[3], all) : bytes(a[5], a[6]);
  });
}

void Calls::allgather(Arguments a, Events& events) {
  collective(a[6], events, [&](auto&) { return bytes(a[4], a[5]); });
}

void Calls::allgatherv(Arguments a, Events& events) {
  collective(a[7], events, [&](auto& all) { return mean_bytes(a[4], a[6], all); });
}

void Calls::alltoallv(Arguments a, Events& events) {
  collective(a[8], events, [&](auto& all) { return mean_bytes(a[5], a[7], all); });
}

void Calls::alltoallw(Arguments a, Events& events) {
  collective(a[8], events, [&](auto& all) {
    double sum = 0;
    for (int i = 0; i < std::ssize(all.members); ++i) {
      sum += library_.bytes(pointer<const int>(a[5])[i], library_.handle_at(a[7], i));
    }
    return sum / all.members.size();
  });
}

}  // namespace hlogn::profiler
