#pragma once

#include "common/isa.hpp"
#include "common/range.hpp"
#include "ep/problem.hpp"

namespace hlogn::workloads::ep {

/// Tallies any range of the pairs on the calling thread.
[[nodiscard]] Tally tally_on_cpu(Range pairs, Isa isa);

}  // namespace hlogn::workloads::ep
