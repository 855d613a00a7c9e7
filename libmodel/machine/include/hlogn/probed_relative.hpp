#pragma once

#include <string_view>

#include <hlogn/processor.hpp>

namespace hlogn {

/// The GPU of configs/training/kernels.json with its timed shapes, if `model` is of its family;
/// else null.
[[nodiscard]] const Processor* probed_relative(std::string_view model);

}  // namespace hlogn
