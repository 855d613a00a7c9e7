#pragma once

#include <hlogn/simulate.hpp>

#include "simulate/routes.hpp"

namespace hlogn {

/// Leaves the Simulation's `nodes` and `notes` to the caller, who placed the ranks.
[[nodiscard]] Simulation run_on_routes(Program& program, Routes& routes, double eager_limit,
                                       const Tracer& tracer);

}  // namespace hlogn
