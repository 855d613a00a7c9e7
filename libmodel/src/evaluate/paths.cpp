#include "evaluate/paths.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <hlogn/units.hpp>

namespace hlogn {
namespace {

const std::vector<std::string>& stages_of(const NodeGroup& group, std::string_view path) {
  const auto found = group.paths.find(path);
  if (found != group.paths.end()) return found->second;
  if (group.gpus == 0 && !path.starts_with("host")) {
    throw InputError(
        fmt::format("this needs a GPU, and the nodes of group {} have none", in_quotes(group.name)),
        "predict on host memory, or on nodes with GPUs");
  }
  throw InputError(
      fmt::format("the Machine has no path \"{}\" in group {}", path, in_quotes(group.name)),
      "calibrate it again");
}

/// A copy competes with the other ranks on its GPU, and not with the network's flows. The two ends
/// of a lone message never copy at the same time.
Load load_on(const Stage& stage, const Slice& slice, std::string_view path, Load load) {
  if (stage.kind == Stage::Kind::Copy) {
    const bool lone_message =
        (path.ends_with("inter") || path.ends_with("intra")) && load.flows <= 1 && !load.both_ways;
    load.flows = lone_message ? 1 : slice.ranks_per_gpu;
    load.both_ways = false;
  }
  return load;
}

/// Sizes this many times the largest one measured count as assumed.
constexpr double kFarBeyond = 16;

void note_stage(const Stage& stage, const std::string& name, double bytes, Prediction& prediction) {
  note_origin(stage.time.origin, name, prediction);
  if (stage.time.slope_origin) note_origin(*stage.time.slope_origin, name, prediction);
  const double measured = stage.time.ranges.back().measured_to;
  if (measured > 0 && bytes > kFarBeyond * measured) {
    prediction.assumed.insert(name + " beyond " + format_quantity(measured, Dimension::Size));
  }
}

void charge(Cost& cost, const Stage& stage, std::string_view path, Estimate seconds) {
  if (stage.kind == Stage::Kind::Copy) {
    cost.add(&Breakdown::copies, Source::Copy, seconds);
  } else {
    const Source source = path.ends_with("intra") ? Source::SharedMemory : Source::Network;
    cost.add(&Breakdown::communication, source, seconds);
  }
}

}  // namespace

void note_origin(const Origin& origin, std::string_view what, Prediction& prediction) {
  if (origin.provenance == Provenance::Assumed) prediction.assumed.emplace(what);
}

Cost path_cost(const Slice& slice, std::string_view path, const Load& load, double chunk_bytes,
               Prediction& prediction) {
  const bool pipelined = chunk_bytes > 0 && load.bytes > chunk_bytes;
  const double pieces = pipelined ? std::ceil(load.bytes / chunk_bytes) * load.count : 1;
  Load piece = load;
  if (pipelined) {
    piece.bytes = chunk_bytes;
    piece.count = 1;
  }
  Cost cost;
  Cost slowest;
  for (const std::string& name : stages_of(*slice.group, path)) {
    const Stage& stage = slice.group->stages.at(name);
    const Load own = load_on(stage, slice, path, piece);
    note_stage(stage, name, own.bytes, prediction);
    charge(cost, stage, path, stage.transfer(own));
    cost.busy += stage.busy(own) * pieces;
    if (pipelined) {
      Cost period;
      charge(period, stage, path, stage.period(own));
      slowest = std::max(slowest, period);
    }
  }
  cost.add(slowest, pieces - 1);
  cost.busy = std::min(cost.busy, cost.total());
  return cost;
}

Cost queued_copy_cost(const Slice& slice, std::string_view path, double bytes,
                      Prediction& prediction) {
  Cost cost;
  if (bytes == 0) return cost;
  for (const std::string& name : stages_of(*slice.group, path)) {
    const Stage& stage = slice.group->stages.at(name);
    note_stage(stage, name, bytes, prediction);
    charge(cost, stage, path, stage.period(load_on(stage, slice, path, {bytes})));
  }
  return cost;
}

}  // namespace hlogn
