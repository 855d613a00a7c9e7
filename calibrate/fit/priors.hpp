// What stands in where nothing was measured: published figures, fractions of a spec sheet's
// peaks, and last a typical value. docs/calibration.md lists each assumption.
#pragma once

#include <string_view>

#include <hlogn/cluster.hpp>
#include <hlogn/machine.hpp>

namespace hlogn {

/// The group's figures for a stage, over the cluster's. Empty members were not given.
[[nodiscard]] StageFigures given_figures(const Cluster& cluster, const NodeSpec& node,
                                         std::string_view stage);

[[nodiscard]] Stage prior_stage(const Cluster& cluster, const NodeSpec& node, int cores,
                                std::string_view name);
[[nodiscard]] Processor prior_cpu(const NodeSpec& node, int cores);
[[nodiscard]] Processor prior_gpu(const NodeSpec& node);

}  // namespace hlogn
