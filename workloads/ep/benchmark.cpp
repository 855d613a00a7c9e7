#include "ep/benchmark.hpp"

#include <numeric>

#include "common/loop_benchmark.hpp"
#include "ep/cpu.hpp"
#include "ep/gpu.hpp"

namespace hlogn::workloads::ep {
namespace {

// Enough to start the threads, load the kernel, open the connections and show the speeds.
constexpr double warm_up_fraction = 1.0 / 64;

struct Pairs {
  Isa isa;

  void cpu(Range pairs, Tally& tally) const { tally += tally_on_cpu(pairs, isa); }
#ifdef HLOGN_WITH_CUDA
  void gpu(Range pairs, const loops::GpuLaunch& launch, Tally* tallies) const {
    tally_on_gpu(pairs, launch, tallies);
  }
#endif
};

class EpBenchmark final : public LoopBenchmark {
 public:
  EpBenchmark(const Job& job, const Problem& problem) : LoopBenchmark(job), problem_(problem) {}

  void warm_up() override {
    pairs_ = all().between(0, warm_up_fraction);
    LoopBenchmark::warm_up();
    pairs_ = all();
  }

  void verify(Outcome& outcome) override {
    const std::vector<double> counts(tally_.counts, tally_.counts + annuli);
    outcome.checks = {
        {"sum_x", tally_.sum_x, problem_.sum_x, tolerance},
        {"sum_y", tally_.sum_y, problem_.sum_y, tolerance},
        {"accepted", std::reduce(counts.begin(), counts.end()), problem_.accepted, tolerance}};
    outcome.details.add("counts", counts).add("pairs", own_pairs_);
  }

 private:
  [[nodiscard]] Range all() const { return {0, std::int64_t{1} << problem_.log2_pairs}; }

  void compute() override {
    loops::Loop pairs = loop("ep", pairs_);
    pairs.uniform = true;
    // A call on the CPU first leaps to its place in the sequence.
    pairs.grain = 4096;
    tally_ = {};
    const loops::Summary summary = runtime.parallel_for(pairs, Pairs{job.isa}, loops::sum(tally_));
    own_pairs_ = summary.cpu_iterations + summary.gpu_iterations;
    count("ep", summary);
  }

  Problem problem_;
  Range pairs_;
  Tally tally_;
  std::int64_t own_pairs_ = 0;
};

}  // namespace

Program program(const Problems& problems) {
  return {.kernel = "ep",
          .purpose = "NAS EP: makes pairs of Gaussian deviates and tallies them.",
          .set_up =
              [problems](const Job& job) {
                return std::make_unique<EpBenchmark>(job, problems[job.settings.class_index]);
              },
          .command_line = {.loops = true}};
}

}  // namespace hlogn::workloads::ep
