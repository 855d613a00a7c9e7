#include "matmul/product.hpp"

namespace hlogn::workloads::matmul {
namespace {

constexpr int half = tile / 2;
constexpr int side = 16;
constexpr int each = half / side;
constexpr int blocks_per_multiprocessor = 2;

/// A block takes quarters of tiles in turn. Each of its side x side threads has each x each sums.
__global__ void __launch_bounds__(side* side, blocks_per_multiprocessor)
    multiply_quarters(Product product, std::int64_t begin, std::int64_t end, const double* a,
                      const double* b, double* c) {
  __shared__ double of_a[half][side + 1];
  __shared__ double of_b[side][half];
  const std::int64_t x = threadIdx.x % side;
  const std::int64_t y = threadIdx.x / side;
  for (std::int64_t quarter = 4 * begin + blockIdx.x; quarter < 4 * end; quarter += gridDim.x) {
    const std::int64_t row = quarter / 4 / product.tiles * tile + quarter / 2 % 2 * half + y;
    const std::int64_t column = quarter / 4 % product.tiles * tile + quarter % 2 * half + x;
    const double* const from_a = a + product.place(row, x);
    const double* const from_b = b + product.place_in_b(y, column);
    double sums[each][each] = {};
    for (std::int64_t k = 0; k < product.tiles * tile; k += side) {
      for (int p = 0; p < each; ++p) {
        of_a[y + p * side][x] = from_a[k / tile * tile_size + k % tile + p * side * tile];
        of_b[y][x + p * side] = from_b[k / tile * tile_size + k % tile * panel + p * side * tile];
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
      for (int q = 0; q < each; ++q)
        c[product.place(row + p * side, column + q * side)] = sums[p][q];
    }
  }
}

static_assert(side == panel);

}  // namespace

void Product::gpu(Range range, const loops::GpuLaunch& launch, const double* a, const double* b,
                  double* c) const {
  const int blocks = launch.blocks * (launch.confined ? 1 : blocks_per_multiprocessor);
  multiply_quarters<<<blocks, side * side, 0, launch.stream>>>(*this, range.begin, range.end, a, b,
                                                               c);
}

}  // namespace hlogn::workloads::matmul
