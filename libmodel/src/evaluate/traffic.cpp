#include "evaluate/traffic.hpp"

#include <algorithm>
#include <numeric>

namespace hlogn {
namespace {

/// Where a node's ranks are no power of two, nodes differ in how they straddle a pattern.
constexpr int kLeadingNodes = 4;
/// More peers than this are counted, not visited.
constexpr std::int64_t kMostPeersVisited = 3;

struct FlowSplit {
  double inter = 0;
  double intra = 0;
};

/// The other members of the rank's communicator that lie on its node.
std::int64_t local_members(Communicators communicators, const Node& node, std::int64_t rank) {
  const auto [size, stride] = communicators;
  const std::int64_t member = rank / stride % size;
  if (node.step == 1) {
    return std::min(size - 1 - member, (node.end - 1 - rank) / stride) +
           std::min(member, (rank - node.first) / stride);
  }
  const std::int64_t apart = std::lcm(stride, node.step) / stride;
  return (size - 1 - member) / apart + member / apart;
}

FlowSplit count_peers(const Placement& placement, Communicators communicators, const Round& round,
                      const Node& node, std::int64_t rank, bool sending, NodeTraffic& traffic) {
  const auto [size, stride] = communicators;
  const std::int64_t member = rank / stride % size;
  const std::int64_t count = sending ? round.sends(member) : round.receives(member);
  if (count > kMostPeersVisited) {
    // Only Root and All come here, and their peers are all the other members of the team.
    const Communicators team{round.members, stride * round.stride};
    const std::int64_t local = local_members(team, node, rank);
    const std::int64_t lowest = rank - rank / team.stride % team.size * team.stride;
    const std::size_t to = placement.slice_of(lowest + (team.size - 1) * team.stride);
    for (std::size_t s = placement.slice_of(lowest); s <= to; ++s) {
      traffic.peer_slices |= std::uint64_t{1} << s;
    }
    return {static_cast<double>(count - local), static_cast<double>(local)};
  }
  FlowSplit split;
  for (std::int64_t k = 0; k < count; ++k) {
    const std::int64_t other = sending ? round.target(member, k) : round.source(member, k);
    const std::int64_t peer = rank + (other - member) * stride;
    if (node.holds(peer)) {
      ++split.intra;
    } else {
      ++split.inter;
      traffic.peer_slices |= std::uint64_t{1} << placement.slice_of(peer);
    }
  }
  return split;
}

void tally(Flows& flows, double sent, double received) {
  flows.sent += sent;
  flows.received += received;
  flows.most = std::max({flows.most, sent, received});
  flows.both_ways = flows.both_ways || (sent > 0 && received > 0);
}

}  // namespace

std::vector<NodeTraffic> busiest_traffic(const Placement& placement, Communicators communicators,
                                         const Round& round) {
  std::vector<std::int64_t> visited;
  std::vector<NodeTraffic> distinct;
  const auto visit = [&](std::int64_t some_rank) {
    const Node node = placement.node_of(some_rank);
    if (std::ranges::find(visited, node.first) != visited.end()) return;
    visited.push_back(node.first);
    NodeTraffic traffic{.slice = node.slice};
    for (std::int64_t rank = node.first; rank < node.end; rank += node.step) {
      const FlowSplit out = count_peers(placement, communicators, round, node, rank, true, traffic);
      const FlowSplit in = count_peers(placement, communicators, round, node, rank, false, traffic);
      tally(traffic.inter, out.inter, in.inter);
      tally(traffic.intra, out.intra, in.intra);
    }
    if (std::ranges::find(distinct, traffic) == distinct.end()) distinct.push_back(traffic);
  };
  for (const Slice& slice : placement.slices()) {
    const auto visit_offset = [&](std::int64_t offset) {
      visit(slice.first_rank + std::min(offset, slice.ranks - 1));
    };
    const std::int64_t next_node = placement.is_cyclic() ? 1 : slice.ranks_per_node;
    const std::int64_t apart = communicators.stride * round.stride;
    for (int n = 0; n < kLeadingNodes * round.fanout; ++n) visit_offset(n * next_node);
    // Inside a grid rather than on its edge; the first rank's peer; and the far end.
    visit_offset(apart);
    visit_offset(apart * (round.distance % communicators.size));
    // A level of a tree: the first node that lies wholly within it, and within its children.
    for (int n = 0; n < 2 && round.first > 0; ++n) {
      visit_offset(apart * round.first + n * next_node);
      visit_offset(apart * (round.first + round.distance) + n * next_node);
    }
    visit_offset(slice.ranks - 1);
  }
  return distinct;
}

}  // namespace hlogn
