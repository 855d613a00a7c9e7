#include "analyse/advice.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <hlogn/deviations.hpp>
#include <hlogn/units.hpp>
#include <hlogn/what_if.hpp>

namespace hlogn {
namespace {

/// The seconds of uncertainty that each log would remove.
using Worth = std::map<std::string, double>;

std::string log_of_stage(std::string_view stage) {
  if (stage == "network") return "osu_latency and osu_bw between two nodes";
  if (stage == "shm") return "osu_latency and osu_bw within a node";
  if (stage == "nccl.inter") return "nccl-tests on two nodes or more";
  if (stage.starts_with("gpu")) return "osu_latency and osu_bw with GPU buffers (D D)";
  return stage == "p2p" ? "nvbandwidth or p2pBandwidthLatencyTest" : "nvbandwidth or bandwidthTest";
}

void weigh_parameters(const Machine& machine, const Job& job, const Offer::Share& schedule,
                      Worth& worth) {
  const Prediction& run = schedule.run;
  const NodeGroup& group = machine.groups.front();
  const Layout layout{
      run.nodes, run.plan.size() == 1 ? std::optional(run.plan[0].ranks_per_node) : std::nullopt};
  const auto question = [&](const Machine& m) {
    return Predictor(m, job.workload, run.settings).predict(layout);
  };
  for (const auto& [name, share] : sensitivities(machine, question)) {
    const std::string part = name.substr(0, name.rfind('.'));
    const double seconds = share * schedule.seconds;
    if (name == "cpu.bandwidth" && run.assumed.contains("CPU memory bandwidth")) {
      worth["STREAM on one node"] += seconds * group.cpu.bandwidth.at(1).relative();
    } else if (name == "gpu.bandwidth" && run.assumed.contains("GPU memory bandwidth")) {
      worth["BabelStream on one GPU"] += seconds * group.gpu.bandwidth.at(1).relative();
    } else if (run.assumed.contains(part) && group.stages.contains(part)) {
      const Range& range = group.stages.at(part).time.ranges.back();
      worth[log_of_stage(part)] +=
          seconds * (name.back() == 'G' ? range.per_byte : range.base).relative();
    }
  }
}

void weigh_program(const Machine& machine, const Job& job, const Offer::Share& schedule,
                   Worth& worth) {
  const Prediction& run = schedule.run;
  const auto at_roofline = [](const std::string& what) { return what.ends_with("roofline"); };
  const double waves = schedule.seconds / run.seconds;
  if (std::ranges::any_of(run.assumed, at_roofline)) {
    worth["a timed run of " + job.workload.name + " on one node"] +=
        deviation::kFlopBound * waves * run.breakdown.compute;
  }
  for (const auto& entry : run.algorithms) {
    const auto reaches = [&](const CollectiveFit& fit) {
      return fit.collective == entry.first && fit.sizes.back().points.back().nodes >= run.nodes;
    };
    if (std::ranges::any_of(machine.groups.front().collectives, reaches)) continue;
    worth[fmt::format("{} on {} nodes, from OSU or nccl-tests", entry.first, run.nodes)] +=
        deviation::kUnmeasuredCollective * waves * run.breakdown.communication /
        run.algorithms.size();
  }
}

}  // namespace

std::string log_to_ask_for(const Machine& machine, std::span<const Job> jobs, const Offer& offer) {
  // Each job that is weighed takes some tens of predictions.
  constexpr std::size_t kMostWeighed = 8;
  // An hour of a dear node counts for more.
  const auto weight = [&](std::size_t group) {
    const NodeGroup& nodes = machine.groups[group];
    return std::max(nodes.price, nodes.price_per_hour) + 1e-9;
  };
  double whole = 0;
  for (const Offer::Partition& it : offer.partitions) whole += it.nodes * weight(it.group);
  std::multimap<double, std::size_t, std::greater<>> longest;
  for (std::size_t j = 0; j < jobs.size(); ++j) {
    const Offer::Share& main = offer.jobs[j].front();
    longest.emplace(main.node_hours() * kSecondsPerHour * weight(main.group) / whole, j);
  }
  Worth worth;
  std::size_t weighed = 0;
  for (const auto& entry : longest) {
    const Job& job = jobs[entry.second];
    Offer::Share share = offer.jobs[entry.second].front();
    const NodeGroup& group = machine.groups[share.group];
    share.seconds = entry.first;
    if (job.recorded || job.workload.fit) {
      const bool known = !job.recorded || job.recorded->benchmarked;
      const std::string& name = job.recorded ? job.recorded->application : job.workload.name;
      worth[fmt::format("a timed run of {} on {}", name,
                        known ? "its nodes" : "both its nodes and today's")] +=
          share.seconds * std::log(share.run.high / share.run.low) / (2 * kZ90);
    } else if (weighed++ < kMostWeighed) {
      const Machine alone = partition_of(machine, group.name);
      weigh_parameters(alone, job, share, worth);
      weigh_program(alone, job, share, worth);
    }
  }
  // Below a hundredth of the time, only the job itself can tell more.
  worth[fmt::format("a timed run of the jobs on {} node(s)", offer.jobs[0][0].run.nodes)] =
      0.01 * offer.seconds;
  return std::ranges::max_element(worth, {}, [](auto& entry) { return entry.second; })->first;
}

}  // namespace hlogn
