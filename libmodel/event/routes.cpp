#include "event/routes.hpp"

#include <algorithm>
#include <cmath>

#include "cost/communication.hpp"

namespace hlogn {
namespace {

/// Costs are kept for this many sizes; a traced program may have any number.
constexpr std::size_t kMostCostsKept = 1 << 14;
/// Two for each of a network's levels; the stages' resources are numbered after them.
constexpr int kTrunkFamilies = 2 * kMaxNetworkLevels;

}  // namespace

Routes::Routes(const Placement& placement, Prediction& prediction)
    : placement_(placement), prediction_(prediction) {
  std::int64_t gpus = 0;
  for (const Slice& slice : placement.slices()) {
    first_gpu_.push_back(gpus);
    gpus += slice.nodes * std::max(slice.group->gpus, 1);
  }
}

const Route& Routes::route(Rank source, Rank target, double bytes, const Way& way) {
  if (paths_.size() > kMostCostsKept) paths_.clear();
  const std::size_t near = placement_.slice_of(source);
  const std::size_t far = placement_.slice_of(target);
  const std::int64_t from_node = placement_.node_number(source);
  const std::int64_t to_node = placement_.node_number(target);
  const PathCost& sending = path(near, way.memory, from_node == to_node, bytes);
  const PathCost& receiving = far == near ? sending : path(far, way.memory, false, bytes);
  // A link is as slow as the slower of its ends, but each end is crowded at its own rate.
  const PathCost& slower = receiving.seconds > sending.seconds ? receiving : sending;
  route_.send_overhead = sending.send_overhead;
  route_.receive_overhead = receiving.receive_overhead;
  route_.hops.resize(slower.stages.size());
  bool crossed_switches = placement_.network().sizes.empty();

  for (std::size_t i = 0; i < slower.stages.size(); ++i) {
    const StageCost& stage = slower.stages[i];
    const StageCost& out = sending.own(stage);
    const StageCost& in = receiving.own(stage);
    Hop& hop = route_.hops[i];
    hop.port = stage.port;
    hop.from = stage.at_target ? target : source;
    hop.to = stage.copy ? hop.from : target;
    hop.time = stage.time;
    hop.after_shares = stage.after_shares;
    hop.period_out = stage.period;
    hop.period_in = in.period;
    hop.shares.clear();
    // What one rank has to itself needs no sharing: the rank's port already paces it.
    const auto share = [&](int ranks, int side, std::int64_t index, Duplex work) {
      if (ranks > 1 && work.one_way > 0)
        hop.shares.push_back({kTrunkFamilies + 2 * stage.port + side, index, work});
    };
    const std::vector<Slice>& slices = placement_.slices();
    if (stage.copy) {
      const std::size_t owner = stage.at_target ? far : near;
      share(slices[owner].ranks_per_gpu, 0, gpu_index(owner, hop.from),
            (stage.at_target ? in : out).shared);
    } else if (from_node == to_node) {
      // Both directions of a pair start in this node, and `both_ways` already counts the second.
      share(slices[near].ranks_per_node, 0, from_node,
            {out.shared.one_way, out.shared.both_ways / 2});
    } else {
      share(slices[near].ranks_per_node, 0, from_node, out.shared);
      share(slices[far].ranks_per_node, 1, to_node, in.shared);
      if (!crossed_switches) cross_switches(from_node, to_node, out.shared, hop);
      crossed_switches = true;
    }
  }
  if (way.stretch != 1) stretch(way.stretch);
  return route_;
}

void Routes::stretch(double factor) {
  route_.send_overhead *= factor;
  route_.receive_overhead *= factor;
  for (Hop& hop : route_.hops) {
    for (Duplex* time : {&hop.time, &hop.after_shares, &hop.period_out, &hop.period_in})
      *time *= factor;
    for (Share& share : hop.shares) share.work *= factor;
  }
}

void Routes::cross_switches(std::int64_t from, std::int64_t to, Duplex through_nics, Hop& hop) {
  const Network& network = placement_.network();
  const int hops = network.extra_hops(from, to);
  if (hops > 0) note_origin(network.hop_latency.origin, "the switches' latency", prediction_);
  for (Duplex* time : {&hop.time, &hop.after_shares}) {
    time->one_way += hops * network.hop_latency.value * kNanoseconds;
    time->both_ways += hops * network.hop_latency.value * kNanoseconds;
  }
  trunks_.clear();
  if (through_nics.one_way > 0) network.route(from, to, trunks_);
  for (const auto& [family, index, weight] : trunks_) {
    hop.shares.push_back(
        {family, index, {through_nics.one_way * weight, through_nics.both_ways * weight}});
  }
}

double Routes::combine(Rank rank, double bytes, const Way& way) const {
  const Slice& slice = placement_.slices()[placement_.slice_of(rank)];
  return kNanoseconds * way.stretch * combine_demand(slice, way.memory, bytes).total();
}

const Routes::StageCost& Routes::PathCost::own(const StageCost& other) const {
  const auto found = std::ranges::find(stages, other.port, &StageCost::port);
  return found == stages.end() ? other : *found;
}

const Routes::PathCost& Routes::path(std::size_t slice, MemoryKind memory, bool within_node,
                                     double bytes) {
  const auto [entry, is_new] = paths_.try_emplace({bytes, slice, memory, within_node});
  PathCost& cost = entry->second;
  if (!is_new) return cost;

  const Slice& own = placement_.slices()[slice];
  const Path path(*own.group, name_of(memory) + (within_node ? ".intra" : ".inter"));
  path.note(bytes, prediction_);
  if (memory == MemoryKind::Nccl && !within_node)
    bytes *= lack_of_nics(*own.group, own.ranks_per_node);
  cost.seconds = path.demand({bytes}).total();
  bool sent = false;
  for (const Path::Leg& leg : path.legs()) {
    const bool copy = leg.stage->kind == Stage::Kind::Copy;
    const StageTerms alone(*leg.stage, bytes, false);
    const StageTerms opposed(*leg.stage, bytes, !copy);
    const auto duplex = [&](auto of) {
      return Duplex{kNanoseconds * of(alone), kNanoseconds * of(opposed)};
    };
    const StageCost added{port_of(leg, cost),
                          copy,
                          copy && sent,
                          duplex([](auto& t) { return t.alone.value; }),
                          duplex([](auto& t) { return t.alone.value - t.crossing; }),
                          duplex([](auto& t) { return t.own_period.value; }),
                          duplex([](auto& t) { return t.shared.value; })};
    cost.stages.push_back(added);
    sent = sent || !copy;

    // The measured times and gaps hold the overheads, which therefore cannot be longer.
    const auto overhead = [&](double seconds) {
      return std::min({kNanoseconds * seconds, added.time.one_way, added.period.one_way});
    };
    const double send = overhead(alone.send);
    const double receive = added.at_target ? send : overhead(alone.receive);
    const double left = std::min(added.time.both_ways, added.period.both_ways) - send;
    cost.send_overhead += added.at_target ? 0 : send;
    cost.receive_overhead.one_way += receive;
    cost.receive_overhead.both_ways += copy ? receive : std::clamp(left, 0.0, receive);
  }
  return cost;
}

/// A path that crosses a resource twice crosses one at each end.
int Routes::port_of(const Path::Leg& leg, const PathCost& before) {
  int port = static_cast<int>(leg.resource);
  for (int occurrence = 0; port == static_cast<int>(Resource::Other) ||
                           std::ranges::count(before.stages, port, &StageCost::port) > 0;
       ++occurrence) {
    port = ports_.try_emplace({*leg.name, occurrence}, kResources + ports_.size()).first->second;
  }
  return port;
}

std::int64_t Routes::gpu_index(std::size_t slice_index, Rank rank) const {
  const Slice& slice = placement_.slices()[slice_index];
  const std::int64_t ranks = std::int64_t{slice.group->nodes_per_gpu} * slice.ranks_per_node;
  const std::int64_t gpus = std::clamp<std::int64_t>(slice.group->gpus, 1, ranks);
  if (placement_.is_cyclic()) rank = rank % slice.nodes * slice.ranks_per_node + rank / slice.nodes;
  return first_gpu_[slice_index] + (rank - slice.first_rank) * gpus / ranks;
}

}  // namespace hlogn
