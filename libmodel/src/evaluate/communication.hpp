#pragma once

#include <span>
#include <string_view>

#include "evaluate/cost.hpp"
#include "evaluate/traffic.hpp"

namespace hlogn {

/// Who communicates, and how their messages travel.
struct Transport {
  Communicators communicators;
  /// One of memory_names().
  std::string_view memory = "host";
  double chunk_bytes = 0;
  /// Each message of a round stands for this many, sent without waiting.
  double count = 1;
};

/// The rounds one after another, each as slow as its busiest node.
[[nodiscard]] Cost rounds_cost(const Placement& placement, const Transport& transport,
                               std::span<const Round> rounds, Prediction& prediction);

/// Assumed: the relative error of treating a program's own exchanges as rounds in lockstep.
inline constexpr double kExchangeSigma = 0.08;

}  // namespace hlogn
