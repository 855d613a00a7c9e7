// What a kernel on a GPU's matrix units costs, by its shape. docs/training.md has the rules.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include <hlogn/processor.hpp>

namespace hlogn {

/// In one number format on one GPU.
///
///   const MatrixCost bf16(group.gpu, "bf16");
///   const double seconds = bf16.seconds({.m = 4096, .n = 4096, .k = 1024});
class MatrixCost {
 public:
  enum class Attention : bool { Vendors, Portable };

  /// Throws InputError if the GPU has no rate for `format`: "fp32", "tf32", "bf16", "fp16", "fp8"
  /// or "fp4".
  MatrixCost(const Processor& gpu, std::string_view format,
             Attention attention = Attention::Vendors);

  /// By the assumed curves, corrected by the probed shapes that are nearest: the GPU's own, or else
  /// those of a relative, if there are any.
  [[nodiscard]] double seconds(const MatrixShape& shape) const;
  [[nodiscard]] double peak() const { return peak_; }
  [[nodiscard]] bool was_probed() const { return was_probed_; }

 private:
  using Position = std::array<double, 5>;
  struct Correction {
    MatrixShape::Kernel kernel;
    Position position;
    double log_factor;
  };

  [[nodiscard]] static Position position_of(const MatrixShape& shape);
  [[nodiscard]] double product_seconds(const MatrixShape& shape) const;
  [[nodiscard]] double attention_seconds(const MatrixShape& shape, bool masked) const;

  double peak_ = 0;
  double product_rate_ = 0;
  double attention_rate_ = 0;
  double bandwidth_ = 0;
  double element_bytes_ = 2;
  double multiprocessors_ = 1;
  bool has_relative_ = false;
  bool was_probed_ = false;
  std::vector<Correction> corrections_;
};

}  // namespace hlogn
