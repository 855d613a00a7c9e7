#pragma once

#include <hlogn/calibrate/accept.hpp>

namespace hlogn {

/// The readings that fall short of their group's others, or of what the cluster file promises.
[[nodiscard]] std::vector<Finding> judge(const std::vector<Reading>& readings,
                                         const Cluster& cluster, double tolerance);

}  // namespace hlogn
