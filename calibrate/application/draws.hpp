// The statistics of fitting phases to runs. It knows nothing of Machines or Workloads.
#pragma once

#include <optional>
#include <vector>

#include <hlogn/phases.hpp>

namespace hlogn {

struct FreePhase {
  PhaseKind kind = PhaseKind::Computing;
  double spread = 0;
  bool in_timer = false;
  bool local = false;
};

/// The typical run at one scale of one cluster.
struct Observed {
  /// What each phase would take, at its prior factor.
  std::vector<double> expected;
  double seconds = 0;
  /// The part that the program's communication timer shows.
  std::optional<double> timer_share;
  /// The standard error of log(seconds), from the repeats.
  double scatter = 0;
  double cores = 1;
  std::size_t cluster = 0;
};

struct PhaseFit {
  std::vector<FreePhase> phases;
  std::vector<Observed> runs;
  /// For each cluster, the first with the same processor.
  std::vector<std::size_t> processors;
  /// For each cluster: how far its kernels together may lie from the prior, if it is the first, or
  /// else from the first's.
  std::vector<double> kernel_spreads;
  /// The same for the whole time, which is wide if the steps are not known.
  double whole_spread = 0;
  /// And for all that is no computing, which a smaller problem has more of.
  double overhead_spread = 0;
};

struct Draws {
  /// The logarithm of the runs' probability under the priors.
  double evidence = 0;
  /// By cluster, draw and phase; on top of the prior factors.
  std::vector<std::vector<std::vector<double>>> factors;
  /// For each run, the part of the logarithm of its time that is taken for chance.
  std::vector<double> chance;
};

/// Ceres finds the likeliest factors, and then again for `pairs` pairs of opposite draws of the
/// priors and of the runs' errors. The same problem always gives the same draws.
[[nodiscard]] Draws draw_factors(const PhaseFit& fit, int pairs);

}  // namespace hlogn
