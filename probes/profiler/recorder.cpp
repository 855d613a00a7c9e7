#include "recorder.hpp"

#include <algorithm>
#include <bit>

namespace hlogn::profiler {
namespace {

/// What one thread has begun since it last waited. It has no destructor, since a program may call
/// MPI while its threads or its statics are being destroyed.
struct Round {
  static constexpr std::size_t kMostSends = 64;
  std::array<Totals*, kMostSends> sends{};
  std::size_t count = 0;
  /// Of the last message sent.
  int size_class = 0;
  /// The sites whose transfers are under way.
  std::array<Totals*, kMostSends> begun{};
  std::size_t under_way = 0;

  void begin(Totals& totals) {
    const auto end = begun.begin() + under_way;
    if (under_way < kMostSends && std::find(begun.begin(), end, &totals) == end)
      begun[under_way++] = &totals;
  }
  void close() {
    for (Totals* totals : std::span(sends).first(count)) totals->rounds += 1.0 / count;
    count = 0;
  }
  void add(Totals& totals) {
    if (count == kMostSends) close();
    sends[count++] = &totals;
  }
};

thread_local Round round;

int size_class_of(double bytes) { return std::bit_width(static_cast<std::uint64_t>(bytes)); }

}  // namespace

double Recorder::now() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

Recorder::Entry Recorder::enter() {
  const std::scoped_lock lock(mutex_);
  Entry entry{now()};
  if (inside_++ == 0) {
    entry.compute = entry.time - since_;
    since_ = entry.time;
  }
  return entry;
}

/// A reservoir, drawn by Knuth's MMIX generator.
void Recorder::add_sample(Totals& totals, double seconds) {
  if (totals.samples.size() < Totals::kSamples) {
    totals.samples.push_back(static_cast<float>(seconds));
    return;
  }
  chance_ = chance_ * 6364136223846793005U + 1442695040888963407U;
  const std::uint64_t place = (chance_ >> 16) % static_cast<std::uint64_t>(totals.calls);
  if (place < Totals::kSamples) totals.samples[place] = static_cast<float>(seconds);
}

void Recorder::leave(const Entry& entry, void* site, const char* call,
                     std::span<const Event> events) {
  const std::scoped_lock lock(mutex_);
  const double time = now();
  if (--inside_ == 0) {
    all_.mpi_seconds += time - since_;
    since_ = time;
  }
  for (Totals* totals : std::span(round.begun).first(round.under_way))
    totals->overlapped += entry.compute;
  if (round.under_way > 0) all_.overlapped_seconds += entry.compute;
  for (const Event& event : events) {
    const bool sends = event.kind == Kind::Send;
    const bool remote = sends && event.distance != 0;
    const int size_class = event.kind == Kind::Wait ? round.size_class : size_class_of(event.bytes);
    Totals& totals = all_.sites[{site, call, event.kind, size_class, sends && !remote,
                                 event.members, event.stride}];
    ++totals.calls;
    totals.bytes += event.bytes;
    totals.seconds += (time - entry.time) / events.size();
    totals.compute += entry.compute / events.size();
    add_sample(totals, (time - entry.time) / events.size());
    if (sends) round.size_class = remote ? size_class : -1;
    if (remote) {
      round.add(totals);
      if (totals.peers.size() < Totals::kMostPeers || totals.peers.contains(event.distance)) {
        ++totals.peers[event.distance];
      }
    }
    if (event.in_background && (remote || event.members > 1)) {
      round.begin(totals);
    } else if (event.completes) {
      round.close();
      round.under_way = 0;
    }
  }
}

Snapshot Recorder::snapshot() {
  const std::scoped_lock lock(mutex_);
  Snapshot copy = all_;
  copy.seconds = now();
  if (inside_ > 0) copy.mpi_seconds += copy.seconds - since_;
  return copy;
}

}  // namespace hlogn::profiler
