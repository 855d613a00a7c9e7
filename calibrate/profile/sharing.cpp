#include "profile/sharing.hpp"

#include <algorithm>
#include <cmath>

#include <Eigen/Cholesky>

#include <hlogn/deviations.hpp>
#include <hlogn/memory_share.hpp>

#include "profile/footprint.hpp"

namespace hlogn {
namespace {

/// Assumed deviations of the work's logarithm for each doubling: of the ranks, as a trend and apart
/// from it, since more ranks repeat more work; and of those on a node. Then that of another size.
constexpr double kTrendPerDoubling = 0.1;
constexpr double kRanksPerDoubling = 0.03;
constexpr double kBusyPerDoubling = 0.15;
constexpr double kOtherSize = 0.15;
/// Assumed, of a node.
constexpr double kCacheBytes = 32e6;

/// 0 if nothing tells which ranks shared a memory.
int busy_of(const ProfiledRun& run, const std::optional<Machine>& machine) {
  if (run.busy > 0 || !machine) return std::min(run.busy, kMaxCores);
  const int hosted = std::min(machine->groups.front().nodes_per_host, run.nodes);
  return std::clamp(run.ranks / run.nodes * hosted, 1, kMaxCores);
}

/// The logarithm of what a program that only streams would lose, with room for the Machine's error.
double most_by_bus(const std::optional<Machine>& machine, int from, int to) {
  if (!machine) return HUGE_VAL;
  const Processor& cpu = machine->groups.front().cpu;
  return std::log(rank_rates(cpu, from).bandwidth.value / rank_rates(cpu, to).bandwidth.value) +
         deviation::kFractionOfPeak;
}

/// In doublings over the least.
struct SharedRun {
  double ranks;
  double busy;
  double size;
  /// The logarithm of its work, over the law's.
  double excess;
};

/// The excess is the sum of what comes with more ranks and with fuller nodes, each a Gaussian
/// process. Runs that change only one of the two tell them apart; otherwise each takes a share.
class Excess {
 public:
  Excess(std::vector<SharedRun> runs, double per_doubling, double trend)
      : runs_(std::move(runs)), variance_(per_doubling * per_doubling) {
    const auto n = std::ssize(runs_);
    Eigen::MatrixXd covariance(n, n);
    excesses_.resize(n);
    for (Eigen::Index i = 0; i < n; ++i) {
      const SharedRun& a = runs_[i];
      excesses_[i] = a.excess - runs_[0].excess;
      for (Eigen::Index j = 0; j < n; ++j) {
        const SharedRun& b = runs_[j];
        covariance(i, j) = 1 + variance_ * std::min(a.busy, b.busy) +
                           trend * trend * a.ranks * b.ranks +
                           std::pow(kRanksPerDoubling, 2) * std::min(a.ranks, b.ranks) +
                           std::pow(kOtherSize, 2) * (a.size == b.size) +
                           std::pow(deviation::kRunToRun, 2) * (i == j);
      }
    }
    factors_.compute(covariance);
  }

  /// The part that so many doublings of a node's ranks bring.
  [[nodiscard]] Estimate of_busy(double doublings) const {
    Eigen::VectorXd with(runs_.size());
    for (Eigen::Index i = 0; i < with.size(); ++i) {
      with[i] = variance_ * std::min(runs_[i].busy, doublings);
    }
    const Eigen::VectorXd weights = factors_.solve(with);
    return {weights.dot(excesses_),
            std::sqrt(std::max(variance_ * doublings - weights.dot(with), 0.0))};
  }

 private:
  std::vector<SharedRun> runs_;
  double variance_;
  Eigen::VectorXd excesses_;
  Eigen::LLT<Eigen::MatrixXd> factors_;
};

void fit_slowdowns(ProfileSeries& series, const std::vector<int>& busy,
                   const std::optional<Machine>& machine, TimedOn& timed) {
  const WorkGrowth work = series.fit_loop();
  const bool weak = is_weak_scaling(series, work);
  const int emptiest = std::ranges::min(busy);
  std::vector<SharedRun> runs;
  for (const ProfilePoint& point : series.points) {
    const double seconds = point.loop_part * point.summary.compute / point.length;
    if (!point.run->crowding.empty() || seconds <= 0) continue;
    const double expected = std::pow(point.size, work.growth.size_power) / (weak ? 1 : point.ranks);
    const int own = busy[series.index_of(point)];
    runs.push_back({std::log2(point.ranks / series.points.front().ranks),
                    std::log2(1.0 * own / emptiest), point.size, std::log(seconds / expected)});
    timed.slowdowns[own] = 1;
  }
  timed.slowdowns[timed.ranks] = 1;
  if (runs.empty()) return;
  const auto [least, most] = std::ranges::minmax(runs, {}, &SharedRun::busy);
  const double steepness = (most.excess - least.excess) / std::max(most.busy - least.busy, 1.0);
  const double scale = std::max(steepness / kBusyPerDoubling, 1.0);
  // Data that a node's caches hold leave the bus idle.
  const RunSummary& last = series.last().summary;
  const bool cached = last.base_memory > 0 && last.added_memory() * timed.ranks < kCacheBytes;
  const Excess excess(runs, cached ? kRanksPerDoubling : scale * kBusyPerDoubling,
                      scale * kTrendPerDoubling);
  double reached = 0;
  for (auto& [ranks, slowdown] : timed.slowdowns) {
    const Estimate part = excess.of_busy(std::log2(1.0 * ranks / emptiest));
    reached = std::max(reached, std::min(part.value, most_by_bus(machine, emptiest, ranks)));
    slowdown = std::exp(reached);
    timed.slowdown_deviation = part.sigma;
  }
  const double unit = timed.slowdowns[timed.ranks];
  for (auto& entry : timed.slowdowns) entry.second /= unit;
  for (ProfilePoint& point : series.points) {
    const auto found = timed.slowdowns.find(busy[series.index_of(point)]);
    if (found != timed.slowdowns.end()) point.slowdown = found->second;
  }
}

}  // namespace

TimedOn fit_timed_on(ProfileSeries& series, const std::optional<Machine>& machine) {
  const ProfilePoint& last = series.last();
  TimedOn timed{.cpu = last.run->cpu, .gpu = last.summary.gpu.name};
  std::vector<int> busy;
  for (const ProfiledRun* run : series.runs()) busy.push_back(busy_of(*run, machine));
  timed.ranks = std::max(busy.back(), 1);
  if (std::ranges::count(busy, 0) == 0 && !series.uses_crowded)
    fit_slowdowns(series, busy, machine, timed);
  const std::vector<Observation> sets = observe_working_sets(series);
  if (!sets.empty()) {
    const auto [least, most] = std::ranges::minmax(sets, {}, &Observation::value);
    timed.least_working_set = least.value;
    timed.most_working_set = most.value;
  }
  if (last.run->bus_share && last.summary.compute > 0) {
    timed.memory_share =
        std::min(*last.run->bus_share * last.summary.seconds / last.summary.compute, 1.0);
  }
  if (!machine) return timed;
  const NodeGroup& group = machine->groups.front();
  if (!timed.gpu.empty() && group.gpus > 0) {
    const RankRates gpu = rank_rates(group.gpu, 1);
    timed.gpu_flops = gpu.flops.value;
    timed.gpu_bandwidth = gpu.bandwidth.value;
  }
  const RankRates rates = rank_rates(group.cpu, timed.ranks);
  timed.flops = rates.flops.value;
  timed.bandwidth = rates.bandwidth.value;
  if (!timed.memory_share) timed.memory_share = memory_share(timed, group.cpu);
  return timed;
}

}  // namespace hlogn
