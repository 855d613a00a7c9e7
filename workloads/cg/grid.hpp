// The reference's decomposition: a grid of ranks, row by row, as wide as it is high or twice so.
#pragma once

#include <vector>

#include "common/range.hpp"

namespace hlogn::workloads::cg {

/// One step of summing the partial products along a grid row. The ranges index the block's rows.
struct RowExchange {
  int partner;
  Range send;
};

/// One rank's block of the matrix, and whom it talks to. Its vectors cover the block's columns.
struct GridPlace {
  Range rows;
  Range columns;
  /// The rows, counted from the block's first, whose sums this rank completes: all on a square
  /// grid, else a half. They are the transpose partner's columns.
  Range summed;
  /// Nearest partner first. Scalars are summed with the same partners, farthest first.
  std::vector<RowExchange> row_exchanges;
  int transpose_partner = 0;
};

/// `ranks` is a power of two.
[[nodiscard]] GridPlace place_on_grid(int matrix_rows, int rank, int ranks);

}  // namespace hlogn::workloads::cg
