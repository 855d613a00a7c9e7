#pragma once

#include "common/driver.hpp"
#include "ep/problem.hpp"

namespace hlogn::workloads::ep {

[[nodiscard]] Program program(const Problems& problems = official_problems);

}  // namespace hlogn::workloads::ep
