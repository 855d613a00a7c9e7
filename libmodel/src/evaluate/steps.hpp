#pragma once

#include <string_view>

#include "evaluate/timeline.hpp"
#include "nouns/scope.hpp"

namespace hlogn {

/// All that the steps of one prediction are evaluated against, and where they leave their record.
struct Run {
  const Machine& machine;
  const Placement& placement;
  Scope& scope;
  std::string_view implementation;
  Prediction& prediction;
  const TimedOn* timed_on = nullptr;
};

/// The steps in order, once; the loops around them run them `times` in all.
[[nodiscard]] Timeline evaluate(const std::vector<Step>& steps, const Run& run, double times = 1);

}  // namespace hlogn
