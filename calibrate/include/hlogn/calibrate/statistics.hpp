#pragma once

#include <vector>

namespace hlogn {

/// Interpolates between order statistics; `values` must not be empty.
[[nodiscard]] double quantile(std::vector<double> values, double fraction);
[[nodiscard]] inline double median(std::vector<double> values) {
  return quantile(std::move(values), 0.5);
}

/// The standard deviation of the logarithms of positive values, from their median absolute
/// deviation, so that a few wild ones do not count. 0 for fewer than two.
[[nodiscard]] double log_spread(std::vector<double> values);

}  // namespace hlogn
