#include "profile/gpu_steps.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace hlogn {
namespace {

double turns_of(const GpuProfile& gpu) { return std::max(gpu.turns, 1.0); }

/// `per_length` divides a figure that grows with the steps by them.
std::vector<Observation> observe_gpu(const ProfileSeries& series, bool per_length, auto figure) {
  return series.observe([&](const ProfilePoint& point) {
    return figure(point.summary.gpu) / (per_length ? point.length : 1);
  });
}

/// A lone rank has no halos to copy, so it may need a law of its own.
std::string gpu_growth(const ProfileSeries& series, std::vector<Observation> observed,
                       std::span<const GrowthLaw> laws) {
  constexpr double kOtherLaw = 0.05;
  const Growth of_all = fit_growth(observed, laws);
  const auto lone =
      std::ranges::stable_partition(observed, [](auto& one) { return one.ranks > 1; });
  const std::span others(observed.begin(), lone.begin());
  if (of_all.misfit < kOtherLaw || lone.empty() || others.empty() ||
      others.front().ranks == others.back().ranks) {
    return of_all.expression(series.size);
  }
  const Growth of_others = fit_growth(others, laws);
  const Observation& alone = lone.back();
  const double level = alone.value / std::pow(alone.size, of_others.size_power);
  const Growth of_one{constant_law().data(), of_others.size_power, {{1, level}}};
  return fmt::format("(ranks > 1 ? {} : {})", of_others.expression(series.size),
                     of_one.expression(series.size));
}

/// Empty for a figure that is always zero.
std::string law_of(const ProfileSeries& series, std::span<const GrowthLaw> laws, bool per_length,
                   auto figure) {
  const std::vector<Observation> observed = observe_gpu(series, per_length, figure);
  if (std::ranges::all_of(observed, [](auto& at) { return at.value == 0; })) return "";
  return gpu_growth(series, observed, laws) + times(per_length ? series.longer : "");
}

/// Copies that are too few to be the loop's bring the problem in, or the result out.
bool copies_in_loop(const ProfileSeries& series, const std::string& path) {
  const RunSummary& last = series.last().summary;
  return 2 * last.gpu.copies_on(path).calls >= last.turns;
}

/// `step` takes the bytes of one.
void add_copies(const ProfileSeries& series, const std::string& path, auto step, Steps& all) {
  const std::string count = law_of(series, count_laws(series.flat), copies_in_loop(series, path),
                                   [&](auto& gpu) { return gpu.copies_on(path).calls; });
  const std::string bytes = law_of(series, copy_size_laws(series.flat), false, [&](auto& gpu) {
    return gpu.copies_on(path).bytes / std::max(gpu.copies_on(path).calls, 1.0);
  });
  if (!bytes.empty()) all.push_back({steps::Repeat{.count = whole(count), .body = {step(bytes)}}});
}

}  // namespace

Steps gpu_steps(const ProfileSeries& series, const Steps& traffic, Workload& workload) {
  const GpuProfile& last = series.last().summary.gpu;
  const auto kernels = observe_gpu(series, true, [](auto& gpu) { return gpu.lone_seconds; });
  workload.let.emplace_back(
      "gpu_compute",
      fit_work(kernels, series.usual_power).expression(series.size) + times(series.longer));
  workload.let.emplace_back(
      "gpu_turns",
      fmt::format("max({}, 1)", whole(law_of(series, count_laws(series.flat), true, turns_of))));
  const double hidden = traffic.empty() ? 0 : std::min(last.nccl_hidden / last.lone_seconds, 1.0);

  steps::Compute turn{.kernel = "the GPU's kernels", .device = steps::Device::Gpu};
  turn.seconds = "gpu_compute / gpu_turns" + times(fmt::format("{:.4g}", 1 - hidden));
  // A graph of many kernels is one launch.
  const auto launches = observe_gpu(series, false, [](const GpuProfile& gpu) {
    return std::min(gpu.all_kernels().calls, gpu.queueing.calls) / turns_of(gpu);
  });
  turn.launches = fit_growth(launches, constant_law()).expression(series.size);
  Steps all;
  using Copy = steps::Copy;
  for (const auto direction : {Copy::Direction::ToGpu, Copy::Direction::ToHost}) {
    const std::string path = direction == Copy::Direction::ToGpu ? "h2d" : "d2h";
    const auto copy_from = [&](Copy::HostMemory memory) {
      return [=](const std::string& bytes) { return Step{Copy{direction, memory, bytes}}; };
    };
    add_copies(series, path + ".pageable", copy_from(Copy::HostMemory::Pageable), all);
    if (!copies_in_loop(series, path)) {
      add_copies(series, path, copy_from(Copy::HostMemory::Pinned), all);
      continue;
    }
    (path == "h2d" ? turn.copy_in : turn.copy_out) =
        law_of(series, copy_size_laws(series.flat), false,
               [&](auto& gpu) { return gpu.copies_on(path).bytes / turns_of(gpu); });
  }
  all.insert(all.begin(), Step{steps::Repeat{.count = "gpu_turns", .body = {Step{turn}}}});

  // Copies between GPUs go to the next rank of the node. A rank with several GPUs keeps their time.
  const auto to_peer = [&](const std::string& bytes) {
    if (ranks_per_node(*series.last().run) > 1) {
      const char* const node = "(mod(ranks, ranks_per_node) == 0 ? ranks_per_node : ranks)";
      return Step{
          steps::Exchange{.bytes = bytes, .memory = MemoryKind::GpuAware, .unnamed = {node}}};
    }
    const GpuProfile::Sum copies = last.copies_on("p2p");
    return Step{steps::Compute{
        .kernel = "copies between a rank's GPUs",
        .seconds = fmt::format("{:.4g} * {}", copies.seconds / std::max(copies.bytes, 1.0), bytes),
        .counts_as = steps::CountsAs::Communication}};
  };
  add_copies(series, "p2p", to_peer, all);
  if (traffic.empty()) return all;
  const steps::Compute beside{.kernel = "the GPU's kernels beside NCCL's",
                              .device = steps::Device::Gpu,
                              .seconds = fmt::format("{:.4g} * gpu_compute", hidden)};
  all.push_back({steps::Overlap{{{Step{beside}}, traffic}}});
  return all;
}

}  // namespace hlogn
