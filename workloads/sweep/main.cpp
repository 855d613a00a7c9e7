// Diffusion on a square: a repeated loop that does little with each byte, so its copies decide.

#include <numbers>

#include "common/loop_benchmark.hpp"
#include "common/page_array.hpp"
#include "sweep/directives.hpp"

namespace hlogn::workloads::sweep {
namespace {

using loops::Resident;

/// On the edges the rate is zero, so they keep their value.
constexpr double inner_rate = 0.2;

struct Step {
  std::int64_t n;

  HLOGN_HOST_DEVICE void operator()(std::int64_t i, const double* now, const double* rate,
                                    double* next) const {
    next[i] = now[i] + rate[i] * (now[i - 1] + now[i + 1] + now[i - n] + now[i + n] - 4 * now[i]);
  }
};

/// It starts from a wave that each step scales by a known factor. The wave is short enough for a
/// missed step or a stale halo to show.
class Sweep final : public LoopBenchmark {
 public:
  explicit Sweep(const Job& job) : LoopBenchmark(job) {
    for (std::int64_t i = 1; i + 1 < n_; ++i) {
      wave_[i] = std::sin(angle_ * i);
      std::fill_n(rate_.data() + i * n_ + 1, n_ - 2, inner_rate);
    }
  }

  void prepare() override {
    for (std::int64_t i = 0; i < n_; ++i) {
      for (std::int64_t j = 0; j < n_; ++j) cells_[0].data()[i * n_ + j] = wave_[i] * wave_[j];
    }
    keep_[0].changed();
  }

  void verify(Outcome& outcome) override {
    constexpr double tolerance = 1e-10;
    const double factor = std::pow(1 - 4 * inner_rate * (1 - std::cos(angle_)), job.settings.steps);
    double right = 0;
    for (const Range part : keep_[job.settings.steps % 2].own()) {
      const Range inner = part.within({n_, n_ * n_ - n_});
      for (std::int64_t i = inner.begin; i < inner.end; ++i) {
        const double expected = factor * wave_[i / n_] * wave_[i % n_];
        right += std::abs(cells_[job.settings.steps % 2].data()[i] - expected) <= tolerance;
      }
    }
    outcome.checks = {{"right_cells", total(right), 1.0 * n_ * (n_ - 2)}};
  }

 private:
  void compute() override {
    loops::Loop cells = loop("sweep", {n_, n_ * n_ - n_});
    cells.uniform = true;
    for (std::int64_t step = 0; step < job.settings.steps; ++step) {
      const double* now = cells_[step % 2].data();
      double* next = cells_[1 - step % 2].data();
      if constexpr (with_directives) {
        if (by_directives()) {
          step_by_directive(now, rate_.data(), next, n_);
          count("sweep", loops::directives().summary);
          continue;
        }
      }
      count("sweep", runtime.parallel_for(cells, Step{n_}, loops::read(now, size_).sliced(1, n_),
                                          loops::read(rate_.data(), size_).sliced(),
                                          loops::write(next, size_).sliced()));
    }
  }

  const std::int64_t n_ = job.settings.size;
  const std::size_t size_ = n_ * n_;
  /// A whole number of half waves, which decay to about a third over all steps.
  const double angle_ =
      std::numbers::pi / (n_ - 1) * std::ceil((n_ - 1) / std::sqrt(4.0 * job.settings.steps + 8));
  std::vector<double> wave_ = std::vector<double>(n_);
  PageArray<double> cells_[2]{PageArray<double>(size_), PageArray<double>(size_)};
  PageArray<double> rate_{size_};
  Resident keep_[3]{{runtime, cells_[0].data(), size_, Resident::AtEnd::Discard},
                    {runtime, cells_[1].data(), size_, Resident::AtEnd::Discard},
                    {runtime, rate_.data(), size_, Resident::AtEnd::Discard}};
};

}  // namespace
}  // namespace hlogn::workloads::sweep

int main(int argc, char** argv) {
  using namespace hlogn::workloads;
  return run_program({.kernel = "sweep",
                      .purpose = "Repeats a 5-point diffusion step on a square of cells.",
                      .set_up =
                          [](const Job& job) {
                            require_memory(job, 24.0 * job.settings.size * job.settings.size, 0);
                            return std::make_unique<sweep::Sweep>(job);
                          },
                      .command_line = {.size = {{"cells along each edge", 2048, 1000000, 50, 3}},
                                       .loops = true,
                                       .directives = with_directives}},
                     argc, argv);
}
