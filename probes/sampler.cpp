#include "sampler.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace hlogn::probes {
namespace {

/// A midpoint further than this from the line between its neighbours hides a switch.
constexpr double kBend = 0.04;
/// Bisection ends when the two sides are this close, or when it has used this many sizes.
constexpr double kResolution = 0.02;
constexpr std::size_t kMostExtraSizes = 36;
constexpr std::size_t kSmallestRefined = 32;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// Relative to the median, from the samples' median absolute deviation.
double standard_error(const Point& point) {
  std::vector<double> deviations;
  deviations.reserve(point.samples.size());
  for (const double s : point.samples) deviations.push_back(std::abs(s - point.seconds));
  return 1.253 * 1.483 * median(deviations) / std::sqrt(deviations.size()) / point.seconds;
}

}  // namespace

std::vector<Point> sample(const Team& team, std::span<const std::size_t> sizes,
                          const Operation& operation, const SamplerOptions& options) {
  // A difference of two timings can come out at or below zero.
  const auto time = [&](std::size_t bytes, int repeats) {
    return std::max(team(operation(bytes, repeats)), 1e-10);
  };
  std::vector<Point> points(sizes.size());
  std::vector<int> repeats(sizes.size());
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    // The first call sets up connections and touches pages, and is never kept.
    double seconds = time(sizes[i], 1);
    if (seconds < options.seconds_per_size / 10) seconds = std::min(seconds, time(sizes[i], 4));
    repeats[i] = static_cast<int>(
        std::clamp<double>(std::ceil(options.sample_seconds / seconds), 1, options.most_repeats));
    points[i].bytes = sizes[i];
    open.push_back(i);
  }
  while (!open.empty()) {
    for (const std::size_t i : open) {
      Point& point = points[i];
      // Brings caches, and any traffic shaper, into this size's steady state.
      if (point.seconds < options.seconds_per_size / 10) time(point.bytes, (repeats[i] + 3) / 4);
      point.samples.push_back(time(point.bytes, repeats[i]));
      point.seconds = median(point.samples);
    }
    std::erase_if(open, [&](std::size_t i) {
      const Point& point = points[i];
      const auto count = std::ssize(point.samples);
      return count >= options.most_samples ||
             (count >= 3 && count * repeats[i] * point.seconds >= options.seconds_per_size) ||
             (count >= options.least_samples && standard_error(point) <= options.tolerance);
    });
  }
  return points;
}

void sweep(const Team& team, std::size_t most_bytes, const Operation& operation,
           const std::function<void(const Point&)>& emit, const SamplerOptions& options) {
  std::map<std::size_t, Point> known;
  const auto measure = [&](const std::vector<std::size_t>& sizes) {
    for (const Point& point : sample(team, sizes, operation, options)) {
      emit(known[point.bytes] = point);
    }
  };
  using Interval = std::pair<std::size_t, std::size_t>;
  std::vector<Interval> intervals;
  std::vector<std::size_t> sizes = sizes_up_to(most_bytes);
  for (std::size_t i = 1; i < sizes.size(); ++i) {
    if (sizes[i - 1] >= kSmallestRefined && sizes[i] > sizes[i - 1] + 1) {
      intervals.emplace_back(sizes[i - 1], sizes[i]);
    }
  }
  for (std::size_t budget = kMostExtraSizes; !sizes.empty() || !intervals.empty();) {
    for (const auto& [low, high] : intervals) sizes.push_back((low + high) / 2);
    std::ranges::sort(sizes);
    measure(std::exchange(sizes, {}));

    std::multimap<double, Interval, std::greater<>> bent;
    for (const auto& [low, high] : intervals) {
      const Point& middle = known[(low + high) / 2];
      const double rise_before = middle.seconds - known[low].seconds;
      const double rise_after = known[high].seconds - middle.seconds;
      const double bend = std::abs(rise_before - rise_after) / 2 / middle.seconds;
      const Interval half = std::abs(rise_before) > std::abs(rise_after)
                                ? Interval{low, middle.bytes}
                                : Interval{middle.bytes, high};
      if (bend > std::max(kBend, 3 * standard_error(middle)) &&
          half.second - half.first > std::max(kResolution * half.first, 1.0)) {
        bent.emplace(bend, half);
      }
    }
    intervals.clear();
    for (const auto& entry : bent) {
      if (intervals.size() < (budget + 2) / 3) intervals.push_back(entry.second);
    }
    budget -= intervals.size();
  }
}

std::vector<std::size_t> sizes_up_to(std::size_t most, std::size_t factor, std::size_t least) {
  std::vector<std::size_t> sizes;
  for (std::size_t size = least; size < most; size *= factor) sizes.push_back(size);
  sizes.push_back(most);
  return sizes;
}

}  // namespace hlogn::probes
