#include "fit/shortfalls.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <hlogn/calibrate/ratings.hpp>

#include "fit/priors.hpp"

namespace hlogn {
namespace {

/// Assumed: down to this part of what its sheet suggests, a sound part may just have met a test
/// that does not fill it.
constexpr double kSoundPart = 0.75;

bool was_timed(const Origin& origin) { return origin.provenance < Provenance::Published; }
const Origin& origin_of_slope(const Curve& curve) {
  return curve.slope_origin ? *curve.slope_origin : curve.origin;
}
double peak_of(const Curve& curve) { return 1 / curve.ranges.back().per_byte.value; }

Origin lowered_origin(const Shortfall& shortfall, std::string_view what,
                      std::vector<std::string>& notes) {
  const std::string why = fmt::format("{} shows {:.0f}% of what the spec sheet suggests",
                                      shortfall.origin.source, 100 * shortfall.part);
  const std::string note = fmt::format("{}, so the {} is lowered to match.", why, what);
  if (std::ranges::count(notes, note) == 0) notes.push_back(note);
  return {Provenance::Assumed, why};
}

void lower_curve(const Shortfall& shortfall, std::string_view what, Curve& curve,
                 std::vector<std::string>& notes) {
  if (shortfall.part >= kSoundPart || !curve.known() || was_timed(origin_of_slope(curve))) return;
  curve.ranges.back().per_byte = curve.ranges.back().per_byte * (1 / shortfall.part);
  curve.slope_origin = lowered_origin(shortfall, what, notes);
}

/// Of the best rate that was measured across it, where the sizes were large enough to show one.
Shortfall shortfall_of(const Stage& fitted, const Stage& prior) {
  constexpr double kLargeEnough = 256 << 10;
  std::optional<Shortfall> best;
  for (const Curve* curve : {&fitted.time, &fitted.gap}) {
    if (!curve->known() || !was_timed(origin_of_slope(*curve))) continue;
    const Range& last = curve->ranges.back();
    if (last.measured_to < kLargeEnough || !last.slope_identified()) continue;
    double rate = peak_of(*curve);
    for (const Range& range : curve->ranges) {
      if (range.measured_to > 0)
        rate = std::max(rate, range.measured_to / range.at(range.measured_to));
    }
    const double part = rate / peak_of(prior.time);
    if (!best || part > best->part) best = {part, origin_of_slope(*curve)};
  }
  return best.value_or(Shortfall{});
}

Shortfall shortfall_of(const RateTable& fitted, const RateTable& prior, int threads, double size) {
  if (!was_timed(fitted.origin)) return {};
  return {fitted.at(threads, size).value / prior.at(threads, size).value, fitted.origin};
}

/// NCCL's large sums fill every NIC between nodes, and every link between the GPUs within one.
std::optional<Shortfall> shortfall_of_sums(const Rows& rows, const NodeGroup& group,
                                           bool between_nodes, const Curve& link) {
  Shortfall best{0};
  for (const Measurement* row : select(rows, "allreduce", "nccl")) {
    if ((row->nodes > 1) != between_nodes || row->ranks_per_node < group.gpus ||
        row->bytes < kFillingSum || row->pairs > 1) {
      continue;
    }
    const double part = bus_bandwidth(*row) / peak_of(link);
    if (part > best.part) best = {part, row->origin};
  }
  return best.part > 0 ? std::optional(best) : std::nullopt;
}

void follow_gpu_shortfalls(const Cluster& cluster, const NodeSpec& node, const Rows& rows,
                           NodeGroup& group, std::vector<std::string>& notes) {
  constexpr double kInMemory = 1e12;
  const Processor prior = prior_gpu(node);
  lower_to(shortfall_of(group.gpu.fp64, prior.fp64, 1, 1), "GPU's FP32 rate", group.gpu.fp32,
           notes);
  lower_curve(shortfall_of(group.gpu.bandwidth, prior.bandwidth, 1, kInMemory),
              "rate of copies within a GPU", group.stages.at("d2d").time, notes);
  for (const auto& [timed, other] : {std::pair{"h2d", "d2h"}, {"d2h", "h2d"}}) {
    const Shortfall found =
        shortfall_of(group.stages.at(timed), prior_stage(cluster, node, group.cores, timed));
    lower_curve(found, fmt::format("rate of \"{}\"", other), group.stages.at(other).time, notes);
    Curve& pageable = group.stages.at(std::string(timed) + ".pageable").time;
    if (found.part < kSoundPart) {
      lower_curve({peak_of(group.stages.at(timed).time) / 2 / peak_of(pageable), found.origin},
                  "rate of pageable copies", pageable, notes);
    }
  }
  if (const auto peers = group.stages.find("p2p"); peers != group.stages.end()) {
    Curve& link = peers->second.time;
    lower_curve(shortfall_of_sums(rows, group, false, link).value_or(Shortfall{}),
                "rate between GPUs", link, notes);
  }
}

}  // namespace

bool lower_to(const Shortfall& shortfall, std::string_view what, RateTable& table,
              std::vector<std::string>& notes) {
  if (shortfall.part >= kSoundPart || was_timed(table.origin)) return false;
  for (RatePoint& point : table.points) point.value = point.value * shortfall.part;
  table.origin = lowered_origin(shortfall, what, notes);
  return true;
}

void follow_shortfalls(const Cluster& cluster, const NodeSpec& node, const Rows& rows,
                       NodeGroup& group, std::vector<std::string>& notes) {
  const auto given = [&](const Curve& curve) {
    return origin_of_slope(curve).source != kTypicalSource;
  };
  Stage& network = group.stages.at("network");
  const Stage prior = prior_stage(cluster, node, group.cores, "network");
  Shortfall flow;
  if (given(prior.time) && network.shared_gap.known() &&
      peak_of(network.shared_gap) == peak_of(prior.shared_gap)) {
    flow = shortfall_of(network, prior);
    lower_curve(flow, "rate of all NICs together", network.shared_gap, notes);
  }
  if (group.gpus > 0) {
    const bool several = group.stages.contains("nccl.inter");
    Curve& nics = group.stages.at(several ? "nccl.inter" : "network").time;
    const auto sums = shortfall_of_sums(rows, group, true, nics);
    if (sums || several)
      lower_curve(sums.value_or(flow), "rate of NCCL between nodes", nics, notes);
  }
  if (group.nodes_per_host == 1) {
    const Processor cpu = prior_cpu(node, group.cores);
    const double in_memory = working_sets(cpu.cache, 1).memory;
    if (node.cpu.memory_bandwidth) {
      lower_curve(shortfall_of(group.cpu.bandwidth, cpu.bandwidth, group.cores, in_memory),
                  "rate of all messages within a node", group.stages.at("shm").shared_gap, notes);
    }
  }
  if (group.gpus > 0) follow_gpu_shortfalls(cluster, node, rows, group, notes);
}

}  // namespace hlogn
