#include "evaluate/communication.hpp"

#include <algorithm>
#include <optional>

#include "evaluate/paths.hpp"

namespace hlogn {
namespace {

/// Assumed: the relative error of a library's collective that was never measured.
constexpr double kCollectiveSigma = 0.35;
/// A round whose distance grows is costed one by one up to this many repeats.
constexpr std::int64_t kExactRepeats = 32;

class RoundCoster {
 public:
  RoundCoster(const Placement& placement, const Transport& transport, Prediction& prediction)
      : placement_(placement),
        transport_(transport),
        prediction_(prediction),
        inter_(std::string(transport.memory) + ".inter"),
        intra_(std::string(transport.memory) + ".intra") {}

  Cost all_repeats(const Round& round) {
    Cost cost;
    if (round.distance_step == 0) {
      cost.add(once(round), round.repeats);
      return cost;
    }
    // The cost changes with distance only near the two ends, where some peers share a node.
    // So sample it densely there and ever more thinly between, and sum by trapezoids.
    const auto at = [&](std::int64_t repeat) {
      Round moved = round;
      moved.distance += repeat * round.distance_step;
      return once(moved);
    };
    const std::int64_t last = round.repeats - 1;
    Cost previous = at(0);
    cost.add(previous);
    for (std::int64_t i = 0; i < last;) {
      const std::int64_t step =
          round.repeats <= kExactRepeats ? 1 : std::max<std::int64_t>(std::min(i, last - i) / 2, 1);
      i += step;
      const Cost next = at(i);
      cost.add(previous, (step - 1) / 2.0);
      cost.add(next, (step + 1) / 2.0);
      previous = next;
    }
    return cost;
  }

 private:
  Cost once(const Round& round) {
    Cost slowest;
    for (const NodeTraffic& traffic :
         busiest_traffic(placement_, transport_.communicators, round)) {
      const Cost inter = between_nodes(traffic, round.bytes);
      const Cost intra = within_node(traffic, round.bytes);
      // The two proceed together, unless they keep the rank's thread busy for longer.
      Cost cost = std::max(inter, intra);
      cost.busy = inter.busy + intra.busy;
      cost.parts.communication += std::max(cost.busy - cost.total(), 0.0);
      if (round.reduces) add_arithmetic(traffic, round, cost);
      slowest = std::max(slowest, cost);
    }
    return slowest;
  }

  /// A link is as slow as the slower of its ends. The far end's crowding is counted at that node.
  Cost between_nodes(const NodeTraffic& traffic, double bytes) {
    const Flows& flows = traffic.inter;
    if (flows.most == 0) return {};
    Load load{bytes, flows.most * transport_.count,
              std::max(flows.sent, flows.received) / flows.most, flows.both_ways};
    Cost cost = across(traffic.slice, inter_, load);
    load.flows = 1;
    load.count = transport_.count;
    for (std::size_t s = 0; s < placement_.slices().size(); ++s) {
      if (s != traffic.slice && (traffic.peer_slices >> s & 1) != 0) {
        cost = std::max(cost, across(s, inter_, load));
      }
    }
    return cost;
  }

  Cost within_node(const NodeTraffic& traffic, double bytes) {
    const Flows& flows = traffic.intra;
    if (flows.most == 0) return {};
    // Both directions of a pair start in this node, and `both_ways` already counts the second.
    const double pairs = flows.sent / flows.most / (flows.both_ways ? 2 : 1);
    return across(traffic.slice, intra_,
                  {bytes, flows.most * transport_.count, std::max(pairs, 1.0), flows.both_ways});
  }

  Cost across(std::size_t slice, const std::string& path, const Load& load) {
    return path_cost(placement_.slices()[slice], path, load, transport_.chunk_bytes, prediction_);
  }

  /// Reads two vectors and writes one, on one thread of each rank.
  void add_arithmetic(const NodeTraffic& traffic, const Round& round, Cost& cost) {
    const Slice& slice = placement_.slices()[traffic.slice];
    const bool on_gpu = transport_.memory != "host";
    const int sharers = on_gpu ? slice.ranks_per_gpu : slice.ranks_per_host;
    const Estimate rate = (on_gpu ? slice.group->gpu : slice.group->cpu)
                              .bandwidth.at(sharers, std::max(2 * round.bytes, 1.0));
    const double vectors = round.pattern == Round::Pattern::Root ? round.members - 1 : 1;
    const double seconds = 3 * round.bytes * vectors * sharers / rate.value;
    cost.add(&Breakdown::communication, on_gpu ? Source::Gpu : Source::Cpu,
             {seconds, seconds * rate.relative()});
    cost.busy += seconds;
  }

  const Placement& placement_;
  const Transport& transport_;
  Prediction& prediction_;
  std::string inter_;
  std::string intra_;
};

}  // namespace

Cost rounds_cost(const Placement& placement, const Transport& transport,
                 std::span<const Round> rounds, Prediction& prediction) {
  RoundCoster coster(placement, transport, prediction);
  Cost cost;
  for (const Round& round : rounds) cost.add(coster.all_repeats(round));
  return cost;
}

Cost collective_cost(const Machine& machine, const Placement& placement, const Transport& transport,
                     const std::string& collective, std::string_view algorithm, double bytes,
                     Prediction& prediction) {
  const std::int64_t members = transport.communicators.size;
  std::vector<std::string> candidates = algorithms_of(collective);
  if (!algorithm.empty() || candidates.empty()) candidates = {std::string(algorithm)};
  std::optional<Cost> fastest;
  std::string chosen;
  for (const std::string& name : candidates) {
    const Cost cost = rounds_cost(placement, transport,
                                  collective_rounds(collective, name, members, bytes), prediction);
    // Algorithms that tie keep the first one's name, whatever the rounding.
    if (!fastest || cost.total() < fastest->total() * (1 - 1e-9)) {
      fastest = cost;
      chosen = name;
    }
  }
  if (members > 1) prediction.algorithms[collective].insert(chosen);
  double sigma = kExchangeSigma;
  if (algorithm.empty()) {
    const auto measured = machine.collective_spread.find(collective);
    sigma = measured == machine.collective_spread.end() ? kCollectiveSigma
                                                        : std::max(measured->second, sigma);
  }
  fastest->widen(Source::Structure, sigma * fastest->total());
  return *fastest;
}

}  // namespace hlogn
