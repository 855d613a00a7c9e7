#pragma once

#include <hlogn/loops.hpp>
#include <hlogn/loops/accelerator.hpp>
#include <hlogn/platform/gpu.hpp>

namespace hlogn::loops {

/// For the calling thread's current device. Only a CUDA build defines it.
[[nodiscard]] std::shared_ptr<Accelerator> make_cuda_accelerator(const platform::Gpu& gpu,
                                                                 const Options& options);

}  // namespace hlogn::loops
