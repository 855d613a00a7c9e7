#include "evaluate/communication.hpp"

#include <algorithm>

#include "evaluate/crossing.hpp"
#include "evaluate/paths.hpp"

namespace hlogn {
namespace {

/// Assumed: the relative error of a switch's latency.
constexpr double kHopSigma = 0.35;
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
    if (round.pattern == Round::Pattern::Chain) return along_chain(round);
    Cost cost;
    if (round.distance_step == 0) {
      const Cost first = once(round);
      cost.add(first, std::min<std::int64_t>(round.repeats, 1));
      if (round.repeats > 1) cost.add(further_step(round, first), round.repeats - 1);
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
  /// How many of a round's members in a row lie on the job's first node.
  [[nodiscard]] std::int64_t members_on_a_node(const Round& round) const {
    if (placement_.is_cyclic()) return 1;
    const std::int64_t apart = transport_.communicators.stride * round.stride;
    return std::max<std::int64_t>(placement_.slices().front().ranks_per_node / apart, 1);
  }

  /// One message at a time. In a long chain, all steps within a node cost the same, and all
  /// between.
  Cost along_chain(Round round) {
    round.reversed = false;
    Cost cost;
    const auto add_steps = [&](std::int64_t position, double times) {
      round.distance = position;
      if (times > 0) cost.add(once(round), times);
    };
    if (round.repeats <= kExactRepeats) {
      for (std::int64_t i = 1; i <= round.repeats; ++i) add_steps(i, 1);
      return cost;
    }
    const std::int64_t each = members_on_a_node(round);
    const std::int64_t between = round.repeats / each;
    add_steps(1, round.repeats - between);
    add_steps(each, between);
    return cost;
  }

  /// A ring's ranks wait only for their neighbours, so a block passes a slow link just once a
  /// node. The ring turns at the mean of its links' times, unless that link cannot keep up.
  Cost further_step(const Round& round, const Cost& first) {
    const std::int64_t each = members_on_a_node(round);
    if (round.pattern != Round::Pattern::Shift || round.distance >= each || round.members <= each) {
      return first;
    }
    Round within = round;
    within.members = within.team = each;
    const double crossing = 1.0 * round.distance / each;
    Cost mean;
    mean.add(first, crossing);
    mean.add(once(within), 1 - crossing);
    const double period = once(round, 2).total() - first.total();
    Cost paced;
    paced.add(first, std::min(std::max(period, first.busy) / first.total(), 1.0));
    return std::max(mean, paced);
  }

  /// With each message sent `times` over.
  Cost once(const Round& round, double times = 1) {
    const Crossing crossing = crossing_of(placement_, transport_.communicators, round);
    const double count = transport_.count * times;
    Cost slowest;
    for (const NodeTraffic& traffic :
         busiest_traffic(placement_, transport_.communicators, round)) {
      const Cost inter = between_nodes(traffic, crossing, round.bytes, count);
      const Cost intra = within_node(traffic, round.bytes, count);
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
  Cost between_nodes(const NodeTraffic& traffic, Crossing crossing, double bytes, double count) {
    const Flows& flows = traffic.inter;
    if (flows.most == 0) return {};
    Load load{bytes, flows.most * count,
              std::max({flows.sent, flows.received, crossing.messages}) / flows.most,
              flows.both_ways};
    Cost cost = across(traffic.slice, inter_, load);
    load.flows = 1;
    load.count = count;
    for (std::size_t s = 0; s < placement_.slices().size(); ++s) {
      if (s != traffic.slice && (traffic.peer_slices >> s & 1) != 0) {
        cost = std::max(cost, across(s, inter_, load));
      }
    }
    if (crossing.extra_hops > 0) {
      const auto& [latency, origin] = placement_.network().hop_latency;
      note_origin(origin, "the switches' latency", prediction_);
      cost.add(&Breakdown::communication, Source::Network,
               Estimate{1, kHopSigma} * (crossing.extra_hops * latency));
    }
    return cost;
  }

  Cost within_node(const NodeTraffic& traffic, double bytes, double count) {
    const Flows& flows = traffic.intra;
    if (flows.most == 0) return {};
    // Both directions of a pair start in this node, and `both_ways` already counts the second.
    const double pairs = flows.sent / flows.most / (flows.both_ways ? 2 : 1);
    return across(traffic.slice, intra_,
                  {bytes, flows.most * count, std::max(pairs, 1.0), flows.both_ways});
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
    const double vectors = round.pattern == Round::Pattern::Root ? round.members - 1 : round.fanout;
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

}  // namespace hlogn
