// Neighbouring g-points that are handled at once: a CPU's vector, or one wide access on a GPU.
#pragma once

#include <cstring>

#include "common/host_device.hpp"

/// Goes before a loop over lanes.
#if defined(__CUDA_ARCH__)
#define HLOGN_LANES _Pragma("unroll")
#elif defined(__CUDACC__)
#define HLOGN_LANES
#else
#define HLOGN_LANES _Pragma("omp simd")
#endif

namespace hlogn::workloads::radiation {

/// Promises the alignment that lets a GPU's thread move its lanes in one access.
template <int Lanes, class Real>
HLOGN_HOST_DEVICE Real* aligned(Real* lanes) {
  constexpr int bytes = Lanes * sizeof(Real) < 16 ? Lanes * sizeof(Real) : 16;
  return static_cast<Real*>(__builtin_assume_aligned(lanes, bytes));
}

#ifdef __CUDA_ARCH__
template <int Lanes, class Real>
struct Fetched {
  Real values[Lanes];
  __device__ Real operator[](int lane) const { return values[lane]; }
};
#endif

/// Lanes of a table, to be indexed. A GPU reads them at once, which aligned() alone does not get
/// from nvcc for global memory.
template <int Lanes, class Real>
HLOGN_HOST_DEVICE auto fetch(const Real* table) {
#ifdef __CUDA_ARCH__
  Fetched<Lanes, Real> lanes;
  if constexpr (sizeof lanes == sizeof(double2)) {
    const double2 both = __ldg(reinterpret_cast<const double2*>(table));
    memcpy(&lanes, &both, sizeof lanes);
  } else {
    for (int lane = 0; lane < Lanes; ++lane) lanes.values[lane] = __ldg(table + lane);
  }
  return lanes;
#else
  return table;
#endif
}

}  // namespace hlogn::workloads::radiation
