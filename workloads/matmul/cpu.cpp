#include "matmul/product.hpp"

namespace hlogn::workloads::matmul {
namespace {

/// `Rows` rows of one panel, whose sums stay in registers.
template <int Rows>
void multiply_block(std::int64_t n, const double* a, const double* b, double* c,
                    std::int64_t columns) {
  double sums[Rows][panel] = {};
  for (std::int64_t k = 0; k < n; ++k) {
#pragma GCC unroll 4
    for (int row = 0; row < Rows; ++row) {
#pragma omp simd
      for (int j = 0; j < panel; ++j) sums[row][j] += a[row * n + k] * b[k * panel + j];
    }
  }
  for (int row = 0; row < Rows; ++row) std::copy_n(sums[row], columns, c + row * n);
}

template <int Rows>
void multiply(std::int64_t n, Range rows, const double* a, const double* b, double* c) {
  for (std::int64_t first = rows.begin; first < rows.end; first += cpu_rows) {
    const std::int64_t end = std::min(first + cpu_rows, rows.end);
    for (std::int64_t j = 0; j < n; j += panel) {
      const std::int64_t columns = std::min(panel, n - j);
      std::int64_t i = first;
      for (; i + Rows <= end; i += Rows)
        multiply_block<Rows>(n, a + i * n, b + j * n, c + i * n + j, columns);
      for (; i < end; ++i) multiply_block<1>(n, a + i * n, b + j * n, c + i * n + j, columns);
    }
  }
}

}  // namespace

void Product::cpu(Range rows, const double* a, const double* b, double* c) const {
  // Either way the sums take eight vector registers.
  if (isa == Isa::avx512) return with_isa(isa, [&] { multiply<4>(n, rows, a, b, c); });
  with_isa(isa, [&] { multiply<2>(n, rows, a, b, c); });
}

}  // namespace hlogn::workloads::matmul
