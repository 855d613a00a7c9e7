#include "matmul/product.hpp"

namespace hlogn::workloads::matmul {
namespace {

/// Adds one tile's product to `c`, `Rows` rows of a panel at a time, whose sums stay in registers.
/// Meanwhile it fetches the tiles that lie `ahead`.
template <int Rows>
void add_product(const double* a, const double* b, double* c, std::int64_t ahead) {
  constexpr int per_line = 8;
  std::int64_t fetched = 0;
  for (std::int64_t j = 0; j < tile; j += panel) {
    for (std::int64_t i = 0; i < tile; i += Rows) {
      for (int line = 0; line < Rows * panel / per_line; ++line, fetched += per_line) {
        __builtin_prefetch(a + ahead + fetched, 0, 2);
        __builtin_prefetch(b + ahead + fetched, 0, 2);
      }
      double sums[Rows][panel] = {};
      for (std::int64_t k = 0; k < tile; ++k) {
#pragma GCC unroll 4
        for (int row = 0; row < Rows; ++row) {
#pragma omp simd
          for (int s = 0; s < panel; ++s)
            sums[row][s] += a[(i + row) * tile + k] * b[j * tile + k * panel + s];
        }
      }
      for (int row = 0; row < Rows; ++row) {
        for (int s = 0; s < panel; ++s) c[(i + row) * tile + j + s] += sums[row][s];
      }
    }
  }
}

template <int Rows>
void multiply(std::int64_t tiles, Range range, const double* a, const double* b, double* c) {
  for (std::int64_t t = range.begin; t < range.end; ++t) {
    std::fill_n(c + t * tile_size, tile_size, 0);
    for (std::int64_t k = 0; k < tiles; ++k) {
      add_product<Rows>(a + (t / tiles * tiles + k) * tile_size,
                        b + (t % tiles * tiles + k) * tile_size, c + t * tile_size,
                        k + 1 < tiles ? tile_size : 0);
    }
  }
}

}  // namespace

void Product::cpu(Range range, const double* a, const double* b, double* c) const {
  // Either way the sums take eight vector registers.
  if (isa == Isa::avx512) return with_isa(isa, [&] { multiply<4>(tiles, range, a, b, c); });
  with_isa(isa, [&] { multiply<2>(tiles, range, a, b, c); });
}

}  // namespace hlogn::workloads::matmul
