#include "cost/paths.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <hlogn/error.hpp>
#include <hlogn/units.hpp>

namespace hlogn {
namespace {

/// Sizes this many times the largest one measured count as assumed.
constexpr double kFarBeyond = 16;

Resource resource_of(std::string_view stage) {
  if (stage == "network" || stage.ends_with(".inter")) return Resource::Nic;
  if (stage == "shm") return Resource::MemoryBus;
  if (stage == "p2p" || stage.ends_with(".intra")) return Resource::GpuLink;
  if (stage.starts_with("h2d")) return Resource::CopyIn;
  if (stage.starts_with("d2h")) return Resource::CopyOut;
  return stage == "d2d" ? Resource::Gpu : Resource::Other;
}

/// A pageable copy goes at the pace of its own thread, which fills a pinned buffer.
double part_of_link(const NodeGroup& group, const std::string& stage) {
  if (!stage.ends_with(".pageable")) return 1;
  const auto per_byte = [&](const std::string& name) {
    return group.stages.at(name).time.ranges.back().per_byte.value;
  };
  const double pinned = per_byte(stage.substr(0, stage.find('.')));
  return pinned < per_byte(stage) ? pinned / per_byte(stage) : 1;
}

}  // namespace

const std::vector<std::string>& stages_of(const NodeGroup& group, std::string_view path) {
  const auto found = group.paths.find(path);
  if (found != group.paths.end()) return found->second;
  if (group.gpus == 0 && !path.starts_with("host")) {
    throw NeedsGpu(
        fmt::format("this needs a GPU, and the nodes of group {} have none", in_quotes(group.name)),
        "predict on host memory, or on nodes with GPUs");
  }
  throw InputError(
      fmt::format("the Machine has no path \"{}\" in group {}", path, in_quotes(group.name)),
      "calibrate it again");
}

void note_origin(const Origin& origin, const std::string& what, Prediction& prediction) {
  if (origin.provenance == Provenance::Assumed) prediction.assumed.insert(what);
}

double lack_of_nics(const NodeGroup& group, int ranks_per_node) {
  const auto all = group.stages.find("nccl.inter");
  if (ranks_per_node >= group.gpus || all == group.stages.end()) return 1;
  const auto per_byte = [](const Stage& stage) { return stage.time.ranges.back().per_byte.value; };
  const double nics = per_byte(group.stages.at("network")) / per_byte(all->second);
  return nics > 1 ? std::min(nics, 1.0 * group.gpus / ranks_per_node) : 1;
}

Path::Path(const NodeGroup& group, std::string_view name, int ranks_per_gpu, int formulas,
           double slowdown)
    : within_node_(name.ends_with("intra")),
      of_messages_(within_node_ || name.ends_with("inter")),
      ranks_per_gpu_(ranks_per_gpu),
      formulas_(formulas),
      slowdown_(slowdown) {
  for (const std::string& stage : stages_of(group, name)) {
    legs_.push_back(
        {&stage, &group.stages.at(stage), resource_of(stage), part_of_link(group, stage)});
  }
}

void Path::charge(Cost& cost, const Leg& leg, Estimate seconds) const {
  if (leg.stage->kind == Stage::Kind::Copy) {
    cost.add(&Breakdown::copies, Source::Copy, seconds);
  } else {
    cost.add(&Breakdown::communication, within_node_ ? Source::SharedMemory : Source::Network,
             seconds);
  }
}

Demand Path::demand(Load load, double chunk_bytes) const {
  if (chunk_bytes > 0 && load.bytes > chunk_bytes) {
    load.count *= std::ceil(load.bytes / chunk_bytes);
    load.bytes = chunk_bytes;
  }
  load.bytes *= slowdown_;
  // A copy competes with the other ranks on its GPU, and not with the network's flows. The two ends
  // of a lone message never copy at the same time.
  const bool lone_message = of_messages_ && load.flows <= 1 && !load.both_ways;
  Demand demand;
  const Leg* slowest = nullptr;
  Estimate pace;
  // Stages that each hold the sender to their end cannot work on two messages at once.
  Estimate blocking;
  for (const Leg& leg : legs_) {
    const bool copy = leg.stage->kind == Stage::Kind::Copy;
    const bool both_ways = load.both_ways && !copy;
    const double flows =
        !copy ? load.flows : std::max(lone_message ? 1 : ranks_per_gpu_ * leg.of_link, 1.0);
    const StageTerms terms(*leg.stage, load.bytes, both_ways, formulas_);
    const Estimate first = terms.first(flows);
    const Estimate period = terms.period(flows);
    const Estimate whole = first + period * (load.count - 1);
    charge(demand, leg, formulas_ == 1 ? whole : first);
    const bool blocks = terms.send >= terms.alone.value;
    if (blocks) blocking = blocking + period;
    if (const Estimate own = blocks ? blocking : period; pace < own) slowest = &leg, pace = own;

    double& held = demand.holds[leg.resource];
    held = std::max(held, period.value * load.count);
    const double busy =
        both_ways ? terms.send + terms.receive : std::max(terms.send, terms.receive);
    demand.holds[Resource::Cores] += std::min(busy * load.count, whole.value);
  }
  if (load.count > 1 && formulas_ > 1) charge(demand, *slowest, pace * (load.count - 1));
  demand.holds.at_most(demand.total());
  return demand;
}

Demand Path::queued(double bytes) const {
  Demand demand;
  for (const Leg& leg : legs_) {
    const Estimate period = StageTerms(*leg.stage, bytes, false).period(ranks_per_gpu_);
    charge(demand, leg, period);
    demand.holds[leg.resource] += period.value;
  }
  return demand;
}

void Path::note(double bytes, Prediction& prediction) const {
  for (const auto& [name, stage, resource, of_link] : legs_) {
    note_origin(stage->time.origin, *name, prediction);
    if (stage->time.slope_origin) note_origin(*stage->time.slope_origin, *name, prediction);
    const double measured = stage->time.ranges.back().measured_to;
    if (measured > 0 && bytes > kFarBeyond * measured) {
      prediction.assumed.insert(*name + " beyond " + format_quantity(measured, Dimension::Size));
    }
  }
}

}  // namespace hlogn
