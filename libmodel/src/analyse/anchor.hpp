#pragma once

#include <span>

#include <hlogn/predict.hpp>

namespace hlogn {

/// Measured over modelled time, of computing and of collaboration.
struct Anchor {
  double compute = 1;
  double collaboration = 1;

  /// Throws InputError unless some row is a run of the workload on several nodes.
  [[nodiscard]] static Anchor of(const Machine& machine, const Workload& workload,
                                 std::span<const Measurement> rows);
  [[nodiscard]] Prediction apply(Prediction prediction) const;
};

}  // namespace hlogn
