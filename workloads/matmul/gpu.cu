#include "matmul/product.hpp"

namespace hlogn::workloads::matmul {
namespace {

constexpr int side = 16;
constexpr int each = gpu_tile / side;
constexpr int blocks_per_multiprocessor = 2;

/// A block takes tiles of C in turn. Each of its side x side threads has each x each sums.
__global__ void __launch_bounds__(side* side, blocks_per_multiprocessor)
    multiply_tiles(std::int64_t n, std::int64_t begin, std::int64_t end, const double* a,
                   const double* b, double* c) {
  __shared__ double of_a[gpu_tile][side + 1];
  __shared__ double of_b[side][gpu_tile];
  const unsigned x = threadIdx.x % side;
  const unsigned y = threadIdx.x / side;
  const std::int64_t down = (end - begin + gpu_tile - 1) / gpu_tile;
  const std::int64_t tiles = down * ((n + gpu_tile - 1) / gpu_tile);
  for (std::int64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const std::int64_t row = begin + tile % down * gpu_tile + y;
    const std::int64_t column = tile / down * gpu_tile + x;
    double sums[each][each] = {};
    for (std::int64_t k = 0; k < n; k += side) {
      for (int p = 0; p < each; ++p) {
        const std::int64_t i = row + p * side;
        const std::int64_t j = column + p * side;
        of_a[y + p * side][x] = i < end && k + x < n ? a[i * n + k + x] : 0;
        of_b[y][x + p * side] = j < n && k + y < n ? b[place_in_b(n, k + y, j)] : 0;
      }
      __syncthreads();
      for (int s = 0; s < side; ++s) {
        for (int p = 0; p < each; ++p) {
          for (int q = 0; q < each; ++q)
            sums[p][q] += of_a[y + p * side][s] * of_b[s][x + q * side];
        }
      }
      __syncthreads();
    }
    for (int p = 0; p < each; ++p) {
      for (int q = 0; q < each; ++q) {
        if (row + p * side < end && column + q * side < n)
          c[(row + p * side) * n + column + q * side] = sums[p][q];
      }
    }
  }
}

}  // namespace

void Product::gpu(Range rows, const loops::GpuLaunch& launch, const double* a, const double* b,
                  double* c) const {
  const int blocks = launch.blocks * (launch.confined ? 1 : blocks_per_multiprocessor);
  multiply_tiles<<<blocks, side * side, 0, launch.stream>>>(n, rows.begin, rows.end, a, b, c);
}

}  // namespace hlogn::workloads::matmul
