#pragma once

#include <hlogn/cluster.hpp>
#include <hlogn/measurements.hpp>

namespace hlogn {

/// The cluster file's network; where that leaves out the switches, those of Slurm's topology.conf.
/// Throws InputError if neither tells them.
[[nodiscard]] Network network_of(const Cluster& cluster, const std::vector<Switch>& switches,
                                 std::vector<std::string>& notes);

}  // namespace hlogn
