#include "cg/benchmark.hpp"

#include <bit>

#include "cg/cpu_product.hpp"
#include "cg/gpu.hpp"
#include "cg/host_solver.hpp"
#include "common/host_device.hpp"
#include "common/team.hpp"

namespace hlogn::workloads::cg {
namespace {

/// How a rank lays its block out on its devices. Rows count from the block's first.
struct Layout {
  GridPlace place;
  Range gpu_rows;
  Range cpu_rows;
  SliceShape cpu_shape{};
  SliceShape gpu_shape{};
  int gpu_blocks = 0;
};

Layout lay_out(const Job& job, const Problem& problem) {
  Layout layout{.place = place_on_grid(problem.rows, job.ranks.rank(), job.ranks.size())};
  const Range rows{0, layout.place.rows.size()};
  const std::int64_t columns = layout.place.columns.size();
  const double row_length = MatrixBlock::row_length(problem, layout.place.columns);
  layout.cpu_shape = CpuMatrix::shape(columns, row_length);
  if constexpr (with_cuda) {
    if (job.gpu) {
      layout.gpu_rows.end = std::max<std::int64_t>(rows.between(0, job.gpu_share).end, 1);
      layout.gpu_blocks = job.settings.gpu_blocks.value_or(job.gpu->multiprocessors);
      layout.gpu_shape = gpu_shape(layout.gpu_rows.size(), columns, row_length, layout.gpu_blocks);
    }
  }
  layout.cpu_rows = {layout.gpu_rows.end, rows.end};
  return layout;
}

void require_room(const Job& job, const Problem& problem, const Layout& layout) {
  const GridPlace& place = layout.place;
  const auto matrix = [&](Range rows, const SliceShape& shape) {
    return sliced_bytes(problem, rows.size(), place.columns, shape);
  };
  const double vectors = sizeof(double) * (place.rows.size() + 5.0 * place.columns.size());
  const double for_gpu = matrix(layout.gpu_rows, layout.gpu_shape);
  const double panel_sums = sizeof(double) * layout.gpu_shape.panels * layout.gpu_rows.size();
  // The host's copy of the GPU's rows is freed before the CPU's rows are built.
  require_memory(job,
                 MatrixBlock::bytes(problem, place.rows, place.columns) + vectors +
                     std::max(for_gpu, matrix(layout.cpu_rows, layout.cpu_shape)),
                 job.gpu ? for_gpu + panel_sums + vectors : 0);
}

/// Builds the GPU's rows on all of the rank's cores, however few threads the run will use.
SlicedMatrix slice_for_gpu(const Job& job, const MatrixBlock& block, const Layout& layout) {
  platform::pin_threads(job.cores, job.cores.threads());
  SlicedMatrix matrix = slice_rows(block, layout.gpu_rows, layout.gpu_shape, job.cores.threads());
  platform::pin_threads(job.cores, job.threads);
  return matrix;
}

/// What the report says of a rank's matrix.
struct MatrixSize {
  std::int64_t nonzeros = 0;
  std::int64_t bytes = 0;

  void add(const SlicedMatrix& matrix) {
    nonzeros += matrix.nonzeros;
    bytes += matrix.bytes();
  }
};

Outcome outcome_of(const Problem& problem, const Solution& solution, const MatrixSize& size) {
  Outcome outcome{
      .checks = {{"zeta", problem.shift + 1 / solution.x_dot_z, problem.zeta, tolerance}}};
  outcome.details.add("residual_norm", solution.residual_norm)
      .add("products", problem.iterations * (inner_iterations + 1))
      .add("nonzeros", size.nonzeros)
      .add("matrix_bytes", size.bytes);
  return outcome;
}

/// Vectors and messages on the host; products on the CPU, the GPU or both.
class HostBenchmark final : public Benchmark {
 public:
  HostBenchmark(const Job& job, const Problem& problem, const Layout& layout,
                const MatrixBlock& block)
      : job_(job),
        problem_(problem),
        team_(job.workers, job.gpu.has_value()),
        on_cpu_(job.workers) {
    if constexpr (with_cuda) {
      if (job.gpu) {
        const SlicedMatrix matrix = slice_for_gpu(job, block, layout);
        on_gpu_ = make_staged_product(matrix, block, layout.gpu_rows.size(), layout.gpu_blocks);
        size_.add(matrix);
      }
    }
    team_.run([] {},
              [&](int worker) {
                on_cpu_[worker] = {block, layout.cpu_rows.part(worker, job.workers),
                                   layout.cpu_shape};
              });
    for (const CpuMatrix& matrix : on_cpu_) size_.add(matrix.sliced());

    if (!on_gpu_) {
      input_ = PageArray<double>(block.columns());
      output_ = PageArray<double>(block.rows());
    }
    double* const x = on_gpu_ ? on_gpu_->input() : input_.data();
    double* const y = on_gpu_ ? on_gpu_->output() : output_.data();
    solver_.emplace(job, layout.place, BlockProduct{x, y, [this, x, y] { multiply(x, y); }});
  }

