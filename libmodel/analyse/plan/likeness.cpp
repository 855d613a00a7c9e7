#include "analyse/plan/likeness.hpp"

#include <algorithm>

#include <hlogn/deviations.hpp>
#include <hlogn/stage_cost.hpp>

namespace hlogn {
namespace {

std::vector<double> telling_figures(const NodeGroup& group) {
  constexpr double kInMemory = 1e12;
  constexpr double kLargeMessage = 1 << 20;
  std::vector<double> figures{1.0 * group.cores,
                              1.0 * group.gpus,
                              group.cpu.fp64.at(group.cores).value,
                              group.cpu.bandwidth.at(group.cores, kInMemory).value,
                              path_seconds(group, "host.inter", 1),
                              path_seconds(group, "host.inter", kLargeMessage)};
  if (group.gpus > 0) {
    figures.insert(figures.end(),
                   {group.gpu.fp64.at(1).value, group.gpu.bandwidth.at(1, kInMemory).value,
                    path_seconds(group, "nccl.inter", kLargeMessage)});
  }
  // Another MPI or transport shows in the collectives, even where the ping-pong is the same.
  for (const CollectiveFit& fit : group.collectives) {
    for (const CollectiveFit::Size& size : fit.sizes) {
      for (const CollectiveFit::Point& point : size.points) figures.push_back(point.seconds);
    }
  }
  return figures;
}

bool has_all_of(const Machine& a, const Offer& of_a, const Machine& b, const Offer& of_b) {
  return std::ranges::all_of(of_b.partitions, [&](const Offer::Partition& wanted) {
    return wanted.nodes == 0 ||
           std::ranges::any_of(of_a.partitions, [&](const Offer::Partition& own) {
             return own.nodes > 0 &&
                    same_hardware(a, a.groups[own.group], b, b.groups[wanted.group]);
           });
  });
}

}  // namespace

bool same_hardware(const Machine& a, const NodeGroup& of_a, const Machine& b,
                   const NodeGroup& of_b) {
  // Two processors of which nothing is known have the same figures too.
  const Processor& main = of_a.gpus > 0 ? of_a.gpu : of_a.cpu;
  return main.fp64.at(1).relative() < 0.99 * deviation::kTypical &&
         of_a.cpu.model == of_b.cpu.model && of_a.gpu.model == of_b.gpu.model &&
         a.network.sizes == b.network.sizes && a.network.tapers == b.network.tapers &&
         telling_figures(of_a) == telling_figures(of_b);
}

bool same_hardware(const Machine& a, const Offer& of_a, const Machine& b, const Offer& of_b) {
  return has_all_of(a, of_a, b, of_b) && has_all_of(b, of_b, a, of_a);
}

}  // namespace hlogn
