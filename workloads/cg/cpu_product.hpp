#pragma once

#include "cg/sliced.hpp"
#include "common/isa.hpp"

namespace hlogn::workloads::cg {

/// Some rows of a block, for one thread to build and multiply.
class CpuMatrix {
 public:
  CpuMatrix() = default;
  CpuMatrix(const MatrixBlock& block, Range rows, const SliceShape& shape)
      : rows_(rows), matrix_(slice_rows(block, rows, shape, 1)) {}

  /// The shape to build with, for rows of about `row_length` non-zeros.
  [[nodiscard]] static SliceShape shape(std::int64_t columns, double row_length);

  /// Sets its own rows of y, which covers the whole block, to A x.
  void multiply(const double* x, double* y, Isa isa) const;

  [[nodiscard]] const SlicedMatrix& sliced() const { return matrix_; }

 private:
  Range rows_;
  SlicedMatrix matrix_;
};

}  // namespace hlogn::workloads::cg
