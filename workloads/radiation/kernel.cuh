// Columns on a GPU: a block of threads to each.
#pragma once

#include <algorithm>
#include <type_traits>

#include <hlogn/platform/cuda.hpp>

#include "common/range.hpp"
#include "radiation/column.hpp"

namespace hlogn::workloads::radiation {

/// `Resident` blocks of `Threads` threads should fit the registers of a multiprocessor.
template <int Lanes, int Threads, int Resident>
struct Block {
  static constexpr int lanes = Lanes;
  static constexpr int threads = Threads;
  static constexpr int resident = Resident;
  /// Threads that sum neighbouring rows then read from different banks.
  static constexpr int padding = 16;

  template <class Body>
  __device__ static void each(int count, const Body& body) {
#pragma unroll 1
    for (int i = threadIdx.x; i < count; i += Threads) body(i);
  }
  __device__ static void sync() { __syncthreads(); }
};

/// The fastest on an H200. Each thread moves 16 bytes an access.
template <class Real>
using TunedBlock = std::conditional_t<sizeof(Real) == 8, Block<2, 256, 4>, Block<4, 128, 8>>;

template <class Real, class Team>
__host__ __device__ std::size_t block_bytes(const TableView<Real>& tables) {
  return Column<Real, Team>::scratch_bytes(tables) + Column<Real, Team>::state_bytes(tables);
}

/// A block works in its shared memory, or else in its own part of `global`.
template <class Real, class Team, bool Shared>
__global__ void __launch_bounds__(Team::threads, Team::resident)
    solve_columns(const __grid_constant__ TableView<Real> tables, Range columns, const Real* in,
                  Real* out, std::byte* global) {
  using Solver = Column<Real, Team>;
  extern __shared__ __align__(64) std::byte shared[];
  std::byte* const scratch =
      Shared ? shared : global + blockIdx.x * block_bytes<Real, Team>(tables);
  for (std::int64_t c = columns.begin + blockIdx.x; c < columns.end; c += gridDim.x) {
    const Solver column(tables, in + c * tables.layout.inputs,
                        scratch + Solver::scratch_bytes(tables), scratch);
    column.start();
    for (int strip = 0; strip < tables.strip_count; ++strip) column.add_strip(strip);
    column.finish(out + c * tables.layout.outputs());
  }
}

inline int device_attribute(cudaDeviceAttr attribute) {
  int device = 0;
  int value = 0;
  platform::check_cuda(cudaGetDevice(&device));
  platform::check_cuda(cudaDeviceGetAttribute(&value, attribute, device));
  return value;
}

/// Enqueues the columns on at most `most_blocks` blocks. With `Shared`, block_bytes() must fit a
/// block's shared memory.
template <class Team, bool Shared, class Real>
void enqueue_columns(const TableView<Real>& tables, Range columns, cudaStream_t stream,
                     const Real* in, Real* out, std::int64_t most_blocks) {
  using platform::check_cuda;
  if (columns.empty()) return;
  const auto kernel = solve_columns<Real, Team, Shared>;
  const std::size_t bytes = block_bytes<Real, Team>(tables);
  std::int64_t blocks = std::min(columns.size(), most_blocks);
  std::byte* global = nullptr;
  if constexpr (Shared) {
    check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)));
  } else {
    blocks = std::min<std::int64_t>(
        blocks, Team::resident * device_attribute(cudaDevAttrMultiProcessorCount));
    check_cuda(cudaMallocAsync(&global, blocks * bytes, stream));
  }
  kernel<<<blocks, Team::threads, Shared ? bytes : 0, stream>>>(tables, columns, in, out, global);
  check_cuda(cudaGetLastError());
  if constexpr (!Shared) check_cuda(cudaFreeAsync(global, stream));
}

}  // namespace hlogn::workloads::radiation
