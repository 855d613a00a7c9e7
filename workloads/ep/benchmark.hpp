#pragma once

#include "common/driver.hpp"
#include "common/range.hpp"
#include "ep/problem.hpp"

namespace hlogn::workloads::ep {

/// The pairs of one rank, in proportion to its weight, to the nearest pair.
[[nodiscard]] Range pairs_of_rank(Range all, const PerRank& weights, int rank, int ranks);

[[nodiscard]] Program program(const Problems& problems = official_problems);

}  // namespace hlogn::workloads::ep
