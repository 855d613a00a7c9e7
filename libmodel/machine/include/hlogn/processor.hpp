#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <hlogn/estimate.hpp>
#include <hlogn/matrix_units.hpp>

namespace hlogn {

struct RatePoint {
  int threads = 1;
  /// What `size` means is said at each table.
  double size = 1;
  Estimate value;
  /// It fills in around the points of a log, whatever the table's origin.
  bool assumed = false;
};

/// A positive quantity by thread count and size, interpolated in logarithms and constant beyond
/// its edges.
struct RateTable {
  /// By rising threads, then size.
  std::vector<RatePoint> points;
  Origin origin;

  [[nodiscard]] bool known() const { return !points.empty(); }
  [[nodiscard]] Estimate at(double threads, double size = 1) const;
  /// The thread count and the size nearest to these at which at() still interpolates.
  [[nodiscard]] double clamp_threads(double threads) const;
  [[nodiscard]] double clamp_size(double size) const;
  /// Doublings from `size` to the nearest size in the table.
  [[nodiscard]] double distance(double size) const;
  /// Keeps the order, and replaces a point at the same place.
  void insert(const RatePoint& point);
};

/// How fast one implementation runs one kernel of a Workload.
struct KernelRate {
  std::string implementation;
  std::string kernel;
  /// Flop/s of one rank alone, by its threads and the flops of one call.
  RateTable rate;
};

/// How fast a kernel is known to run, as a multiple of the rate that its roofline gives.
struct RooflineShare {
  Estimate times;
  Origin origin;
};

/// A working set that no cache holds, at which to read a Processor's bandwidth.
inline constexpr double kUncached = 1e15;

/// HLognGPM's P: a node's CPUs together, or one of its GPUs.
struct Processor {
  std::string model;
  /// Flop/s of all threads together. A GPU counts as one thread.
  RateTable fp64;
  RateTable fp32;
  /// CPUs: flop/s of code that does not vectorise, which follow the cores, their clock and their
  /// generation.
  RateTable scalar;
  /// Bytes/s of all threads together, by the working set of one thread.
  RateTable bandwidth;
  /// GPUs: seconds to launch a kernel and wait for it, by the number of ranks that do so at once.
  RateTable launch;
  /// GPUs: seconds that each further launch adds before that wait.
  RateTable queued_launch;
  std::vector<KernelRate> kernels;
  /// The bytes of data that all its caches hold together; 0 if not known.
  double cache = 0;
  /// By how much a what-if has raised the tables above since the kernels were timed.
  double flops_gain = 1;
  double bandwidth_gain = 1;
  /// GPUs. A what-if leaves these as they are, and `flops_gain` holds its effect.
  std::optional<MatrixUnits> matrix;
  /// By kernel, for those that have no rate in `kernels`.
  std::map<std::string, RooflineShare, std::less<>> of_roofline;

  [[nodiscard]] const KernelRate* find_kernel(std::string_view implementation,
                                              std::string_view kernel) const;
};

/// Of so many threads together. Where `scalar` is not known, it is guessed from the vector rate.
[[nodiscard]] Estimate scalar_rate(const Processor& processor, double threads);

struct RankRates {
  Estimate flops;
  Estimate bandwidth;
};

/// What each of `ranks` busy ranks gets of a CPU, with data that no cache holds.
[[nodiscard]] RankRates rank_rates(const Processor& cpu, int ranks);

}  // namespace hlogn
