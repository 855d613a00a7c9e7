// Settles a loop's weights and its schedule, runs its passes, and learns from them.
#pragma once

#include <hlogn/machine.hpp>

#include "pass.hpp"

namespace hlogn::loops {

/// What is known of the job before any loop has run. The same on all ranks, but for `latency`.
struct Surroundings {
  struct Rank {
    RankDevices devices;
    /// Numbered in the order of their first ranks.
    int node = 0;
    int ranks_on_gpu = 1;
  };
  std::vector<Rank> ranks;
  int nodes = 1;
  std::optional<Machine> machine;
  /// Of a small message, in seconds.
  double latency = 0;
};

/// Collective.
void run_loop(LoopRun& run, const Surroundings& job);

}  // namespace hlogn::loops
