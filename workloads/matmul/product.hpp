// C = A B for square matrices that are stored in tiles. An iteration computes one tile of C.
#pragma once

#include <hlogn/loops/body.hpp>

#include "common/isa.hpp"
#include "common/range.hpp"

namespace hlogn::workloads::matmul {

/// Two tiles fit a core's cache, and multiplying them takes longer than fetching the next two.
inline constexpr std::int64_t tile = 128;
inline constexpr std::int64_t tile_size = tile * tile;
/// A tile of B lies in panels of this many columns.
inline constexpr std::int64_t panel = 16;

struct Product {
  /// Tiles along an edge. What lies beyond the matrix is zero.
  std::int64_t tiles;
  Isa isa;

  /// In A and C the tiles, and the entries of each, are in row order.
  [[nodiscard]] HLOGN_HOST_DEVICE std::int64_t place(std::int64_t row, std::int64_t column) const {
    return (row / tile * tiles + column / tile) * tile_size + row % tile * tile + column % tile;
  }
  /// In B the tiles are in column order.
  [[nodiscard]] HLOGN_HOST_DEVICE std::int64_t place_in_b(std::int64_t row,
                                                          std::int64_t column) const {
    return (column / tile * tiles + row / tile) * tile_size +
           (column % tile / panel * tile + row % tile) * panel + column % panel;
  }

  void cpu(Range range, const double* a, const double* b, double* c) const;
#ifdef HLOGN_WITH_CUDA
  void gpu(Range range, const loops::GpuLaunch& launch, const double* a, const double* b,
           double* c) const;
#endif
};

}  // namespace hlogn::workloads::matmul
