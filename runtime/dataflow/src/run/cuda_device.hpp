#pragma once

#include <hlogn/dataflow/device.hpp>

namespace hlogn::dataflow {

/// The calling thread's current GPU. It exists only in a build with CUDA.
[[nodiscard]] std::shared_ptr<Device> make_cuda_device();

}  // namespace hlogn::dataflow
