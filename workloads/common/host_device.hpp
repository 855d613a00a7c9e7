#pragma once

#include <hlogn/platform/host_device.hpp>

namespace hlogn::workloads {

/// For `if constexpr` around calls that only a CUDA build defines.
#ifdef HLOGN_WITH_CUDA
inline constexpr bool with_cuda = true;
#else
inline constexpr bool with_cuda = false;
#endif

}  // namespace hlogn::workloads
