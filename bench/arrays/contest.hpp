#pragma once

#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include <hlogn/platform/mpi.hpp>
#include <hlogn/platform/timer.hpp>

namespace hlogn::bench {

/// Times ours and the peer's in turn, and prints the medians of rank 0's seconds for one of
/// `calls`.
inline void contest(const platform::Communicator& ranks, const std::string& name, int calls,
                    int rounds, const std::function<void()>& ours,
                    const std::function<void()>& peers) {
  std::array<std::vector<double>, 2> seconds;
  for (int round = -1; round < rounds; ++round) {
    for (int side = 0; side < 2; ++side) {
      ranks.barrier();
      const platform::Timer timer;
      (side == 0 ? ours : peers)();
      if (round >= 0) seconds[side].push_back(timer.seconds() / calls);
    }
  }
  for (auto& times : seconds) std::ranges::sort(times);
  const double our = seconds[0][rounds / 2];
  const double their = seconds[1][rounds / 2];
  if (ranks.rank() > 0) return;
  std::printf("%-28s hlogn %11.2f us   peer %11.2f us   speed %6.3f\n", name.c_str(), 1e6 * our,
              1e6 * their, their / our);
  std::fflush(stdout);
}

}  // namespace hlogn::bench