  void warm_up() override { solver_->solve(1); }

  Outcome run() override {
    team_.clear_times();
    const platform::Timer timer;
    const Solution solution = solver_->solve(problem_.iterations);
    const auto [product, messages] = solver_->times();
    const double vector = timer.seconds() - product - messages;

    Outcome outcome = outcome_of(problem_, solution, size_);
    if (job_.workers > 0) {
      outcome.phases.push_back(
          {"cg.product", "cpu", job_.workers, on_gpu_ ? team_.cpu_seconds() : product});
    }
    if (on_gpu_) outcome.phases.push_back({"cg.product", "gpu", 1, team_.gpu_seconds()});
    outcome.phases.push_back({"cg.vector", "cpu", job_.threads, vector});
    outcome.details.add("mpi_seconds", messages);
    return outcome;
  }

 private:
  void multiply(const double* x, double* y) {
    team_.run([&] { on_gpu_->multiply(); },
              [&](int worker) { on_cpu_[worker].multiply(x, y, job_.isa); });
  }

  const Job& job_;
  Problem problem_;
  Team team_;
  std::vector<CpuMatrix> on_cpu_;  // By worker.
  std::unique_ptr<StagedProduct> on_gpu_;
  PageArray<double> input_, output_;  // Unless the GPU lends its page-locked ones.
  MatrixSize size_;
  std::optional<HostSolver> solver_;
};

class ResidentBenchmark final : public Benchmark {
 public:
  ResidentBenchmark(const Problem& problem, const SlicedMatrix& matrix,
                    std::unique_ptr<ResidentSolver> solver)
      : problem_(problem), solver_(std::move(solver)) {
    size_.add(matrix);
  }

  void warm_up() override { solver_->solve(1); }

  Outcome run() override {
    const platform::Timer timer;
    Outcome outcome = outcome_of(problem_, solver_->solve(problem_.iterations), size_);
    outcome.phases.push_back({"cg.resident", "gpu", 1, timer.seconds()});
    return outcome;
  }

 private:
  Problem problem_;
  std::unique_ptr<ResidentSolver> solver_;
  MatrixSize size_;
};

std::unique_ptr<Benchmark> set_up(const Job& job, const Problem& problem) {
  const Layout layout = lay_out(job, problem);
  require_room(job, problem, layout);
  const MatrixBlock block(problem, layout.place.rows, layout.place.columns);
  if constexpr (with_cuda) {
    if (job.ranks.size() == 1 && job.workers == 0 && !job.settings.staged) {
      const SlicedMatrix matrix = slice_for_gpu(job, block, layout);
      return std::make_unique<ResidentBenchmark>(
          problem, matrix, make_resident_solver(matrix, problem.rows, layout.gpu_blocks));
    }
  }
  return std::make_unique<HostBenchmark>(job, problem, layout, block);
}

}  // namespace

Program program(const Problems& problems) {
  return {.kernel = "cg",
          .purpose =
              "NAS CG: estimates an eigenvalue of a sparse matrix by conjugate gradients.\n"
              "It uses the largest power of two of the ranks given.",
          .active_ranks = [](int ranks) { return std::bit_floor(static_cast<unsigned>(ranks)); },
          .set_up = [problems](
                        const Job& job) { return set_up(job, problems[job.settings.class_index]); },
          .command_line = {.own = {{"--staged", "",
                                    "copy the vectors for each product, even on one rank"}}}};
}

}  // namespace hlogn::workloads::cg
