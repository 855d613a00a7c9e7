#include <hlogn/platform/cuda.hpp>

#include "gpu_loops.hpp"

namespace hlogn::probes {
namespace {

constexpr int kThreads = 256;
constexpr int kChains = 8;
constexpr int kSteps = 4096;

__device__ std::size_t thread_index() { return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; }
unsigned blocks_for(std::size_t count) { return (count + kThreads - 1) / kThreads; }

__global__ void nothing() {}

/// x = x/2 + 1 tends to 2 from any start.
template <class Real>
__global__ void multiply_add(Real half, Real one, double* result) {
  Real x[kChains];
  for (int c = 0; c < kChains; ++c) x[c] = static_cast<Real>(threadIdx.x + c);
#pragma unroll 32
  for (int step = 0; step < kSteps; ++step) {
    for (Real& value : x) value = value * half + one;
  }
  Real sum = 0;
  for (const Real value : x) sum += value;
  if (thread_index() == 0 || sum < 0) *result = sum / kChains;
}

__global__ void fill(double* values, std::size_t count, double value) {
  if (thread_index() < count) values[thread_index()] = value;
}

/// Passes lie along the grid's second axis, so that one launch serves them all.
__global__ void triad(double2* a, const double2* b, const double2* c, std::size_t count) {
  const std::size_t i = thread_index();
  if (i >= count) return;
  const double2 x = __ldcg(b + i);
  const double2 y = __ldcg(c + i);
  a[i] = {x.x + 3 * y.x, x.y + 3 * y.y};
}

}  // namespace

void launch_nothing(cudaStream_t stream) {
  nothing<<<1, 32, 0, stream>>>();
  platform::check_cuda(cudaGetLastError());
}

double launch_multiply_add(bool single_precision, int blocks, double* result, cudaStream_t stream) {
  if (single_precision) {
    multiply_add<<<blocks, kThreads, 0, stream>>>(0.5F, 1.0F, result);
  } else {
    multiply_add<<<blocks, kThreads, 0, stream>>>(0.5, 1.0, result);
  }
  platform::check_cuda(cudaGetLastError());
  return 2.0 * kChains * kSteps * kThreads * blocks;
}

void launch_fill(double* values, std::size_t count, double value, cudaStream_t stream) {
  fill<<<blocks_for(count), kThreads, 0, stream>>>(values, count, value);
  platform::check_cuda(cudaGetLastError());
}

void launch_triad(double* a, const double* b, const double* c, std::size_t count, int passes,
                  cudaStream_t stream) {
  triad<<<dim3(blocks_for(count / 2), passes), kThreads, 0, stream>>>(
      reinterpret_cast<double2*>(a), reinterpret_cast<const double2*>(b),
      reinterpret_cast<const double2*>(c), count / 2);
  platform::check_cuda(cudaGetLastError());
}

}  // namespace hlogn::probes
