// The input, the CPU's sweep and the check that both versions of the Jacobi iteration share.

#include <numbers>

#include "jacobi/on_arrays.hpp"
#include "twins/twins.hpp"

namespace hlogn::workloads::jacobi {

void sweep(const View<const double>& now, const View<double>& next) {
  if (next.size() == 0) return;
  if constexpr (with_cuda) {
    if (next.memory == Memory::gpu) return sweep_on_gpu(now, next);
  }
#pragma omp parallel for
  for (Index i = 0; i < next.rows; ++i) {
    const View<const double> u = now;
    double* const row = &next(i, 0);
#pragma omp simd
    for (Index j = 0; j < u.columns; ++j) row[j] = mean_around(u, i, j);
  }
}

namespace {

/// Laplace's equation with zero at the boundary, from a wave that each sweep only scales. The wave
/// is as short as leaves about half of it, so that a ghost cell which is a step late shows.
class Jacobi final : public Twins {
 public:
  explicit Jacobi(const Job& job) : Twins(job), wave_(job.settings.size) {
    const double unit = std::numbers::pi / (wave_.size() + 1);
    const double angle =
        unit * std::max(std::floor(std::sqrt(1.4 / job.settings.steps) / unit), 1.0);
    for (std::size_t i = 0; i < wave_.size(); ++i) wave_[i] = std::sin((i + 1) * angle);
    gain_ = std::pow(std::cos(angle), job.settings.steps);
  }

 private:
  std::unique_ptr<Version> make([[maybe_unused]] bool plain) override {
    const Index n = job().settings.size;
    if constexpr (with_cuda) {
      if (plain) require_memory(job(), 0, 16.0 * n * n / job().ranks.size());
      if (plain) return make_plain(job().ranks, n, job().settings.steps);
    }
    return std::make_unique<OnArrays>(runtime(), n, job().settings.steps, memory());
  }

  void load(const std::vector<Tile>& tiles, bool) override {
    set(tiles[0], [wave = wave_.data()](Index i, Index j) { return wave[i] * wave[j]; });
  }

  double error(const Patch& patch, const View<double>& u) override {
    const double* const down = wave_.data() + patch[0].begin;
    const double* const across = wave_.data() + patch[1].begin;
    double worst = 0;
    for (Index i = 0; i < u.rows; ++i) {
      double squares = 0;
#pragma omp simd reduction(+ : squares)
      for (Index j = 0; j < u.columns; ++j) {
        const double difference = u(i, j) - gain_ * down[i] * across[j];
        squares += difference * difference;
      }
      if (std::isnan(squares) || squares > worst) worst = squares;
    }
    return std::sqrt(worst);
  }

  std::vector<double> wave_;
  double gain_;
};

}  // namespace
}  // namespace hlogn::workloads::jacobi

int main(int argc, char** argv) {
  using namespace hlogn::workloads;
  hlogn::arrays::allow_tcp_windows();
  return run_program(
      {.kernel = "jacobi",
       .purpose = "Jacobi's iteration for Laplace's equation on a square.",
       .set_up = [](const Job& job) { return std::make_unique<jacobi::Jacobi>(job); },
       .command_line = {.size = {{"cells along each edge", 2048, 10000000, 100}},
                        .own = Twins::options()}},
      argc, argv);
}
