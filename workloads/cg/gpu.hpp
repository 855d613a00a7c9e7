// CG's use of the current GPU, free of CUDA's headers. Only a CUDA build defines the functions.
#pragma once

#include <memory>

#include "cg/sliced.hpp"
#include "cg/solution.hpp"

namespace hlogn::workloads::cg {

/// The shape to build with, for kernels of `blocks` thread blocks.
[[nodiscard]] SliceShape gpu_shape(std::int64_t rows, std::int64_t columns, double row_length,
                                   int blocks);

/// The first rows of a block, multiplied on the GPU for a solver that runs on the host.
class StagedProduct {
 public:
  virtual ~StagedProduct() = default;
  /// Page-locked vectors, as long as the whole block is wide and high.
  [[nodiscard]] virtual double* input() const = 0;
  [[nodiscard]] virtual double* output() const = 0;
  /// Copies the input in, multiplies, copies the GPU's rows of the output back, and waits.
  virtual void multiply() = 0;
};

/// `matrix` holds the block's first `rows` rows, in the gpu_shape.
[[nodiscard]] std::unique_ptr<StagedProduct> make_staged_product(const SlicedMatrix& matrix,
                                                                 const MatrixBlock& block,
                                                                 std::int64_t rows, int blocks);

/// The whole method on one GPU.
class ResidentSolver {
 public:
  virtual ~ResidentSolver() = default;
  /// Runs outer iterations from x = (1, ..., 1).
  virtual Solution solve(int iterations) = 0;
};

/// `matrix` is the whole square matrix, in the gpu_shape.
[[nodiscard]] std::unique_ptr<ResidentSolver> make_resident_solver(const SlicedMatrix& matrix,
                                                                   std::int64_t rows, int blocks);

}  // namespace hlogn::workloads::cg
