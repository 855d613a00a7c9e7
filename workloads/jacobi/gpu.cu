#include "jacobi/plain.cuh"

namespace hlogn::workloads::jacobi {
namespace {

constexpr int kThreads = 256;
/// A thread goes down so many rows, and so reads most cells from its cache.
constexpr int kRows = 8;

__global__ void sweep_strip(View<const double> now, View<double> next) {
  const Index j = Index{blockIdx.y} * kThreads + threadIdx.x;
  const Index first = Index{blockIdx.x} * kRows;
  if (j >= next.columns) return;
  double means[kRows];
  for (int i = 0; i < kRows; ++i)
    means[i] = first + i < next.rows ? mean_around(now, first + i, j) : 0;
  for (int i = 0; i < kRows; ++i) {
    if (first + i < next.rows) next(first + i, j) = means[i];
  }
}

}  // namespace

void sweep_on_gpu(const View<const double>& now, const View<double>& next) {
  const dim3 blocks(divide_up(next.rows, kRows), divide_up(next.columns, kThreads));
  sweep_strip<<<blocks, kThreads>>>(now, next);
  check_cuda(cudaGetLastError());
}

std::unique_ptr<Version> make_plain(const platform::Communicator& ranks, Index n, Index steps) {
  return std::make_unique<Plain>(ranks, n, steps);
}

}  // namespace hlogn::workloads::jacobi
