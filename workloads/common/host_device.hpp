#pragma once

#ifdef __CUDACC__
#define HLOGN_HOST_DEVICE __host__ __device__
#else
#define HLOGN_HOST_DEVICE
#endif

namespace hlogn::workloads {

/// For `if constexpr` around calls that only a CUDA build defines.
#ifdef HLOGN_WITH_CUDA
inline constexpr bool with_cuda = true;
#else
inline constexpr bool with_cuda = false;
#endif

}  // namespace hlogn::workloads
