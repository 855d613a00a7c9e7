#pragma once

#include <hlogn/calibrate/validate.hpp>

namespace hlogn::cli {

/// Each model's errors, then HLog3GPM's predictions beside the measured times.
void print_summary(const Comparison& comparison);

}  // namespace hlogn::cli
