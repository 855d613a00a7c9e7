#pragma once

#include <hlogn/parameters.hpp>

namespace hlogn::cli {

/// Each parameter with its unit, 90% uncertainty and provenance, and the errors on held-out data.
void print_summary(const Machine& machine);

}  // namespace hlogn::cli
