#include "cg/cpu_product.hpp"

#include <array>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace hlogn::workloads::cg {
namespace {

constexpr int height = 8;
using Sums = std::array<double, height>;

/// Hardware prefetchers stop at each page's end, and one core cannot then fill its share of the
/// memory bus.
inline void prefetch(const double* values, const std::uint16_t* columns) {
  constexpr int ahead = 512;
  static_assert(ahead <= SlicedMatrix::slack_entries);
  __builtin_prefetch(values + ahead);
  __builtin_prefetch(columns + ahead);
}

inline Sums multiply_slice(const double* values, const std::uint16_t* columns, std::uint32_t steps,
                           const double* x) {
  Sums sums = {};
  for (; steps > 0; --steps, values += height, columns += height) {
    prefetch(values, columns);
    for (int lane = 0; lane < height; ++lane) sums[lane] += values[lane] * x[columns[lane]];
  }
  return sums;
}

template <auto MultiplySlice>
void add_product(const SlicedMatrix& matrix, const double* x, double* y) {
  for (std::size_t panel = 0; panel + 1 < matrix.first_slice.size(); ++panel) {
    const double* panel_x = x + panel * matrix.panel_width;
    for (std::size_t slice = matrix.first_slice[panel]; slice < matrix.first_slice[panel + 1];
         ++slice) {
      const std::size_t step = matrix.first_step[slice];
      const Sums sums =
          MultiplySlice(matrix.values.data() + step * height, matrix.columns.data() + step * height,
                        matrix.first_step[slice + 1] - step, panel_x);
      for (int lane = 0; lane < height; ++lane) {
        const std::int32_t row = matrix.lane_rows[slice * height + lane];
        if (row != SlicedMatrix::no_row) y[row] += sums[lane];
      }
    }
  }
}

#ifdef __x86_64__
[[HLOGN_TARGET_AVX512]] inline Sums gather_slice(const double* values, const std::uint16_t* columns,
                                                 std::uint32_t steps, const double* x) {
  const __m512d zero = _mm512_setzero_pd();
  __m512d sum = zero;
  for (; steps > 0; --steps, values += height, columns += height) {
    prefetch(values, columns);
    const __m256i indices =
        _mm256_cvtepu16_epi32(_mm_load_si128(reinterpret_cast<const __m128i*>(columns)));
    const __m512d gathered = _mm512_mask_i32gather_pd(zero, 0xff, indices, x, sizeof(double));
    sum = _mm512_fmadd_pd(_mm512_load_pd(values), gathered, sum);
  }
  Sums sums;
  _mm512_storeu_pd(sums.data(), sum);
  return sums;
}
#endif

}  // namespace

SliceShape CpuMatrix::shape(std::int64_t columns, double row_length) {
  // Panels of 4,096 columns keep the vector in the first-level cache. They widen where rows would
  // otherwise be too short to repay a visit to the result. The width follows from the density, so
  // a non-zero costs much the same in a block of any shape.
  constexpr double shortest_row = 16;
  const double width = std::clamp(shortest_row * columns / row_length, 4096.0, 65536.0);
  return {.height = height,
          .panels = static_cast<int>(std::ceil(columns / width)),
          .sort_window = 1024};
}

void CpuMatrix::multiply(const double* x, double* y, Isa isa) const {
  std::fill(y + rows_.begin, y + rows_.end, 0.0);
#ifdef __x86_64__
  if (isa == Isa::avx512) return with_avx512([&] { add_product<gather_slice>(matrix_, x, y); });
#endif
  with_isa(isa, [&] { add_product<multiply_slice>(matrix_, x, y); });
}

}  // namespace hlogn::workloads::cg
