#include "ep/benchmark.hpp"

#include <numeric>

#include "common/host_device.hpp"
#include "common/team.hpp"
#include "ep/cpu.hpp"
#include "ep/gpu.hpp"

namespace hlogn::workloads::ep {
namespace {

// Enough to start the threads, load the kernel and open the connections.
constexpr double warm_up_fraction = 1.0 / 64;

class EpBenchmark final : public Benchmark {
 public:
  EpBenchmark(const Job& job, const Problem& problem)
      : job_(job),
        problem_(problem),
        pairs_(pairs_of_rank({0, std::int64_t{1} << problem.log2_pairs}, job.settings.weights,
                             job.ranks.rank(), job.ranks.size())),
        team_(job.workers, job.gpu.has_value()) {
    if constexpr (with_cuda) {
      if (job.gpu) on_gpu_ = make_gpu_tally(job.gpu->multiprocessors, job.settings.gpu_blocks);
    }
  }

  void warm_up() override { tally(pairs_.between(0, warm_up_fraction)); }

  Outcome run() override {
    team_.clear_times();
    const Tally total = tally(pairs_);
    const std::vector<double> counts(total.counts, total.counts + annuli);
    Outcome outcome{.checks = {{"sum_x", total.sum_x, problem_.sum_x, tolerance},
                               {"sum_y", total.sum_y, problem_.sum_y, tolerance},
                               {"accepted", std::reduce(counts.begin(), counts.end()),
                                problem_.accepted, tolerance}}};
    if (job_.workers > 0)
      outcome.phases.push_back({"ep", "cpu", job_.workers, team_.cpu_seconds()});
    if (job_.gpu) outcome.phases.push_back({"ep", "gpu", 1, team_.gpu_seconds()});
    outcome.details.add("counts", counts).add("pairs", pairs_.size());
    return outcome;
  }

 private:
  /// The sum over all ranks, each giving its own pairs.
  Tally tally(Range pairs) {
    Tally total;
    std::vector<Tally> of_worker(job_.workers);
    team_.run([&] { total = on_gpu_(pairs.between(0, job_.gpu_share)); },
              [&](int worker) {
                const Range mine = pairs.between(job_.gpu_share, 1).part(worker, job_.workers);
                of_worker[worker] = tally_on_cpu(mine, job_.isa);
              });
    for (const Tally& part : of_worker) total += part;
    // Three reductions, as in the reference.
    sum_over_ranks(&total.sum_x, 1);
    sum_over_ranks(&total.sum_y, 1);
    sum_over_ranks(total.counts, annuli);
    return total;
  }

  void sum_over_ranks(double* values, int count) const {
    platform::check_mpi(
        MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, job_.ranks.get()));
  }

  const Job& job_;
  Problem problem_;
  Range pairs_;
  Team team_;
  GpuTally on_gpu_;
};

}  // namespace

Range pairs_of_rank(Range all, const PerRank& weights, int rank, int ranks) {
  double before = 0;
  double total = 0;
  for (int other = 0; other < ranks; ++other) {
    if (other == rank) before = total;
    total += weights[other];
  }
  return all.between(before / total, (before + weights[rank]) / total);
}

Program program(const Problems& problems) {
  return {.kernel = "ep",
          .purpose = "NAS EP: makes pairs of Gaussian deviates and tallies them.",
          .active_ranks = [](int ranks) { return ranks; },
          .set_up =
              [problems](const Job& job) {
                return std::make_unique<EpBenchmark>(job, problems[job.settings.class_index]);
              }};
}

}  // namespace hlogn::workloads::ep
