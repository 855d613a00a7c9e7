#pragma once

#include <functional>
#include <optional>

#include "common/range.hpp"
#include "ep/problem.hpp"

namespace hlogn::workloads::ep {

/// Tallies any range of the pairs, in one kernel and one copy back, and waits for the answer.
using GpuTally = std::function<Tally(Range pairs)>;

/// For the current device. The kernel has `blocks` thread blocks, or enough to fill the GPU.
/// Only a CUDA build defines it.
[[nodiscard]] GpuTally make_gpu_tally(int multiprocessors, std::optional<int> blocks);

}  // namespace hlogn::workloads::ep
