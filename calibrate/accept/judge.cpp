#include "accept/judge.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "fit/priors.hpp"

namespace hlogn {
namespace {

// The least part of its peak that a sound part reaches, all assumed. A link at half its width or
// of an older generation stays below its mark.
constexpr double kLeastOfCpuFlops = 0.4;
constexpr double kLeastOfCpuBandwidth = 0.4;
constexpr double kLeastOfGpuPeaks = 0.6;
constexpr double kLeastOfLink = 0.6;
/// Assumed: latency differs with the switches on the way, but not by this factor.
constexpr double kLatencyFactor = 2;

struct Mark {
  std::string against;
  double expected = 0;
  /// The worst that passes.
  double limit = 0;
};

bool falls_short(const Reading& reading, const Mark& mark) {
  const double value = reading.value.value;
  return unit_of_check(reading.check) == "s" ? value > mark.limit : value < mark.limit;
}

Mark mark_near(std::string against, double expected, std::string_view check, double tolerance) {
  const std::string_view unit = unit_of_check(check);
  const double factor = unit == "s" ? kLatencyFactor : unit.empty() ? 1 : 1 - tolerance;
  return {std::move(against), expected, expected * factor};
}

std::vector<Mark> promised(const Cluster& cluster, const NodeSpec& node, const std::string& check,
                           double tolerance) {
  std::vector<Mark> marks;
  const auto peak = [&](const std::optional<Figure>& figure, double least, int count = 1) {
    if (!figure) return;
    marks.push_back({"the spec sheet", figure->value * count, figure->value * count * least});
  };
  const auto sustained = [&](const std::optional<Figure>& figure) {
    if (!figure || figure->origin.provenance == Provenance::Assumed) return;
    marks.push_back(mark_near("the published figure", figure->value, check, tolerance));
  };
  if (check == "cpu_flops") {
    peak(node.cpu.peak_flops, kLeastOfCpuFlops, node.sockets);
  } else if (check == "memory_bandwidth") {
    peak(node.cpu.memory_bandwidth, kLeastOfCpuBandwidth, node.sockets);
  } else if (check == "gpu_flops") {
    peak(node.gpu.peak_flops, kLeastOfGpuPeaks);
  } else if (check == "gpu_bandwidth") {
    peak(node.gpu.memory_bandwidth, kLeastOfGpuPeaks);
  } else if (check == "h2d" || check == "d2h") {
    peak(node.gpu.link_bandwidth, kLeastOfLink);
    sustained(given_figures(cluster, node, check).bandwidth);
  } else if (check == "link_bandwidth") {
    peak(node.nic_bandwidth, kLeastOfLink);
    sustained(given_figures(cluster, node, "network").bandwidth);
  } else if (check == "link_latency") {
    sustained(given_figures(cluster, node, "network").latency);
  } else if (check == "gpus" && node.gpus) {
    marks.push_back({"the spec sheet", 1.0 * *node.gpus, 1.0 * *node.gpus});
  } else if (check == "cores" && node.cores) {
    // The file may count hardware threads.
    marks.push_back({"the spec sheet", 1.0 * *node.cores, *node.cores / 2.0});
  }
  return marks;
}

}  // namespace

std::vector<Finding> judge(const std::vector<Reading>& readings, const Cluster& cluster,
                           double tolerance) {
  std::map<std::string_view, int> nodes;
  for (const Reading& reading : readings) nodes[reading.group] += reading.check == "cores" ? 1 : 0;
  // A GPU's place in the node bears on its link, so it is set against those in the same place.
  const auto kind_of = [&](const Reading& reading) {
    return std::tuple(reading.group, reading.check, nodes[reading.group] > 1 ? reading.device : -1);
  };
  std::map<std::tuple<std::string, std::string, int>, std::vector<double>> kinds;
  for (const Reading& reading : readings) kinds[kind_of(reading)].push_back(reading.value.value);
  for (auto& kind : kinds) std::ranges::sort(kind.second);

  std::vector<Finding> findings;
  for (const Reading& reading : readings) {
    // The better quartile holds even when half of the nodes are slow.
    const std::vector<double>& peers = kinds[kind_of(reading)];
    const std::size_t quarter = std::ceil((peers.size() - 1) / 4.0 - 0.5);
    const double usual =
        peers[unit_of_check(reading.check) == "s" ? quarter : peers.size() - 1 - quarter];
    const NodeSpec& node = *std::ranges::find(cluster.nodes, reading.group, &NodeSpec::name);
    std::vector<Mark> marks = promised(cluster, node, reading.check, tolerance);
    marks.insert(marks.begin(), mark_near("its peers", usual, reading.check, tolerance));
    const auto missed =
        std::ranges::find_if(marks, [&](auto& mark) { return falls_short(reading, mark); });
    if (missed != marks.end()) findings.push_back({reading, "", missed->against, missed->expected});
  }
  return findings;
}

}  // namespace hlogn
