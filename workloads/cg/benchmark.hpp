#pragma once

#include "cg/problem.hpp"
#include "common/driver.hpp"

namespace hlogn::workloads::cg {

[[nodiscard]] Program program(const Problems& problems = official_problems);

}  // namespace hlogn::workloads::cg
