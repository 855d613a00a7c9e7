#include <algorithm>
#include <cmath>

#include <hlogn/curve.hpp>
#include <hlogn/deviations.hpp>

namespace hlogn {
namespace {

constexpr double kFarAbove = 1.25;

/// The one after that which holds the size.
auto range_after(const std::vector<Range>& ranges, double bytes) {
  return std::ranges::upper_bound(ranges.begin() + 1, ranges.end(), bytes, {}, &Range::from);
}

}  // namespace

Range Curve::range_at(double bytes) const {
  const auto next = range_after(ranges, bytes);
  const Range& own = next[-1];
  const double last = own.measured_to;
  if (next == ranges.end() || last < own.from || bytes <= last) return own;
  const double start = own.at(last);
  const double end = std::max(next->base.value, start);
  if (own.at(next->from) <= kFarAbove * end) return own;
  return {last, last, {start, own.base.sigma}, {(end - start) / (next->from - last)}};
}

Estimate Curve::at(double bytes) const {
  bytes = std::max(bytes, 1.0);
  const Range range = range_at(bytes);
  const double value = range.at(bytes);
  const double from_base = range.base.sigma;
  const double from_slope = (bytes - range.from) * range.per_byte.sigma;
  double variance = from_base * from_base + from_slope * from_slope +
                    2 * range.correlation * from_base * from_slope + std::pow(spread * value, 2);
  if (range.measured_to > 0 && bytes > range.measured_to) {
    if (const auto next = range_after(ranges, bytes); next == ranges.end()) {
      const double doublings = std::log2(bytes / range.measured_to);
      variance += std::pow(value * std::min(deviation::kPerMessageDoubling * doublings,
                                            deviation::kMostBeyondMessages),
                           2);
    } else {
      // The switch lies somewhere between two measured sizes, so may already be behind us.
      const double chance = (bytes - range.measured_to) / (next->from - range.measured_to);
      variance += chance * std::pow(std::min(std::abs(next->at(bytes) - value), value), 2) / 2;
    }
  }
  return {value, std::sqrt(std::max(variance, 0.0))};
}

Curve Curve::line(Estimate base, Estimate per_byte, Origin origin) {
  return {.ranges = {{.base = base, .per_byte = per_byte}}, .origin = std::move(origin)};
}

}  // namespace hlogn
