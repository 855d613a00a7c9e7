#include "read/rating_layout.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include <hlogn/machine.hpp>

namespace hlogn {
namespace {

/// Of the counts that share the ranks evenly and can hold the matrix and reach the rate: all nodes
/// if their ranks then share the cores evenly, or else the fewest. They must be more than half
/// used, as in any run for a rating.
int nodes_filled_by_matrix(const Measurement& row, const NodeSpec& node) {
  // Assumed: a peak is that of the base clock, which boosting may exceed by this much.
  constexpr double kMostOverPeak = 1.35;
  const auto order = row.settings.find("n");
  if (!node.memory || order == row.settings.end()) return 0;
  double least = 8 * std::pow(parse_number(order->second).value_or(0), 2) / node.memory->value;
  if (const auto& peak = node.cpu.peak_flops) {
    least = std::max(least, row.work / row.seconds / (kMostOverPeak * peak->value * node.sockets));
  }
  const auto fills = [&](std::int64_t nodes) { return nodes >= least && nodes < 2 * least; };
  const int cores = node.cores.value_or(node.physical_cores.value_or(0));
  if (row.ranks % node.count == 0 && fills(node.count) && cores % (row.ranks / node.count) == 0) {
    return static_cast<int>(node.count);
  }
  for (int each = std::min(row.ranks, node.cores.value_or(kMaxCores)); each > 0; --each) {
    if (row.ranks % each == 0 && fills(row.ranks / each)) return row.ranks / each;
  }
  return 0;
}

std::pair<int, const char*> likely_nodes(const Measurement& row, const NodeSpec& node) {
  const int gpus = node.gpus.value_or(0);
  if (gpus > 0) return {row.ranks % gpus == 0 ? row.ranks / gpus : 0, "each GPU had a rank"};
  if (row.benchmark == "hpl") return {nodes_filled_by_matrix(row, node), "its matrix fills them"};
  const std::int64_t threads = std::int64_t{row.ranks} * row.threads;
  std::set<int> counts;
  for (const int cores : {node.physical_cores.value_or(0), node.cores.value_or(0)}) {
    if (cores > 0 && threads % cores == 0 &&
        threads / cores <= std::min<std::int64_t>(row.ranks, node.count)) {
      counts.insert(static_cast<int>(threads / cores));
    }
  }
  // With hardware threads, there may be two.
  return {counts.size() == 1 ? *counts.begin() : 0, "its threads fill them"};
}

}  // namespace

const NodeSpec* group_of_run(const Measurement& row, const Cluster& cluster) {
  std::vector<const NodeSpec*> fitting;
  for (const NodeSpec& node : cluster.nodes) {
    if (node.name == row.group || cluster.nodes.size() == 1) return &node;
    if (row.group.empty() && (node.gpus > 0) == (row.memory != "host")) fitting.push_back(&node);
  }
  return fitting.size() == 1 ? fitting.front() : nullptr;
}

void place_rating(Measurement& row, const LogFile& log, const Cluster& cluster,
                  std::vector<std::string>& notes) {
  const NodeSpec* node = group_of_run(row, cluster);
  const Place place = log.place.file.empty() ? Place{log.file.string()} : log.place;
  if (node == nullptr) {
    row.nodes = 0;
    return;
  }
  if (cluster.nodes.size() > 1) row.group = node->name;
  if (row.nodes == 0) row.nodes = log.nodes.value_or(node->count == 1 || row.ranks == 1 ? 1 : 0);
  if (row.nodes == 0 && log.ranks_per_node) row.nodes = (row.ranks - 1) / *log.ranks_per_node + 1;
  if (row.nodes == 0 && row.ranks > 0) {
    const auto [nodes, why] = likely_nodes(row, *node);
    if (nodes == 0 || nodes > node->count) return;
    row.nodes = nodes;
    const std::string note = fmt::format(
        R"({}: its run is taken to be on {} node(s), as if {}; if not, list it with "nodes".)",
        log.file.string(), nodes, why);
    if (std::ranges::count(notes, note) == 0) notes.push_back(note);
  }
  if (row.nodes == 0 || row.ranks == 0) return;
  row.nodes = std::min(row.nodes, row.ranks);
  row.ranks_per_node = (row.ranks - 1) / row.nodes + 1;
  if (row.ranks_per_node > kMaxCores || row.ranks_per_node > 2 * node->cores.value_or(kMaxCores)) {
    throw InputError(place,
                     fmt::format("{} holds a run on {} ranks, which {} node(s) cannot hold",
                                 log.file.string(), row.ranks, row.nodes),
                     R"(correct "nodes")");
  }
}

}  // namespace hlogn
