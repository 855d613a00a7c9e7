#pragma once

#include <optional>
#include <span>
#include <vector>

#include "evaluate/cost.hpp"
#include "evaluate/placement.hpp"

namespace hlogn {

/// A stretch of a program on every slice. Slices drift apart while they work alone, and meet at
/// each communication. So a stretch is a part alone, a part in step, and another part alone; two
/// stretches join into one of the same form, and a loop costs no more to evaluate than its body.
class Timeline {
 public:
  explicit Timeline(const Placement& placement);
  /// Each slice by itself.
  Timeline(const Placement& placement, std::vector<Cost> alone);
  /// All slices in step.
  Timeline(const Placement& placement, const Cost& together);

  void append(const Timeline& next);
  [[nodiscard]] Timeline repeated(double times) const;
  /// The branches run at once, but take turns on the rank's main thread.
  [[nodiscard]] static Timeline overlap(std::span<const Timeline> branches);

  /// Until the last slice is done.
  [[nodiscard]] Cost finish() const;

 private:
  /// The slowest slice; what it computes beyond the mean rank is the others' waiting.
  [[nodiscard]] Cost meet(const std::vector<Cost>& costs) const;

  const Placement* placement_;
  std::vector<Cost> head_;
  std::optional<Cost> middle_;
  std::vector<Cost> tail_;
};

}  // namespace hlogn
