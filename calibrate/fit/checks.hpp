#pragma once

#include <hlogn/machine.hpp>
#include <hlogn/measurements.hpp>

namespace hlogn {

/// Tries the Machine on what was measured but not fitted: collectives, and whole GPU messages.
/// Fills in its `checks`, and the `collective_spread` that the intervals use.
void check_machine(Machine& machine, const Measurements& measurements);

}  // namespace hlogn
