#include "history.hpp"

#include <numeric>

namespace hlogn::loops {
namespace {

/// The weight of the newest figure against the one before.
constexpr double kNewest = 0.7;
/// A stretch that was nearly free must not make a chunk endless.
constexpr double kLeastDensity = 0.02;

void guess_missing(std::vector<RankDevices>& ranks, const Schedule& schedule) {
  double cpu = 0;
  double gpu = 0;
  for (const RankDevices& rank : ranks) {
    cpu = std::max(cpu, rank.cpu_speed);
    gpu = std::max(gpu, rank.gpu_speed);
  }
  if (cpu == 0) cpu = gpu / kWorkersPerGpu;
  if (gpu == 0) gpu = cpu * kWorkersPerGpu;
  for (RankDevices& rank : ranks) {
    if (rank.under(schedule).workers > 0 && rank.cpu_speed == 0) rank.cpu_speed = cpu;
    if (rank.under(schedule).gpu && rank.gpu_speed == 0) rank.gpu_speed = gpu;
  }
}

}  // namespace

bool History::knows_speeds(const Schedule& schedule) const {
  return std::ranges::all_of(ranks_, [&](const RankDevices& rank) {
    const RankDevices used = rank.under(schedule);
    return (used.workers == 0 || used.cpu_speed > 0) && (!used.gpu || used.gpu_speed > 0);
  });
}

void History::record(IndexRange loop, const CostProfile& costs, Device device, IndexRange piece,
                     double seconds) {
  Samples& samples = samples_[static_cast<int>(device)];
  const double work = costs.of(piece);
  samples.work += work;
  samples.seconds += seconds;
  auto stretch =
      static_cast<std::size_t>(1.0 * (piece.begin - loop.begin) / loop.size() * kStretches);
  for (stretch -= stretch > 0 ? 1 : 0; stretch < kStretches; ++stretch) {
    const IndexRange whole = loop.between(1.0 * stretch / kStretches, (stretch + 1.0) / kStretches);
    if (whole.begin >= piece.end) break;
    const IndexRange part = piece.within(whole);
    if (part.empty()) continue;
    samples.seconds_in[stretch] += seconds * costs.of(part) / work;
    samples.iterations_in[stretch] += part.size();
  }
}

void History::learn_speeds(const platform::Communicator& ranks, const Schedule& schedule,
                           bool has_gpu) {
  RankDevices mine = ranks_[ranks.rank()];
  mine.workers += static_cast<int>(mine.gpu) - static_cast<int>(has_gpu);
  mine.gpu = has_gpu;
  for (double* speed : {&mine.cpu_speed, &mine.gpu_speed}) {
    Samples& samples = samples_[speed == &mine.gpu_speed ? 1 : 0];
    if (samples.seconds > 0) {
      *speed = std::lerp(*speed, samples.work / samples.seconds, *speed > 0 ? kNewest : 1);
    }
    samples.work = samples.seconds = 0;
  }
  ranks_ = ranks.all_gather(mine);
  guess_missing(ranks_, schedule);
}

void History::even_out(double part) {
  double sum = 0;
  double known = 0;
  for (const RankDevices& rank : ranks_) {
    sum += rank.cpu_speed;
    known += rank.cpu_speed > 0 ? 1 : 0;
  }
  for (RankDevices& rank : ranks_) {
    if (rank.cpu_speed > 0) rank.cpu_speed = std::lerp(rank.cpu_speed, sum / known, part);
  }
}

void History::learn_costs(const platform::Communicator& ranks) {
  // Whole numbers add up to the same on every rank, which must all find the same shares.
  constexpr double kUnit = 16;
  const RankDevices& mine = ranks_[ranks.rank()];
  std::array<std::int64_t, 2 * kStretches> sums{};
  for (std::size_t s = 0; s < kStretches; ++s) {
    const auto& [cpu, gpu] = samples_;
    sums[s] = std::llround(
        kUnit * (cpu.seconds_in[s] * mine.cpu_speed + gpu.seconds_in[s] * mine.gpu_speed));
    sums[kStretches + s] = std::llround(kUnit * (cpu.iterations_in[s] + gpu.iterations_in[s]));
  }
  samples_ = {};
  platform::check_mpi(
      MPI_Allreduce(MPI_IN_PLACE, sums.data(), sums.size(), MPI_INT64_T, MPI_SUM, ranks.get()));

  const double newest = density_.empty() ? 1 : kNewest;
  density_.resize(kStretches, 1);
  for (std::size_t s = 0; s < kStretches; ++s) {
    if (sums[kStretches + s] == 0) continue;
    density_[s] = std::lerp(density_[s], 1.0 * sums[s] / sums[kStretches + s], newest);
  }
  const double mean = std::accumulate(density_.begin(), density_.end(), 0.0) / kStretches;
  if (mean == 0) return density_.clear();
  for (double& density : density_) density = std::max(density / mean, kLeastDensity);
  for (RankDevices& rank : ranks_) {
    rank.cpu_speed /= mean;
    rank.gpu_speed /= mean;
  }
}

}  // namespace hlogn::loops
