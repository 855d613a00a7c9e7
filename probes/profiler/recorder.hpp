// One rank's calls, added up by their site, so that a longer run takes no more memory.
#pragma once

#include <array>
#include <chrono>
#include <compare>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <vector>

namespace hlogn::profiler {

enum class Kind { Send, Post, Wait, Poll, Collective, Setup, OneSided, Io, Other };
inline constexpr std::array kKindNames{"send",  "post",      "wait", "poll", "collective",
                                       "setup", "one-sided", "io",   "other"};

/// What a call did. One that starts several requests does several things.
struct Event {
  Kind kind = Kind::Other;
  /// Of a message; of a collective, as the OSU benchmarks count them.
  double bytes = 0;
  /// How many ranks further on the receiver lies, round the end of the world.
  int distance = 0;
  /// Of a collective's communicator.
  int members = 0;
  int stride = 0;
  /// It goes on after the call has returned.
  bool in_background = false;
  /// It also waits for what was begun before.
  bool completes = false;
};

struct Key {
  void* site = nullptr;
  const char* call = "";
  Kind kind = Kind::Other;
  /// The doubling that the bytes lie in; of a wait, those of the messages before it.
  int size_class = 0;
  bool to_self = false;
  int members = 0;
  int stride = 0;

  auto operator<=>(const Key&) const = default;
};

struct Totals {
  static constexpr std::size_t kSamples = 16;
  static constexpr std::size_t kMostPeers = 32;
  std::int64_t calls = 0;
  double bytes = 0;
  double seconds = 0;
  /// Outside MPI, just before these calls.
  double compute = 0;
  /// Outside MPI, between them and the wait for them.
  double overlapped = 0;
  /// Messages sent between two waits share one round.
  double rounds = 0;
  /// Messages by their distance.
  std::map<int, std::int64_t> peers;
  /// The seconds of calls drawn evenly from all.
  std::vector<float> samples;
};

struct Snapshot {
  double seconds = 0;
  /// During which any thread was in MPI.
  double mpi_seconds = 0;
  /// Outside MPI, while some transfer was under way.
  double overlapped_seconds = 0;
  std::map<Key, Totals> sites;
};

/// Thread-safe.
class Recorder {
 public:
  struct Entry {
    double time = 0;
    double compute = 0;
  };

  [[nodiscard]] Entry enter();
  void leave(const Entry& entry, void* site, const char* call, std::span<const Event> events);
  [[nodiscard]] Snapshot snapshot();

 private:
  [[nodiscard]] double now() const;
  void add_sample(Totals& totals, double seconds);

  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
  Snapshot all_;
  int inside_ = 0;
  /// When the first thread entered MPI, or the last one left.
  double since_ = 0;
  std::uint64_t chance_ = 1;
};

}  // namespace hlogn::profiler
