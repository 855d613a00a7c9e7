#include "place/slots.hpp"

#include <fmt/format.h>

#include <hlogn/machine.hpp>

#include "graph/wiring.hpp"

namespace hlogn::dataflow {

bool can_run(const Node& node, const std::vector<Rank>& ranks, Slot slot) {
  if (slot.rank < 0 || slot.rank >= std::ssize(ranks)) return false;
  return slot.on_gpu ? node.on_gpu && ranks[slot.rank].gpu >= 0 : node.runs != Runs::OnGpu;
}

std::vector<Slot> slots_for(const Node& node, const std::vector<Rank>& ranks) {
  std::vector<Slot> slots;
  for (const bool on_gpu : {true, false}) {
    for (int rank = 0; rank < std::ssize(ranks); ++rank) {
      if (can_run(node, ranks, {rank, on_gpu})) slots.push_back({rank, on_gpu});
    }
  }
  if (!slots.empty()) return slots;
  const std::string only = fmt::format("the node {} runs only on a GPU", in_quotes(node.name));
  if (std::ranges::max(ranks, {}, &Rank::gpu).gpu < 0) {
    throw GraphError(node.place, only + ", and the cluster has none",
                     "run where there is one, or let it run on either");
  }
  throw GraphError(node.place, only + ", and nvcc did not compile it",
                   "enable CUDA in the project, or let it run on either");
}

void require_runnable(const Graph& graph, const std::vector<Rank>& ranks,
                      const Placement& placement) {
  std::size_t task = 0;
  for (const Node& node : graph.nodes) {
    for (int replica = 0; replica < node.replicas; ++replica, ++task) {
      if (task >= placement.size() || can_run(node, ranks, placement[task])) continue;
      throw InputError(
          fmt::format("{} cannot run on the {} of rank {}", in_quotes(task_name(node, replica)),
                      placement[task].on_gpu ? "GPU" : "CPU", placement[task].rank),
          "take one of the Placer's choices");
    }
  }
  if (task != placement.size()) {
    throw InputError(fmt::format("the placement has {} slots for {} tasks", placement.size(), task),
                     "give one for each replica of each node");
  }
}

std::vector<Rank> ranks_on(const Machine& machine, int nodes, int ranks_per_node) {
  constexpr int kMostRanks = 1 << 16;
  if (nodes < 1 || ranks_per_node < 1 || nodes > kMostRanks / ranks_per_node) {
    throw InputError(fmt::format("cannot place on {} x {} ranks", nodes, ranks_per_node),
                     fmt::format("give 1 to {} in all", kMostRanks));
  }
  std::vector<Rank> ranks;
  int first_gpu = 0;
  for (int host = 0; host < nodes;) {
    for (const NodeGroup& group : machine.groups) {
      for (std::int64_t k = 0; k < group.count && host < nodes; ++k, ++host) {
        for (int local = 0; local < ranks_per_node; ++local) {
          ranks.push_back({host, group.gpus > 0 ? first_gpu + local % group.gpus : -1,
                           std::max(group.cores / ranks_per_node, 1)});
        }
        if ((k + 1) % group.nodes_per_gpu == 0 || k + 1 == group.count) first_gpu += group.gpus;
      }
    }
  }
  return ranks;
}

}  // namespace hlogn::dataflow
