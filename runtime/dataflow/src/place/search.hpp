#pragma once

#include "place/load_model.hpp"

namespace hlogn::dataflow {

/// Simulated annealing, with so many moves for each task. The result is always the same.
[[nodiscard]] Placement search_placement(const LoadModel& model);

}  // namespace hlogn::dataflow
