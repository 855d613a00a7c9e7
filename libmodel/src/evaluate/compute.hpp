#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <hlogn/workload.hpp>

#include "evaluate/cost.hpp"
#include "evaluate/placement.hpp"

namespace hlogn {

/// One rank's part of one compute step.
struct Work {
  std::string_view implementation;
  std::string_view kernel;
  /// "cpu", "gpu" or "hybrid".
  std::string_view device = "cpu";
  bool single_precision = false;
  double flops = 0;
  double bytes = 0;
  double working_set = 0;
  /// In place of flops and bytes.
  double seconds = 0;
  /// At most this many of the rank's threads take part.
  int most_threads = kMaxCores;
  /// On a GPU: kernels launched before one wait, and the bytes staged in before and out after.
  double launches = 1;
  double copy_in = 0;
  double copy_out = 0;
  /// The work is the mean over ranks, and each rank takes a part in proportion to its speed.
  bool balanced = false;
  /// Where `seconds` were measured, if that is known.
  const TimedOn* timed_on = nullptr;
};

/// What the step costs a rank of each slice. It is done `times` in the whole run: that count, each
/// slice's weight and its CPU/GPU split are recorded in `prediction`.
[[nodiscard]] std::vector<Cost> compute_cost(const Placement& placement, const Work& work,
                                             double times, Prediction& prediction);

}  // namespace hlogn
