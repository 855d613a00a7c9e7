// CG's matrix: a weighted sum of the outer products of random sparse vectors, plus a multiple of
// the identity.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cg/problem.hpp"
#include "common/range.hpp"

namespace hlogn::workloads::cg {

struct Entry {
  std::uint32_t index;
  double value;
};

/// One block of the matrix, kept as the parts of the sparse vectors that touch it, from which a
/// RowReader makes any row. Rows and columns count from the block's first.
class MatrixBlock {
 public:
  MatrixBlock(const Problem& problem, Range rows, Range columns);

  [[nodiscard]] std::int64_t rows() const { return rows_.size(); }
  [[nodiscard]] std::int64_t columns() const { return columns_.size(); }

  /// The most memory that the constructor takes.
  [[nodiscard]] static double bytes(const Problem& problem, Range rows, Range columns);
  /// A little more than the expected number of non-zeros in one row of a block.
  [[nodiscard]] static double row_length(const Problem& problem, Range columns);

 private:
  friend class RowReader;

  /// Lists of entries, stored end to end.
  struct Lists {
    std::vector<std::size_t> starts;
    std::vector<Entry> entries;
    std::span<const Entry> operator[](std::size_t list) const {
      return {entries.data() + starts[list], entries.data() + starts[list + 1]};
    }
  };

  Range rows_;
  Range columns_;
  double diagonal_;
  Lists columns_of_vector_;  // (column, the vector's value there)
  Lists vectors_of_row_;     // (vector, its weight times its value at the row)
};

/// Makes rows. Each thread needs its own.
class RowReader {
 public:
  explicit RowReader(const MatrixBlock& block) : block_(block), place_(block.columns()) {}

  /// The row's non-zeros, each column once, in no order. Valid until the next call.
  [[nodiscard]] std::span<const Entry> read(std::int64_t row);

 private:
  const MatrixBlock& block_;
  std::vector<std::uint16_t> place_;  // By column: 1 + its position in the row so far, or 0.
  std::vector<Entry> row_;
};

}  // namespace hlogn::workloads::cg
