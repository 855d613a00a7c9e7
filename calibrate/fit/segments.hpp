// Finds where a series of timings changes protocol.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <hlogn/calibrate/fit_curve.hpp>

namespace hlogn {

/// A line through the timings [first, end): base at the first one's size.
struct Segment {
  std::size_t first = 0;
  std::size_t end = 0;
  double base = 0;
  double per_byte = 0;
};

struct Segmentation {
  std::vector<Segment> segments;
  /// Of the logarithmic residuals, roughly.
  double noise = 0;
};

/// The best division of `timings`, which have distinct and rising sizes, into runs of two or more.
/// Dynamic programming gives the best for each count, and a penalised likelihood the count.
[[nodiscard]] Segmentation find_segments(std::span<const Timing> timings, int most_segments);

}  // namespace hlogn
