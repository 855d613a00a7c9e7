#pragma once

#include <hlogn/json_writer.hpp>
#include <hlogn/machine.hpp>

namespace hlogn::cli {

/// Each parameter with its unit, 90% uncertainty and provenance, and the errors on held-out data.
void print_summary(const Machine& machine);
[[nodiscard]] Json summarise(const Machine& machine);

}  // namespace hlogn::cli
