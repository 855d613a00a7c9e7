#pragma once

#include <memory>

#include "accelerator.hpp"

namespace hlogn::arrays::detail {

/// Only a CUDA build has it. Its compute lane is the default stream.
[[nodiscard]] std::shared_ptr<Accelerator> make_cuda_accelerator(int device);

}  // namespace hlogn::arrays::detail
