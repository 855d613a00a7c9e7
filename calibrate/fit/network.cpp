#include "fit/network.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace hlogn {
namespace {

/// For each level from the leaves up, the most nodes below one switch, until one has them all.
std::vector<std::int64_t> level_sizes(const std::vector<Switch>& switches) {
  std::map<std::string_view, std::set<std::string_view>> below;
  std::set<std::string_view> all;
  for (const Switch& one : switches) all.insert(one.nodes.begin(), one.nodes.end());
  std::vector<std::int64_t> sizes;
  for (int level = 0; level < kMaxNetworkLevels; ++level) {
    decltype(below) found;
    std::int64_t most = 0;
    for (const Switch& one : switches) {
      const auto is_known = [&](const std::string& child) { return below.contains(child); };
      if (below.contains(one.name) || !std::ranges::all_of(one.children, is_known)) continue;
      auto& nodes = found[one.name] = {one.nodes.begin(), one.nodes.end()};
      for (const std::string& child : one.children) {
        nodes.insert(below[child].begin(), below[child].end());
      }
      most = std::max(most, std::ssize(nodes));
    }
    if (most == 0 || most == std::ssize(all)) break;
    if (sizes.empty() || most > sizes.back()) sizes.push_back(most);
    below.merge(found);
  }
  return sizes;
}

}  // namespace

Network network_of(const Cluster& cluster, const std::vector<Switch>& switches,
                   std::vector<std::string>& notes) {
  Network network = cluster.network;
  if (!network.sizes.empty()) return network;
  if (switches.empty() && network.topology == Network::Topology::FatTree) {
    throw InputError({cluster.file}, "the fat tree's \"nodes_per_switch\" is missing",
                     R"(give it, or list Slurm's topology.conf under "measurements")");
  }
  network.sizes = level_sizes(switches);
  if (network.sizes.empty()) return {};
  if (network.tapers.empty()) {
    notes.emplace_back(
        R"(topology.conf does not tell the taper, so none is assumed; give it as "network": )"
        R"({"topology": "fat_tree", "taper": 2}.)");
  }
  network.topology = Network::Topology::FatTree;
  network.tapers.resize(network.sizes.size(), 1);
  return network;
}

}  // namespace hlogn
