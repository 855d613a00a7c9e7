#pragma once

#include <hlogn/machine.hpp>
#include <hlogn/measurements.hpp>
#include <hlogn/workload.hpp>

#include "workload/scope.hpp"

namespace hlogn {

/// Gives every parameter of the workload a value, from `given` or by default, and sets them in
/// `scope`. The default of "implementation" is one that the Machine has rates for.
[[nodiscard]] Settings apply_settings(const Machine& machine, const Workload& workload,
                                      const Settings& given, Scope& scope);

}  // namespace hlogn
