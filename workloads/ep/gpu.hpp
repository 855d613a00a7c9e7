#pragma once

#include <hlogn/loops/body.hpp>

#include "common/range.hpp"
#include "ep/problem.hpp"

namespace hlogn::workloads::ep {

/// Enqueues one kernel, each of whose blocks adds to its own Tally. Only a CUDA build defines it.
void tally_on_gpu(Range pairs, const loops::GpuLaunch& launch, Tally* of_block);

}  // namespace hlogn::workloads::ep
