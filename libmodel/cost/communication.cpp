#include "cost/communication.hpp"

#include <algorithm>

#include <hlogn/deviations.hpp>

namespace hlogn {
namespace {

/// A round whose distance grows is costed one by one up to this many repeats.
constexpr std::int64_t kExactRepeats = 32;

/// The slower one, with the longer hold of each resource.
void keep_slower(Demand& slowest, const Demand& other) {
  if (slowest < other) static_cast<Cost&>(slowest) = other;
  slowest.holds.at_least(other.holds);
}

}  // namespace

Demand combine_demand(const Slice& slice, MemoryKind memory, double bytes) {
  const bool on_gpu = memory != MemoryKind::Host;
  const int sharers = on_gpu ? slice.ranks_per_gpu : slice.ranks_per_host;
  const Estimate rate = (on_gpu ? slice.group->gpu : slice.group->cpu)
                            .bandwidth.at(sharers, std::max(2 * bytes, 1.0));
  const double seconds = 3 * bytes * sharers / rate.value;
  Demand demand;
  demand.add(&Breakdown::communication, on_gpu ? Source::Gpu : Source::Cpu,
             {seconds, seconds * rate.relative()});
  demand.holds[Resource::Cores] = seconds;
  return demand;
}

Demand RoundCoster::demand(const Transport& transport, std::span<const Round> rounds,
                           double enough) {
  transport_ = transport;
  Demand demand;
  for (const Round& round : rounds) {
    demand.add(all_repeats(round));
    if (demand.total() > enough) break;
  }
  return demand;
}

void RoundCoster::note(Prediction& prediction) {
  for (UsedPath& used : paths_) {
    if (used.largest >= 0) used.path.note(std::exchange(used.largest, -1), prediction);
  }
  if (std::exchange(crossed_switches_, false)) {
    note_origin(placement_.network().hop_latency.origin, "the switches' latency", prediction);
  }
}

const Path& RoundCoster::path(std::size_t slice, const Transport& transport, bool within_node) {
  return used_path(slice, transport, within_node).path;
}

RoundCoster::UsedPath& RoundCoster::used_path(std::size_t slice, const Transport& transport,
                                              bool within_node) {
  const std::tuple key(slice, transport.memory, within_node, transport.formulas);
  const auto found = std::ranges::find(paths_, key, &UsedPath::key);
  if (found != paths_.end()) return *found;
  const Slice& own = placement_.slices()[slice];
  const bool over_nics =
      transport.memory == MemoryKind::Nccl && !within_node && transport.formulas > 2;
  Path made(*own.group, name_of(transport.memory) + (within_node ? ".intra" : ".inter"),
            own.ranks_per_gpu, transport.formulas,
            over_nics ? lack_of_nics(*own.group, own.ranks_per_node) : 1);
  paths_.push_back({key, std::move(made)});
  return paths_.back();
}

std::size_t RoundCoster::ShapeHash::operator()(const Shape& shape) const {
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(shape.data()), sizeof(shape)});
}

const RoundCoster::Geometry& RoundCoster::geometry_of(const Round& round) {
  const Communicators& group = transport_.communicators;
  const Shape shape{
      group.size,       group.stride,   static_cast<int>(round.pattern),
      round.members,    round.distance, round.reversed && round.pattern != Round::Pattern::Xor,
      round.periodic,   round.period,   round.width,
      round.first,      round.fanout,   round.leaders_only ? -round.stride : round.stride,
      round.team,       round.folded,   round.senders.begin,
      round.senders.end};
  const auto [entry, is_new] = geometries_.try_emplace(shape);
  if (is_new) {
    entry->second = {busiest_traffic(placement_, group, round),
                     crossing_of(placement_, group, round)};
  }
  return entry->second;
}

Demand RoundCoster::all_repeats(const Round& round) {
  if (round.pattern == Round::Pattern::Chain) return along_chain(round);
  if (round.distance_step == 0) {
    if (round.repeats < 1) return {};
    Demand demand = once(round);
    if (round.repeats > 1) demand.add(further_step(round, demand), round.repeats - 1);
    return demand;
  }
  // The cost changes with distance only near the two ends, where some peers share a node.
  // So sample it densely there and ever more thinly between, and sum by trapezoids.
  const auto at = [&](std::int64_t repeat) {
    Round moved = round;
    moved.distance += repeat * round.distance_step;
    return once(moved);
  };
  const std::int64_t last = round.repeats - 1;
  Demand previous = at(0);
  Demand demand = previous;
  for (std::int64_t i = 0; i < last;) {
    const std::int64_t step =
        round.repeats <= kExactRepeats ? 1 : std::max<std::int64_t>(std::min(i, last - i) / 2, 1);
    i += step;
    const Demand next = at(i);
    demand.add(previous, (step - 1) / 2.0);
    demand.add(next, (step + 1) / 2.0);
    previous = next;
  }
  return demand;
}

/// How many of a round's members in a row lie on the job's first full node.
std::int64_t RoundCoster::members_on_a_node(const Round& round) const {
  if (placement_.is_cyclic()) return 1;
  const std::int64_t apart = transport_.communicators.stride * round.stride;
  return std::max<std::int64_t>(placement_.usual_ranks_per_node() / apart, 1);
}

