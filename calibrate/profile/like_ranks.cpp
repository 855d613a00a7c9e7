#include "profile/like_ranks.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "profile/footprint.hpp"
#include "profile/gpu_steps.hpp"
#include "profile/traffic_steps.hpp"

namespace hlogn {
namespace {

/// A start-up is the noisier the smaller its `part` of the computing. It is assumed to be a fixed
/// part and one that grows like the loop, so its own slope counts only as far as the sizes lie
/// apart.
double start_up_power(std::span<const Observation> start, double of_loop, double part) {
  const double noise = std::min(0.1 / part, 0.5);
  const auto [small, large] = std::ranges::minmax(start, {}, &Observation::size);
  if (small.size == large.size) return of_loop;
  const double telling = std::pow(of_loop / 3 * std::log(large.size / small.size) / noise, 2);
  return std::clamp(std::lerp(of_loop / 2, slope_in_size(start), telling / (1 + telling)), 0.0,
                    of_loop);
}

/// Where fewer ranks did the same work more slowly, their shares overflowed a cache. So does a
/// larger problem's share on more ranks. Empty if the profiles show nothing of the kind.
std::string out_of_cache(const ProfileSeries& series, const Growth& loop) {
  constexpr double kBeyondNoise = 1.1;
  if (series.has_one_size() || loop.levels.empty()) return "";
  const double most = std::ranges::max(loop.levels | std::views::values);
  if (most < kBeyondNoise * loop.levels.rbegin()->second) return "";
  const double largest = std::ranges::max(series.points, {}, &ProfilePoint::size).size;
  const std::string as_on = fmt::format("ranks / max({} / {:.4g}, 1)^{:.4g}", series.size, largest,
                                        series.flat ? 2 : loop.size_power);
  return fmt::format("max({} / {}, 1)", through(loop.levels, as_on), through(loop.levels));
}

void define_computing(const ProfileSeries& series, const WorkGrowth& loop, Workload& workload) {
  const auto start = series.observe([](const ProfilePoint& at) {
    return only_if(at.tells_times, (1 - at.loop_part) * at.summary.compute / at.slowdown);
  });
  std::string start_up = "0";
  if (std::ranges::any_of(start, [](auto& one) { return one.value > 0; })) {
    const bool is_fixed = std::abs(slope_in_size(start)) < kLeastPart;
    const double power =
        is_fixed ? 0 : start_up_power(start, loop.growth.size_power, 1 - series.last().loop_part);
    start_up = work_with_power(start, power).expression(series.size);
  }
  workload.let.emplace_back("start_up", start_up);
  workload.let.emplace_back("in_loop", loop.expression(series.size) +
                                           times(out_of_cache(series, loop.growth)) +
                                           times(series.longer));
  workload.let.emplace_back("compute", "start_up + in_loop");
}

/// Parts of the CPU's computing run beside some traffic, and beside the GPU.
void add_computing(const ProfileSeries& series, const TrafficSteps& traffic, Workload& workload) {
  const RunSummary& summary = series.last().summary;
  const auto part = [&](const std::string& name, double share) {
    Step step = stated_step(name, "compute" + times(fmt::format("{:.4g}", share)));
    if (workload.defines("working_set")) {
      std::get<steps::Compute>(step.action).working_set = "working_set";
    }
    return step;
  };
  const auto together = [](const Steps& one, const Steps& other) {
    return Step{steps::Overlap{{one, other}}};
  };
  const double with_traffic =
      traffic.beside_cpu.empty()
          ? 0
          : std::min(summary.overlapped / (summary.compute + summary.on_gpu), 1.0);
  // The GPU was busy for longer than the CPU waited for it.
  const double unwaited = summary.gpu.lone_seconds * summary.gpu.sharers - summary.on_gpu;
  const double with_gpu = unwaited > 0 ? std::min(unwaited / summary.compute, 1 - with_traffic) : 0;
  Steps& all = workload.steps;
  all.push_back(part("computing", 1 - with_traffic - with_gpu));
  Steps beside_traffic{part("computing beside transfers", with_traffic)};
  if (!summary.gpu.name.empty()) {
    const Steps on_gpu = gpu_steps(series, traffic.beside_gpu, workload);
    (with_traffic > 0.5 ? beside_traffic : all)
        .push_back(together({part("computing beside the GPU", with_gpu)}, on_gpu));
  }
  if (!traffic.beside_cpu.empty()) all.push_back(together(beside_traffic, traffic.beside_cpu));
}

}  // namespace

Step stated_step(const std::string& name, const std::string& seconds, steps::CountsAs counts_as) {
  return {steps::Compute{.kernel = name, .seconds = seconds, .counts_as = counts_as}};
}

void define_laws(const ProfileSeries& series, Workload& workload) {
  std::string needing;
  for_each_expression(workload.steps, [&](const Expression& used) { needing += " " + used.text; });
  for (const auto& definition : workload.let) needing += " " + definition.second.text;
  std::string used = needing;
  const auto all = law_definitions();
  for (const auto& [name, text] : all) {
    if (needing.find(name) != std::string::npos) used += text;
  }
  for (const auto& [name, text] : all) {
    if (used.find(name) != std::string::npos) workload.let.emplace_back(name, text);
  }
  workload.let.emplace_back("beyond", fmt::format("max(ranks / {}, 1)", series.last().ranks));
}

InferredSteps steps_of_like_ranks(const ProfileSeries& series) {
  const WorkGrowth loop = series.fit_loop();
  const TrafficSteps traffic = traffic_steps(series, is_weak_scaling(series, loop));
  InferredSteps found{.irregular = traffic.irregular,
                      .irregular_part = traffic.irregular_part,
                      .size_doubt = loop.size_doubt};
  Workload& workload = found.workload;
  const FootprintLaws footprint = fit_footprint(series);
  workload.memory = footprint.host;
  workload.gpu_memory = footprint.gpu;
  if (!footprint.working_set.empty())
    workload.let.emplace_back("working_set", footprint.working_set);
  define_computing(series, loop, workload);
  add_computing(series, traffic, workload);
  workload.steps.insert(workload.steps.end(), traffic.exposed.begin(), traffic.exposed.end());
  define_laws(series, workload);
  return found;
}

}  // namespace hlogn
