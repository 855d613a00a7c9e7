// C = A B for square matrices, by rows of C. A and C are in row order.
#pragma once

#include <hlogn/loops/body.hpp>

#include "common/isa.hpp"
#include "common/range.hpp"

namespace hlogn::workloads::matmul {

/// B lies in panels of this many columns, each in row order; the last is filled with zeros.
inline constexpr std::int64_t panel = 16;
/// The rows that share one pass over B, on a CPU and on a GPU.
inline constexpr std::int64_t cpu_rows = 16;
inline constexpr int gpu_tile = 64;

HLOGN_HOST_DEVICE inline std::int64_t place_in_b(std::int64_t n, std::int64_t row,
                                                 std::int64_t column) {
  return (column / panel * n + row) * panel + column % panel;
}

struct Product {
  std::int64_t n;
  Isa isa;

  void cpu(Range rows, const double* a, const double* b, double* c) const;
#ifdef HLOGN_WITH_CUDA
  void gpu(Range rows, const loops::GpuLaunch& launch, const double* a, const double* b,
           double* c) const;
#endif
};

}  // namespace hlogn::workloads::matmul