/// One message at a time. In a long chain, all steps within a node cost the same, and all between.
Demand RoundCoster::along_chain(Round round) {
  round.reversed = false;
  Demand demand;
  Holds of_one_rank;
  const auto add_steps = [&](std::int64_t position, double times) {
    if (times == 0) return;
    round.distance = position;
    const Demand step = once(round);
    demand.add(step, times);
    of_one_rank.at_least(step.holds);
  };
  if (round.repeats <= kExactRepeats) {
    for (std::int64_t i = 1; i <= round.repeats; ++i) add_steps(i, 1);
  } else {
    const std::int64_t each = members_on_a_node(round);
    const std::int64_t between = round.repeats / each;
    add_steps(1, round.repeats - between);
    add_steps(each, between);
  }
  demand.holds = of_one_rank;
  return demand;
}

/// A ring's ranks wait only for their neighbours, so a block passes a slow link just once a node.
/// The ring turns at the mean of its links' times, unless that link cannot keep up.
Demand RoundCoster::further_step(const Round& round, const Demand& first) {
  const std::int64_t each = members_on_a_node(round);
  if (round.pattern != Round::Pattern::Shift || round.distance >= each || round.members <= each) {
    return first;
  }
  Round within = round;
  within.members = within.team = each;
  if (transport_.formulas != 1) {
    // The ring leaves the node, so nothing passes from its last rank to its first.
    within.pattern = Round::Pattern::Pairs;
    within.period = each;
    within.width = each - round.distance;
  }
  const double crossing = 1.0 * round.distance / each;
  Cost mean;
  mean.add(first, crossing);
  mean.add(once(within), 1 - crossing);
  const double period = transport_.formulas == 1 ? std::max(once(round, 2).total() - first.total(),
                                                            first.holds[Resource::Cores])
                                                 : first.holds.longest();
  return {std::max(mean, first.lasting(std::min(period, first.total()))), first.holds};
}

/// With each message sent `times` over.
Demand RoundCoster::once(const Round& round, double times) {
  const auto& [nodes, crossing] = geometry_of(round);
  const double count = transport_.count * times;
  Demand slowest;
  for (const NodeTraffic& traffic : nodes) {
    Demand demand = between_nodes(traffic, crossing, round.bytes, count);
    if (traffic.intra.most > 0) {
      // The two proceed together, unless they keep the rank's thread busy for longer.
      const Demand intra = within_node(traffic, round.bytes, count);
      const double busy = demand.holds[Resource::Cores] + intra.holds[Resource::Cores];
      keep_slower(demand, intra);
      demand.holds[Resource::Cores] = busy;
      demand.parts.communication += std::max(busy - demand.total(), 0.0);
    }
    keep_slower(slowest, demand);
    if (!round.reduces || round.bytes == 0) continue;
    const double vectors = round.pattern == Round::Pattern::Root ? round.members - 1 : round.fanout;
    demand.add(combine_demand(placement_.slices()[traffic.slice], transport_.memory, round.bytes),
               vectors);
    keep_slower(slowest, demand);
  }
  return slowest;
}

/// A link is as slow as the slower of its ends. The far end's crowding is counted at that node.
Demand RoundCoster::between_nodes(const NodeTraffic& traffic, Crossing crossing, double bytes,
                                  double count) {
  const Flows& flows = traffic.inter;
  if (flows.most == 0) return {};
  Load load{bytes, flows.most * count,
            std::max({flows.sent, flows.received, crossing.messages}) / flows.most,
            flows.both_ways};
  Demand demand = across(traffic.slice, false, load);
  load.flows = 1;
  load.count = count;
  for (std::size_t s = 0; s < placement_.slices().size(); ++s) {
    if (s != traffic.slice && (traffic.peer_slices >> s & 1) != 0) {
      keep_slower(demand, across(s, false, load));
    }
  }
  if (crossing.extra_hops > 0) {
    crossed_switches_ = true;
    const double latency = crossing.extra_hops * placement_.network().hop_latency.value;
    demand.add(&Breakdown::communication, Source::Network,
               Estimate{1, deviation::kGuess} * latency);
  }
  return demand;
}

Demand RoundCoster::within_node(const NodeTraffic& traffic, double bytes, double count) {
  const Flows& flows = traffic.intra;
  // Both directions of a pair start in this node, and `both_ways` already counts the second.
  const double pairs = flows.sent / flows.most / (flows.both_ways ? 2 : 1);
  return across(traffic.slice, true,
                {bytes, flows.most * count, std::max(pairs, 1.0), flows.both_ways});
}

Demand RoundCoster::across(std::size_t slice, bool within_node, const Load& load) {
  UsedPath& used = used_path(slice, transport_, within_node);
  const double chunk = transport_.chunk_bytes;
  used.largest = std::max(used.largest, chunk > 0 ? std::min(load.bytes, chunk) : load.bytes);
  return used.path.demand(load, chunk);
}

}  // namespace hlogn
