// CG with everything on one GPU. An outer iteration is one graph, and an inner one three kernels.
// No scalar visits the host: a kernel leaves one term of a sum for each block, and the kernels
// that need the sum add the terms up again.
#include "cg/device_matrix.hpp"
#include "cg/gpu.hpp"
#include "common/block_sum.cuh"

namespace hlogn::workloads::cg {
namespace {

using platform::check_cuda;
using platform::DeviceBuffer;

struct Vectors {
  int size;
  double* __restrict__ x;
  double* __restrict__ z;
  double* __restrict__ r;
  double* __restrict__ p;
};

/// The terms of an inner iteration's sums.
struct InnerSums {
  const double* rho;  ///< r . r, before the step.
  const double* p_dot_q;
  double* next_rho;
};

struct OuterSums {
  double* residual;
  double* x_dot_z;
  double* z_dot_z;
};

__device__ int first_index() { return blockIdx.x * block_threads + threadIdx.x; }
__device__ int index_stride() { return gridDim.x * block_threads; }

__global__ void set_ones(Vectors v) {
  for (int i = first_index(); i < v.size; i += index_stride()) v.x[i] = 1;
}

__global__ void start_inner(Vectors v, double* rho) {
  double sum = 0;
  for (int i = first_index(); i < v.size; i += index_stride()) {
    const double x = v.x[i];
    v.z[i] = 0;
    v.p[i] = v.r[i] = x;
    sum += x * x;
  }
  store_block_sum(sum, rho);
}

__global__ void __launch_bounds__(block_threads)
    update_residual(Vectors v, PanelSums q, InnerSums sums) {
  const double alpha = load_grid_sum(sums.rho) / load_grid_sum(sums.p_dot_q);
  double sum = 0;
  for (int i = first_index(); i < v.size; i += index_stride()) {
    const double r = v.r[i] - alpha * q[i];
    v.r[i] = r;
    sum += r * r;
  }
  store_block_sum(sum, sums.next_rho);
}

__global__ void __launch_bounds__(block_threads) update_direction(Vectors v, InnerSums sums) {
  const double rho = load_grid_sum(sums.rho);
  const double alpha = rho / load_grid_sum(sums.p_dot_q);
  const double beta = load_grid_sum(sums.next_rho) / rho;
  for (int i = first_index(); i < v.size; i += index_stride()) {
    const double p = v.p[i];
    v.z[i] += alpha * p;
    v.p[i] = v.r[i] + beta * p;
  }
}

__global__ void __launch_bounds__(block_threads)
    measure_solution(Vectors v, PanelSums az, OuterSums sums) {
  double residual = 0;
  double x_dot_z = 0;
  double z_dot_z = 0;
  for (int i = first_index(); i < v.size; i += index_stride()) {
    const double error = v.x[i] - az[i];
    residual += error * error;
    x_dot_z += v.x[i] * v.z[i];
    z_dot_z += v.z[i] * v.z[i];
  }
  store_block_sum(residual, sums.residual);
  store_block_sum(x_dot_z, sums.x_dot_z);
  store_block_sum(z_dot_z, sums.z_dot_z);
}

__global__ void __launch_bounds__(block_threads)
    normalise(Vectors v, OuterSums sums, Solution* solution) {
  const double scale = 1 / sqrt(load_grid_sum(sums.z_dot_z));
  const Solution found{load_grid_sum(sums.x_dot_z), sqrt(load_grid_sum(sums.residual))};
  if (first_index() == 0) *solution = found;
  for (int i = first_index(); i < v.size; i += index_stride()) v.x[i] = scale * v.z[i];
}

class GraphSolver final : public ResidentSolver {
 public:
  GraphSolver(const SlicedMatrix& matrix, std::int64_t rows, int blocks)
      : blocks_(blocks),
        matrix_(matrix, rows, rows, blocks),
        x_(rows),
        z_(rows),
        r_(rows),
        p_(rows),
        terms_(3 * blocks),
        outer_iteration_(platform::capture_graph(stream_, [&] { enqueue_outer_iteration(); })) {}

  Solution solve(int iterations) override {
    launch(set_ones);
    for (int i = 0; i < iterations; ++i) {
      check_cuda(cudaGraphLaunch(outer_iteration_.get(), stream_.get()));
    }
    Solution solution;
    check_cuda(cudaMemcpyAsync(&solution, solution_.data(), sizeof solution, cudaMemcpyDeviceToHost,
                               stream_.get()));
    check_cuda(cudaStreamSynchronize(stream_.get()));
    return solution;
  }

 private:
  template <class... Arguments>
  void launch(void (*kernel)(Vectors, Arguments...), Arguments... arguments) {
    const Vectors vectors{static_cast<int>(x_.size()), x_.data(), z_.data(), r_.data(), p_.data()};
    kernel<<<blocks_, block_threads, 0, stream_.get()>>>(vectors, arguments...);
    check_cuda(cudaGetLastError());
  }

  void enqueue_outer_iteration() {
    const auto terms = [&](int sum) { return terms_.data() + sum * blocks_; };
    double* rho = terms(0);
    double* next_rho = terms(1);
    double* const p_dot_q = terms(2);
    launch(start_inner, rho);
    for (int i = 0; i < inner_iterations; ++i, std::swap(rho, next_rho)) {
      const InnerSums sums{rho, p_dot_q, next_rho};
      matrix_.multiply(p_.data(), p_dot_q, stream_.get());
      launch(update_residual, matrix_.panel_sums(), sums);
      launch(update_direction, sums);
    }
    const OuterSums sums{terms(0), terms(1), terms(2)};
    matrix_.multiply(z_.data(), nullptr, stream_.get());
    launch(measure_solution, matrix_.panel_sums(), sums);
    launch(normalise, sums, solution_.data());
  }

  int blocks_;
  DeviceMatrix matrix_;
  DeviceBuffer<double> x_, z_, r_, p_;
  DeviceBuffer<double> terms_;  // Of three sums at a time.
  DeviceBuffer<Solution> solution_{1};
  platform::Stream stream_ = platform::make_stream();
  platform::Graph outer_iteration_;
};

}  // namespace

std::unique_ptr<ResidentSolver> make_resident_solver(const SlicedMatrix& matrix, std::int64_t rows,
                                                     int blocks) {
  return std::make_unique<GraphSolver>(matrix, rows, blocks);
}

}  // namespace hlogn::workloads::cg
