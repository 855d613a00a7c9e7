#pragma once

#include <map>
#include <optional>
#include <vector>

#include <hlogn/estimate.hpp>

namespace hlogn {

/// One protocol's line: seconds = base + (bytes - from) * per_byte.
struct Range {
  double from = 1;
  /// The largest size measured in this range; 0 if none was.
  double measured_to = 0;
  Estimate base;
  Estimate per_byte;
  /// Between the errors of `base` and `per_byte`.
  double correlation = 0;

  [[nodiscard]] double at(double bytes) const {
    return base.value + (bytes - from) * per_byte.value;
  }
  /// False if the data cannot tell the slope from zero.
  [[nodiscard]] bool slope_identified() const { return per_byte.value > kZ90 * per_byte.sigma; }
};

/// Seconds as a piecewise linear function of message size. Jumps are allowed.
struct Curve {
  /// By rising `from`; the first starts at 1 byte. Empty if nothing is known of this quantity.
  std::vector<Range> ranges;
  /// Standard deviation of the logarithm of a new measurement about the line.
  double spread = 0;
  Origin origin;
  /// Of `per_byte`, where it differs: a published bandwidth beside an assumed latency.
  std::optional<Origin> slope_origin;
  /// Median of |predicted / measured - 1| over sizes that were left out of the fit in turn.
  std::optional<double> held_out_error;
  /// For plots: the median seconds at each size that a stage's time was fitted to.
  std::map<double, double> measured;

  [[nodiscard]] bool known() const { return !ranges.empty(); }
  /// The line that holds at this size. One that would climb far above the next range's start holds
  /// only as far as it was measured, and a straight line then leads to that start.
  [[nodiscard]] Range range_at(double bytes) const;
  /// The uncertainty grows beyond the measured sizes, and where a jump may lie on either side.
  [[nodiscard]] Estimate at(double bytes) const;

  /// base + (bytes - 1) * per_byte for all sizes.
  [[nodiscard]] static Curve line(Estimate base, Estimate per_byte, Origin origin);
};

}  // namespace hlogn
