#pragma once

#include <hlogn/platform/cuda.hpp>

#include "cg/sliced.hpp"
#include "common/host_device.hpp"

namespace hlogn::workloads::cg {

/// The size of every CG kernel's thread blocks.
inline constexpr int block_threads = 1024;

/// A product as the GPU leaves it: one vector for each panel, still to be added up.
struct PanelSums {
  const double* sums;
  int panels;
  int rows;

  HLOGN_HOST_DEVICE double operator[](int row) const {
    double sum = 0;
    for (int panel = 0; panel < panels; ++panel) sum += sums[std::int64_t{panel} * rows + row];
    return sum;
  }
};

/// A run of one panel's slices, which one thread block multiplies.
struct SliceRun {
  int panel;
  std::uint32_t begin;
  std::uint32_t end;
};

/// A sliced matrix on the current GPU. Its calls put work on a stream and do not wait.
class DeviceMatrix {
 public:
  /// `matrix` holds rows 0 to `rows`, in the gpu_shape. Kernels have `blocks` thread blocks.
  DeviceMatrix(const SlicedMatrix& matrix, std::int64_t rows, std::int64_t columns, int blocks);

  /// Leaves A x in panel_sums(). If `dot_terms` is not null, the matrix must be square, and each
  /// block stores there its term of x . A x.
  void multiply(const double* x, double* dot_terms, cudaStream_t stream) const;
  [[nodiscard]] PanelSums panel_sums() const { return {sums_.data(), panels_, rows_}; }

  /// Adds up the last product, and returns where on the device the result will be.
  const double* add_panels(cudaStream_t stream) const;

 private:
  int rows_;
  int columns_;
  int panels_;
  int panel_width_;
  int blocks_;
  platform::DeviceBuffer<SliceRun> runs_;
  platform::DeviceBuffer<std::uint32_t> first_step_;
  platform::DeviceBuffer<std::int32_t> lane_rows_;
  platform::DeviceBuffer<double> values_;
  platform::DeviceBuffer<std::uint16_t> entry_columns_;
  platform::DeviceBuffer<double> sums_;
  platform::DeviceBuffer<double> result_;
};

}  // namespace hlogn::workloads::cg
