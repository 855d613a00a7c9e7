#pragma once

#include "place/load_model.hpp"

namespace hlogn::dataflow {

/// Placer::drawing.
[[nodiscard]] std::string draw(const LoadModel& model, const Placement& placement);

}  // namespace hlogn::dataflow
