// The event evaluator, which follows every rank and every message.
//
//   const auto program = load_goal("halo.goal");
//   const double seconds = simulate(*program, machine, {.ranks_per_node = 4}).seconds();
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <hlogn/machine.hpp>
#include <hlogn/predict.hpp>
#include <hlogn/program.hpp>

namespace hlogn {

/// Nanoseconds and bytes. The defaults are LogGOPSim's.
struct LogGOPS {
  double latency = 2500;
  double overhead = 1500;
  double gap = 1000;
  double gap_per_byte = 6;
  double overhead_per_byte = 0;
  /// A larger message holds its sender back until it is matched.
  double eager_limit = 65535;
};

/// How a Program runs on a Machine.
struct MachineOptions {
  /// By default, as many as the ranks need.
  std::optional<std::int64_t> nodes;
  /// By default the ranks spread over `nodes`; without those, a rank takes a core, or a GPU.
  std::optional<int> ranks_per_node;
  /// One of memory_names().
  std::string memory = "host";
  /// A larger message waits for its receive. Assumed: Open MPI's limit over TCP.
  double eager_limit = 65536;
  /// Ranks are dealt round the nodes, and do not fill one after another.
  bool cyclic = false;
};

/// A stretch of one thread's time, in nanoseconds. Only a send or a receive has a peer and bytes.
struct Activity {
  Operation::Kind kind = Operation::Kind::Compute;
  Rank rank = 0;
  int cpu = 0;
  double start = 0;
  double end = 0;
  Rank peer = 0;
  double bytes = 0;
};

/// Is told of each Activity, in no particular order. The evaluator itself keeps none.
using Tracer = std::function<void(const Activity&)>;

/// Times are in nanoseconds, so that whole parameters give exact results up to 2^53.
struct Simulation {
  /// Of each rank.
  std::vector<double> finish;
  Rank last_rank = 0;
  /// What the last rank's thread did; the three add up to its finish. `communication` is the
  /// time that messages took from the thread, and `waiting` includes their time on the way.
  double compute = 0;
  double communication = 0;
  double waiting = 0;
  std::int64_t messages = 0;

  /// These are known only on a Machine.
  std::optional<std::int64_t> nodes;
  std::vector<std::string> notes;
  /// Of a collective.
  std::string algorithm;

  [[nodiscard]] double seconds() const { return finish[last_rank] / 1e9; }
};

// Each of the following throws InputError for a deadlock, naming the ranks that wait, for a message
// that nobody receives, and for a program that takes no time. Thread-safe.

/// By LogGOPSim's timing rules, on a network without contention.
[[nodiscard]] Simulation simulate(Program& program, const LogGOPS& parameters,
                                  const Tracer& tracer = {});

[[nodiscard]] Simulation simulate(Program& program, const Machine& machine,
                                  const MachineOptions& options = {}, const Tracer& tracer = {});

/// The same rounds and the same ranks as predict_collective(), and by default the algorithm that
/// it chooses.
[[nodiscard]] Simulation simulate_collective(const Machine& machine, const CollectiveQuery& query,
                                             const Layout& layout,
                                             double eager_limit = MachineOptions{}.eager_limit,
                                             const Tracer& tracer = {});

}  // namespace hlogn
