#pragma once

#include <hlogn/platform/json_line.hpp>

namespace hlogn::monitor {

/// This node as a "hlogn-node" record: its name, and its GPUs with their processes as NVML tells
/// them now. Without NVML it has no GPUs, and a note that says why. Thread-safe.
[[nodiscard]] platform::JsonLine sample_node();

}  // namespace hlogn::monitor
