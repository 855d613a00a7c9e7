#include "simulate/routes.hpp"

#include <algorithm>
#include <cmath>

#include "evaluate/paths.hpp"

namespace hlogn {
namespace {

constexpr double kNanoseconds = 1e9;
/// Costs are kept for this many sizes; a traced program may have any number.
constexpr std::size_t kMostCostsKept = 1 << 14;
/// So many flows that only the shared gap counts.
constexpr double kCrowd = 0x1p60;
/// Two for each of a network's levels; the stages' resources are numbered after them.
constexpr int kTrunkFamilies = 2 * kMaxNetworkLevels;

}  // namespace

Routes::Routes(const Placement& placement, std::string memory, Prediction& prediction)
    : placement_(placement), memory_(std::move(memory)), prediction_(prediction) {
  std::int64_t gpus = 0;
  for (const Slice& slice : placement.slices()) {
    first_gpu_.push_back(gpus);
    gpus += slice.nodes * std::max(slice.group->gpus, 1);
  }
}

const Route& Routes::route(Rank source, Rank target, double bytes) {
  if (paths_.size() > kMostCostsKept) paths_.clear();
  const std::size_t near = placement_.slice_of(source);
  const std::size_t far = placement_.slice_of(target);
  const std::int64_t from_node = placement_.node_number(source);
  const std::int64_t to_node = placement_.node_number(target);
  const PathCost& sending = path(near, from_node == to_node, bytes);
  const PathCost& receiving = far == near ? sending : path(far, false, bytes);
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
  return route_;
}

void Routes::cross_switches(std::int64_t from, std::int64_t to, Duplex through_nics, Hop& hop) {
  const Network& network = placement_.network();
  const int hops = network.extra_hops(from, to);
  if (hops > 0) note_origin(network.hop_latency.origin, "the switches' latency", prediction_);
  hop.time.one_way += hops * network.hop_latency.value * kNanoseconds;
  hop.time.both_ways += hops * network.hop_latency.value * kNanoseconds;
  trunks_.clear();
  if (through_nics.one_way > 0) network.route(from, to, trunks_);
  for (const auto& [family, index, weight] : trunks_) {
    hop.shares.push_back(
        {family, index, {through_nics.one_way * weight, through_nics.both_ways * weight}});
  }
}

/// Reads two vectors and writes one, on one thread of each rank.
double Routes::combine(Rank rank, double bytes) const {
  const Slice& slice = placement_.slices()[placement_.slice_of(rank)];
  const bool on_gpu = memory_ != "host";
  const int sharers = on_gpu ? slice.ranks_per_gpu : slice.ranks_per_host;
  const Processor& processor = on_gpu ? slice.group->gpu : slice.group->cpu;
  return kNanoseconds * 3 * bytes * sharers /
         processor.bandwidth.at(sharers, std::max(2 * bytes, 1.0)).value;
}

const Routes::StageCost& Routes::PathCost::own(const StageCost& other) const {
  const auto found = std::ranges::find(stages, other.port, &StageCost::port);
  return found == stages.end() ? other : *found;
}

const Routes::PathCost& Routes::path(std::size_t slice_index, bool within_node, double bytes) {
  const auto [entry, is_new] = paths_.try_emplace({bytes, slice_index, within_node});
  PathCost& cost = entry->second;
  if (!is_new) return cost;
  const Slice& slice = placement_.slices()[slice_index];
  const std::string name = memory_ + (within_node ? ".intra" : ".inter");
  cost.seconds = path_cost(slice, name, {bytes}, 0, prediction_).total();

  const std::vector<std::string>& names = slice.group->paths.at(name);
  bool sent = false;
  for (auto at = names.begin(); at != names.end(); ++at) {
    const Stage& stage = slice.group->stages.at(*at);
    const bool copy = stage.kind == Stage::Kind::Copy;
    const auto duplex = [&](Estimate (Stage::*of)(const Load&) const, double flows) {
      const auto one = [&](bool both_ways) {
        return (stage.*of)({bytes, 1, flows, both_ways}).value * kNanoseconds / flows;
      };
      return Duplex{one(false), one(!copy)};
    };
    const StageCost& added = cost.stages.emplace_back(
        StageCost{port_of(*at, static_cast<int>(std::count(names.begin(), at, *at))), copy,
                  copy && sent, duplex(&Stage::transfer, 1), duplex(&Stage::period, 1),
                  stage.shared ? duplex(&Stage::period, kCrowd) : Duplex{}});
    sent = sent || !copy;

    // The measured times and gaps hold the overheads, which therefore cannot be longer.
    const auto overhead = [&](const Curve& curve) {
      return std::min(
          {kNanoseconds * (curve.known() ? curve.at(bytes) : stage.time.at(1) * 0.25).value,
           added.time.one_way, added.period.one_way});
    };
    const double send = overhead(stage.send_overhead);
    const double receive = added.at_target ? send : copy ? 0 : overhead(stage.receive_overhead);
    const double left = std::min(added.time.both_ways, added.period.both_ways) - send;
    cost.send_overhead += added.at_target ? 0 : send;
    cost.receive_overhead.one_way += receive;
    cost.receive_overhead.both_ways += copy ? receive : std::clamp(left, 0.0, receive);
  }
  return cost;
}

/// A path that crosses a stage twice crosses one at each end.
int Routes::port_of(const std::string& stage, int occurrence) {
  return ports_.try_emplace({stage, occurrence}, static_cast<int>(ports_.size())).first->second;
}

std::int64_t Routes::gpu_index(std::size_t slice_index, Rank rank) const {
  const Slice& slice = placement_.slices()[slice_index];
  const std::int64_t ranks = std::int64_t{slice.group->nodes_per_gpu} * slice.ranks_per_node;
  const std::int64_t gpus = std::clamp<std::int64_t>(slice.group->gpus, 1, ranks);
  if (placement_.is_cyclic()) rank = rank % slice.nodes * slice.ranks_per_node + rank / slice.nodes;
  return first_gpu_[slice_index] + (rank - slice.first_rank) * gpus / ranks;
}

}  // namespace hlogn
