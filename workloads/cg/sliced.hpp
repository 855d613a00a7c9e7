// The sparse format of both the CPU and the GPU: sliced ELLPACK inside column panels.
//
// A panel is narrow enough for its part of the vector to stay in a cache, or in a GPU's shared
// memory, and for a column to fit in 16 bits. Within a panel, rows of like length form slices of
// `height` rows, one row a vector lane. A slice is stored in steps, each holding the next entry of
// every lane; shorter rows are padded with zeros.
#pragma once

#include <cstdint>
#include <vector>

#include "cg/matrix.hpp"
#include "common/page_array.hpp"

namespace hlogn::workloads::cg {

struct SliceShape {
  int height;
  int panels;  ///< Of equal width, at most 65,536 columns.
  /// Rows are sorted by length within runs of this many. Longer runs pad less and scatter more.
  int sort_window;
};

struct SlicedMatrix {
  static constexpr std::int32_t no_row = -1;
  /// The arrays of entries go on this far past the last step, so that a product may prefetch.
  static constexpr int slack_entries = 2048;

  int panel_width = 0;
  std::int64_t nonzeros = 0;
  std::vector<std::uint32_t> first_slice;  ///< By panel, and one past the last.
  std::vector<std::uint32_t> first_step;   ///< By slice, and one past the last.
  std::vector<std::int32_t> lane_rows;     ///< By slice and lane: a row of the block, or no_row.
  PageArray<double> values;                ///< By step and lane.
  PageArray<std::uint16_t> columns;        ///< By step and lane, from the panel's first column.

  /// What one product reads of the matrix.
  [[nodiscard]] std::int64_t bytes() const;
};

/// Builds some rows of a block, on `threads` threads.
[[nodiscard]] SlicedMatrix slice_rows(const MatrixBlock& block, Range rows, const SliceShape& shape,
                                      int threads);

/// A little more than the bytes that such a matrix takes, or that building it does.
[[nodiscard]] double sliced_bytes(const Problem& problem, std::int64_t rows, Range columns,
                                  const SliceShape& shape);

}  // namespace hlogn::workloads::cg
