// A program's free coefficients, and what timed runs have told of them. docs/applications.md has
// the method.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <hlogn/expression.hpp>

namespace hlogn {

inline constexpr std::size_t kMaxPhases = 128;

/// A named part of a program. Its steps take `factor` times as long as the Machine says.
struct WorkloadPhase {
  std::string name;
  double factor = 1;
  /// The standard deviation of the factor's logarithm, before any run is known.
  double spread = 0;
  /// Whether the program's communication timer includes it. By default it does if the phase sends
  /// or waits.
  std::optional<bool> in_timer;
  /// Whether it is partly the installation's doing: of its noise, its MPI or its settings. Only a
  /// part of what runs find unusual in it then shows on another processor.
  bool local = false;
  Place place;
};

enum class PhaseKind : std::uint8_t { Computing, Waiting, Messages };

/// What a Machine is known again by.
struct MachineIdentity {
  std::string name;
  /// Of a node's CPUs together, or of one GPU, which counts as one core.
  std::string processor;
  int cores = 1;
  double flops = 0;
  /// The seconds of a small and of a large message between nodes.
  double small_message = 0;
  double large_message = 0;
};

/// What the phases leave unexplained on one number of nodes.
struct Misfit {
  double nodes = 1;
  int ranks_per_node = 1;
  int threads = 1;
  /// Doublings of the nodes and the problem from the nearest run; 0 where it was measured.
  double away = 0;
  /// An outlier, or a run of another layout: it holds for this job, and says nothing of others.
  bool stands_alone = false;
  /// For each draw, the logarithm of the time over that of the phases.
  std::vector<double> of_draws;
  /// Beyond the runs: what a curve through them adds to that.
  double of_curve = 0;
};

/// The fit on one of the clusters where the program was timed. Runs leave much open, so there are
/// many fits that explain them equally well, each from another draw of the priors.
struct FittedCluster {
  MachineIdentity machine;
  bool on_gpu = false;
  /// For each draw, a factor for each phase.
  std::vector<std::vector<double>> factors;
  /// By rising nodes, but for those that stand alone.
  std::vector<Misfit> misfits;
};

struct WorkloadFit {
  /// All have as many draws. Their factors take the place of the phases' own.
  std::vector<FittedCluster> clusters;
  /// Whether the kernels run on GPUs; by default, as on the first cluster.
  Expression on_gpu;
  /// Doublings by which the parameters lie from those of the runs.
  Expression away;
  /// In strong scaling, the problem over that of the runs. A misfit goes with a node's part of it.
  Expression load;
};

}  // namespace hlogn
