#include <algorithm>
#include <cmath>

#include <hlogn/calibrate/statistics.hpp>

namespace hlogn {

double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  const double position = fraction * (values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)], position - below);
}

double log_spread(std::vector<double> values) {
  std::erase_if(values, [](double value) { return value <= 0; });
  const double count = values.size();
  if (count < 2) return 0;
  const double centre = median(values);
  for (double& value : values) value = std::abs(std::log(value / centre));
  // The second factor undoes the bias of small samples.
  return 1.4826 * count / (count - 0.8) * median(std::move(values));
}

}  // namespace hlogn
