// Sums across GPU threads, in a fixed order, so that a run repeats bit for bit.
#pragma once

namespace hlogn::workloads {

inline constexpr int warp_size = 32;

/// Every lane gets the sum of all 32.
__device__ inline double warp_sum(double value) {
  for (int distance = warp_size / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(~0U, value, distance);
  }
  return value;
}

/// Every thread gets the sum over the block, which must be of whole warps.
__device__ inline double block_sum(double value) {
  __shared__ double of_warp[warp_size];
  const unsigned lane = threadIdx.x % warp_size;
  value = warp_sum(value);
  __syncthreads();  // An earlier call may still be reading.
  if (lane == 0) of_warp[threadIdx.x / warp_size] = value;
  __syncthreads();
  return warp_sum(lane < blockDim.x / warp_size ? of_warp[lane] : 0);
}

/// Stores the block's sum as its own element of `terms`.
__device__ inline void store_block_sum(double value, double* terms) {
  value = block_sum(value);
  if (threadIdx.x == 0) terms[blockIdx.x] = value;
}

/// Completes a sum that an earlier kernel, of as many blocks, left with store_block_sum.
__device__ inline double load_grid_sum(const double* terms) {
  double sum = 0;
  for (unsigned i = threadIdx.x % warp_size; i < gridDim.x; i += warp_size) sum += terms[i];
  return warp_sum(sum);
}

}  // namespace hlogn::workloads
