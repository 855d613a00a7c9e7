#include "training/links.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include <hlogn/index_range.hpp>

#include "cost/collective.hpp"
#include "cost/paths.hpp"

namespace hlogn::training {
namespace {

/// A large collective that is this near to what the NICs explain has not used NVLink. They are
/// modelled below their line rate.
constexpr double kAsSlowAsNics = 0.7;
constexpr double kLargeCollective = 16 << 20;

bool tells_of_links(const CollectiveFit& fit) {
  return fit.memory == "nccl" && fit.collective != "alltoall";
}

bool shows_only_nics(const NodeGroup& group, Count domain_nodes) {
  double least = HUGE_VAL;
  for (const CollectiveFit& fit : group.collectives) {
    if (!tells_of_links(fit) || fit.sizes.back().bytes < kLargeCollective) continue;
    for (const CollectiveFit::Point& point : fit.sizes.back().points) {
      if (point.nodes > 1 && point.nodes <= domain_nodes) least = std::min(least, point.factor);
    }
  }
  return least >= kAsSlowAsNics && least < HUGE_VAL;
}

double modelled_seconds(const Machine& machine, const Layout& job, const CollectiveStep& step) {
  const Placement placement(machine, job.nodes,
                            [&](const NodeGroup&) { return std::pair(*job.ranks_per_node, 1); });
  RoundCoster coster(placement);
  return modelled_collective(coster, {{placement.ranks(), 1}, MemoryKind::Nccl}, step)
      .demand.total();
}

/// The fit's size of so many bytes; a new one is `like` this, without its points.
CollectiveFit::Size& size_like(const CollectiveFit::Size& like, CollectiveFit& fit) {
  const auto at = std::ranges::lower_bound(fit.sizes, like.bytes, {}, &CollectiveFit::Size::bytes);
  if (at != fit.sizes.end() && at->bytes == like.bytes) return *at;
  CollectiveFit::Size& size = *fit.sizes.insert(at, like);
  size.points.clear();
  return size;
}

}  // namespace

const Stage& last_stage(const NodeGroup& group, std::string_view path) {
  return group.stages.at(stages_of(group, path).back());
}

void scale_path(NodeGroup& group, const std::string& path, double gain) {
  if (gain == 1) return;
  Stage stage = last_stage(group, path);
  for (Curve* curve :
       {&stage.time, &stage.gap, &stage.exchange, &stage.duplex_gap, &stage.shared_gap}) {
    if (!curve->known()) continue;
    *curve = Curve::line(curve->at(1), curve->ranges.back().per_byte * (1 / gain), curve->origin);
  }
  group.stages[path] = std::move(stage);
  group.paths[path] = {path};
}

GpuLinks::GpuLinks(const NodeGroup& group, std::optional<Count> nvlink_domain)
    : domain_given_(nvlink_domain.has_value()) {
  const auto& units = group.gpu.matrix;
  if (units) links_ = std::clamp(group.gpus - 1, 1, units->links);
  domain_nodes_ =
      std::max<Count>(nvlink_domain.value_or(units ? units->domain : 0) / group.gpus, 1);
  denied_ = !domain_given_ && shows_only_nics(group, domain_nodes_);
  if (denied_) domain_nodes_ = 1;
  for (const CollectiveFit& fit : group.collectives) {
    if (!tells_of_links(fit)) continue;
    for (const CollectiveFit::Point& point : fit.sizes.back().points) {
      (point.nodes > domain_nodes_ ? timed_nics_ : timed_) = true;
    }
  }
}

double GpuLinks::lack_among(Count ranks) const {
  return 1.0 * links_ / std::clamp<Count>(ranks - 1, 1, links_);
}

Layout GpuLinks::join(Machine& machine, const Layout& job) const {
  if (links_ > 1 || domain_nodes_ > 1) machine.groups.front().collectives = carried_fits(machine);
  return join_paths(machine, job);
}

Layout GpuLinks::join_paths(Machine& machine, const Layout& job) const {
  NodeGroup& node = machine.groups.front();
  scale_path(node, "nccl.intra", links_);
  if (domain_nodes_ == 1 || job.nodes == 1) return job;
  // Jobs take 16 of a rack's 18 nodes if they can, so that no group of ranks lies in two racks.
  const auto even = static_cast<Count>(std::bit_floor(static_cast<std::uint64_t>(domain_nodes_)));
  const Count most = !domain_given_ && job.nodes % even == 0 ? even : domain_nodes_;
  // Nodes must be alike here, so uneven domains are cut smaller. They keep all their NICs.
  Count joined = std::min(most, job.nodes);
  while (job.nodes % joined != 0) --joined;
  scale_path(node, "nccl.inter", 1.0 * job.nodes / divide_up(job.nodes, most));
  node.gpus *= static_cast<int>(joined);
  machine.network = {};
  return {job.nodes / joined, static_cast<int>(*job.ranks_per_node * joined)};
}

/// A log is held as factors on the modelled times, so those change with the links and the nodes.
std::vector<CollectiveFit> GpuLinks::carried_fits(const Machine& real) const {
  std::map<std::pair<std::string, int>, CollectiveFit> fits;
  for (const CollectiveFit& fit : real.groups.front().collectives) {
    if (fit.memory != "nccl") continue;
    const double element_bytes = benchmark_element_bytes(fit.collective);
    std::map<Count, std::pair<Machine, Layout>> by_nodes;
    for (const CollectiveFit::Size& size : fit.sizes) {
      for (const CollectiveFit::Point& point : size.points) {
        const Layout logged{point.nodes, fit.ranks_per_node};
        const auto [entry, is_new] = by_nodes.try_emplace(point.nodes, real, logged);
        auto& [joined, job] = entry->second;
        // Within a domain, the modelled time on the real nodes is that of NICs which were not used.
        const bool in_domain = point.nodes > 1 && point.nodes <= domain_nodes_ && point.seconds > 0;
        if (is_new) {
          if (in_domain) scale_path(joined.groups.front(), "nccl.intra", fit.peer_slowdown);
          job = join_paths(joined, logged);
        }
        const int ranks = *job.ranks_per_node;
        CollectiveFit& to = fits.try_emplace({fit.collective, ranks}, fit.collective, fit.memory,
                                             ranks, false, fit.erratic, fit.origin)
                                .first->second;
        CollectiveFit::Size& own = size_like(size, to);
        // What grew from one node to the next may have been the end of NVLink.
        if (domain_nodes_ > 1) own.contention = 0;
        const auto at =
            std::ranges::lower_bound(own.points, job.nodes, {}, &CollectiveFit::Point::nodes);
        if (at != own.points.end() && at->nodes == job.nodes) continue;
        const double bytes = size.bytes * (job.nodes == 1 ? lack_among(ranks) : 1);
        const double seconds =
            in_domain
                ? point.seconds
                : point.factor *
                      modelled_seconds(real, logged,
                                       {fit.collective, size.bytes, size.algorithm, element_bytes});
        const double modelled =
            modelled_seconds(joined, job, {fit.collective, bytes, own.algorithm, element_bytes});
        own.points.insert(at, {job.nodes, seconds / modelled, point.seconds});
      }
    }
  }
  std::vector<CollectiveFit> all;
  all.reserve(fits.size());
  for (auto& entry : fits) all.push_back(std::move(entry.second));
  return all;
}

}  // namespace hlogn::training
