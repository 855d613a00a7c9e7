#pragma once

#include <optional>
#include <span>

#include <hlogn/curve.hpp>

namespace hlogn {

struct Timing {
  double bytes = 0;
  double seconds = 0;
  /// The part of `seconds` that other stages explain; the curve is fitted to the rest.
  double explained = 0;
};

struct CurveFitOptions {
  /// 1 gives a textbook line. The data decide how many of these are used.
  int most_ranges = 8;
  /// Also fit four times without a quarter of the sizes, to get the error on those.
  bool hold_out = true;
};

inline constexpr int kLeastSizes = 3;

/// Fits a piecewise line to timings in any order, repeats included: logarithmic residuals, a
/// robust loss, a positive base, a slope of zero or more, and breakpoints found from the data.
/// Empty if there are fewer than kLeastSizes different sizes. Thread-safe.
[[nodiscard]] std::optional<Curve> fit_curve(std::span<const Timing> timings,
                                             const CurveFitOptions& options = {});

}  // namespace hlogn
