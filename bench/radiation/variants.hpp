#pragma once

#include <algorithm>
#include <array>

#include <hlogn/platform/timer.hpp>

#include "radiation/profiles.hpp"

namespace hlogn::workloads::radiation {

using Times = std::array<double, 5>;

inline double median(Times times) {
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

/// Prints a JSON line for each shape of the GPU's kernel, and for each ceiling on its speed.
void time_gpu_variants(const Coefficients& coefficients, const Profiles& profiles);

}  // namespace hlogn::workloads::radiation
