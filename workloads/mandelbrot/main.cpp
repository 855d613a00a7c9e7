// The Mandelbrot set: an irregular loop, whose middle rows cost a hundred times its first.

#include "common/loop_benchmark.hpp"
#include "common/page_array.hpp"
#include "mandelbrot/escape.hpp"

namespace hlogn::workloads::mandelbrot {
namespace {

struct Draw {
  std::int64_t n;
  int most;

  HLOGN_HOST_DEVICE void operator()(std::int64_t pixel, int* image, std::int64_t& steps) const {
    image[pixel] = escape_time(pixel, n, most);
    steps += image[pixel];
  }
};

class Mandelbrot final : public LoopBenchmark {
 public:
  using LoopBenchmark::LoopBenchmark;

  void prepare() override {
    std::ranges::fill(image_.span(), 0);
    keep_.changed();
  }

  /// Every pixel is set and is part of the sum, and a sample is what this CPU finds.
  void verify(Outcome& outcome) override {
    constexpr std::int64_t sample = 251;
    double right = 0;
    double sum = 0;
    for (const Range part : keep_.own()) {
      for (std::int64_t pixel = part.begin; pixel < part.end; ++pixel) {
        const int steps = image_.data()[pixel];
        right += pixel % sample == 0 ? steps == escape_time(pixel, n_, most_) : steps > 0;
        sum += steps;
      }
    }
    outcome.checks = {{"right_pixels", total(right), 1.0 * n_ * n_},
                      {"orbit_steps", 1.0 * steps_, total(sum)}};
  }

 private:
  void compute() override {
    if constexpr (with_directives) {
      if (by_directives()) {
        steps_ = draw_by_directive(image_.data(), n_, most_);
        return count("mandelbrot", loops::directives().summary);
      }
    }
    steps_ = 0;
    count("mandelbrot",
          runtime.parallel_for(loop("mandelbrot", {0, n_ * n_}), Draw{n_, most_},
                               loops::write(image_.data(), n_ * n_).sliced(), loops::sum(steps_)));
  }

  const std::int64_t n_ = job.settings.size;
  const int most_ = static_cast<int>(job.settings.steps);
  PageArray<int> image_{static_cast<std::size_t>(n_ * n_)};
  loops::Resident keep_{runtime, image_.data(), image_.span().size(),
                        loops::Resident::AtEnd::Discard};
  std::int64_t steps_ = 0;
};

}  // namespace
}  // namespace hlogn::workloads::mandelbrot

int main(int argc, char** argv) {
  using namespace hlogn::workloads;
  return run_program(
      {.kernel = "mandelbrot",
       .purpose = "Finds the escape time of each pixel of the Mandelbrot set, up to --steps.",
       .set_up =
           [](const Job& job) {
             require_memory(job, 4.0 * job.settings.size * job.settings.size, 0);
             return std::make_unique<mandelbrot::Mandelbrot>(job);
           },
       .command_line = {.size = {{"pixels along each edge", 1024, 1000000, 1000}},
                        .loops = true,
                        .directives = with_directives}},
      argc, argv);
}
