// The product on the GPU. Fetched from the second-level cache, each element of the vector would
// cost a 32-byte sector, three times the matrix's own traffic; so each thread block first copies
// its panel of the vector into shared memory.
#include "cg/device_matrix.hpp"
#include "cg/gpu.hpp"
#include "common/block_sum.cuh"

namespace hlogn::workloads::cg {
namespace {

using platform::check_cuda;
using platform::to_device;

constexpr int warps = block_threads / warp_size;
constexpr int batch = 8;  // The steps that a lane has in flight from memory.

struct MatrixView {
  const SliceRun* runs;
  int run_count;
  const std::uint32_t* first_step;
  const std::int32_t* lane_rows;
  const double* values;
  const std::uint16_t* entry_columns;
  int rows;
  int columns;
  int panel_width;
};

/// One lane's row of a slice, times the panel.
__device__ double multiply_lane(const double* values, const std::uint16_t* columns, int steps,
                                const double* panel_x) {
  double sum = 0;
  for (; steps > 0; steps -= batch, values += batch * warp_size, columns += batch * warp_size) {
    double value[batch];
    unsigned column[batch];
    // The matrix is read once, so it should not push the vectors out of the cache.
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      value[i] = i < steps ? __ldcs(values + i * warp_size) : 0;
      column[i] = i < steps ? __ldcs(columns + i * warp_size) : 0;
    }
#pragma unroll
    for (int i = 0; i < batch; ++i) sum += value[i] * panel_x[column[i]];
  }
  return sum;
}

// Told of one block a multiprocessor, the compiler spends registers on issuing a batch's loads
// together; otherwise it waits for each in turn.
__global__ void __launch_bounds__(block_threads, 1)
    multiply_panels(MatrixView matrix, const double* __restrict__ x, double* __restrict__ sums,
                    double* dot_terms) {
  extern __shared__ double panel_x[];
  const unsigned lane = threadIdx.x % warp_size;
  double dot = 0;
  for (int index = blockIdx.x; index < matrix.run_count; index += gridDim.x) {
    const SliceRun run = matrix.runs[index];
    const int first_column = run.panel * matrix.panel_width;
    const int width = min(matrix.panel_width, matrix.columns - first_column);
    __syncthreads();
#pragma unroll 8
    for (int i = threadIdx.x; i < width; i += block_threads) panel_x[i] = x[first_column + i];
    __syncthreads();

    for (std::size_t slice = run.begin + threadIdx.x / warp_size; slice < run.end; slice += warps) {
      const std::size_t step = matrix.first_step[slice];
      const int row = matrix.lane_rows[slice * warp_size + lane];
      const double own_x = dot_terms && row != SlicedMatrix::no_row ? x[row] : 0;
      const std::size_t at = step * warp_size + lane;
      const double sum = multiply_lane(matrix.values + at, matrix.entry_columns + at,
                                       matrix.first_step[slice + 1] - step, panel_x);
      if (row != SlicedMatrix::no_row) sums[std::int64_t{run.panel} * matrix.rows + row] = sum;
      dot += own_x * sum;
    }
  }
  if (dot_terms) store_block_sum(dot, dot_terms);
}

__global__ void add_panel_sums(PanelSums sums, double* result) {
  for (int row = blockIdx.x * blockDim.x + threadIdx.x; row < sums.rows;
       row += gridDim.x * blockDim.x) {
    result[row] = sums[row];
  }
}

/// The most columns whose part of the vector fits in a block's shared memory.
int widest_panel() {
  constexpr int reserved_bytes = 1024;  // For block_sum.
  int device = 0;
  int bytes = 0;
  check_cuda(cudaGetDevice(&device));
  check_cuda(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  return std::min<int>((bytes - reserved_bytes) / sizeof(double), 65536);
}

/// Cuts each panel into the fewest runs, of equal work, that keep nearly all blocks busy.
std::vector<SliceRun> plan_runs(const SlicedMatrix& matrix, int blocks) {
  const int panels = static_cast<int>(matrix.first_slice.size()) - 1;
  int waves = 1;
  while (waves * blocks % panels > 0.05 * waves * blocks) ++waves;
  const int cuts = waves * blocks / panels;

  // Fetching a slice's rows and storing its sums costs about as much as two steps.
  const auto work_before = [&](std::uint32_t slice) {
    return matrix.first_step[slice] + 2 * std::int64_t{slice};
  };
  std::vector<SliceRun> runs;
  for (int panel = 0; panel < panels; ++panel) {
    std::uint32_t slice = matrix.first_slice[panel];
    const Range work{work_before(slice), work_before(matrix.first_slice[panel + 1])};
    for (int cut = 0; cut < cuts; ++cut) {
      const std::uint32_t begin = slice;
      while (work_before(slice) < work.part(cut, cuts).end) ++slice;
      if (slice > begin) runs.push_back({panel, begin, slice});
    }
  }
  return runs;
}

}  // namespace

SliceShape gpu_shape(std::int64_t rows, std::int64_t columns, double row_length, int blocks) {
  // Warps finish together only if each has several slices. With few rows, more panels make more
  // slices, which pays while those still fill a couple of batches.
  constexpr std::int64_t slices_per_warp = 3;
  const std::int64_t for_all_warps = divide_up(slices_per_warp * blocks * block_threads, rows);
  const auto worthwhile = static_cast<std::int64_t>(row_length / (2 * batch));
  const std::int64_t panels =
      std::max(divide_up(columns, widest_panel()), std::min(for_all_warps, worthwhile));
  return {.height = warp_size, .panels = static_cast<int>(panels), .sort_window = 4096};
}

DeviceMatrix::DeviceMatrix(const SlicedMatrix& matrix, std::int64_t rows, std::int64_t columns,
                           int blocks)
    : rows_(static_cast<int>(rows)),
      columns_(static_cast<int>(columns)),
      panels_(static_cast<int>(matrix.first_slice.size()) - 1),
      panel_width_(matrix.panel_width),
      blocks_(blocks),
      runs_(to_device<SliceRun>(plan_runs(matrix, blocks))),
      first_step_(to_device<std::uint32_t>(matrix.first_step)),
      lane_rows_(to_device<std::int32_t>(matrix.lane_rows)),
      values_(to_device<double>(matrix.values.span())),
      entry_columns_(to_device<std::uint16_t>(matrix.columns.span())),
      sums_(panels_ * rows),
      result_(rows) {
  // A row with no entry in a panel has no lane there, and its sum stays 0.
  check_cuda(cudaMemset(sums_.data(), 0, sums_.bytes()));
  check_cuda(cudaDeviceSynchronize());
  check_cuda(cudaFuncSetAttribute(multiply_panels, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  widest_panel() * sizeof(double)));
}

void DeviceMatrix::multiply(const double* x, double* dot_terms, cudaStream_t stream) const {
  const MatrixView view{.runs = runs_.data(),
                        .run_count = static_cast<int>(runs_.size()),
                        .first_step = first_step_.data(),
                        .lane_rows = lane_rows_.data(),
                        .values = values_.data(),
                        .entry_columns = entry_columns_.data(),
                        .rows = rows_,
                        .columns = columns_,
                        .panel_width = panel_width_};
  multiply_panels<<<blocks_, block_threads, panel_width_ * sizeof(double), stream>>>(
      view, x, sums_.data(), dot_terms);
  check_cuda(cudaGetLastError());
}

const double* DeviceMatrix::add_panels(cudaStream_t stream) const {
  if (panels_ == 1) return sums_.data();
  add_panel_sums<<<blocks_, block_threads, 0, stream>>>(panel_sums(), result_.data());
  check_cuda(cudaGetLastError());
  return result_.data();
}

}  // namespace hlogn::workloads::cg
