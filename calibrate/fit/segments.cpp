#include "fit/segments.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <hlogn/calibrate/statistics.hpp>

namespace hlogn {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// Wiggles below this part of the time are never worth another range.
constexpr double kLeastNoise = 0.015;
/// Residuals follow Student's t with this many degrees of freedom.
constexpr double kTails = 4;
/// What calling a spike an outlier costs; less than a range, so that none is made for it.
constexpr double kOutlierCost = 4.5;
/// The power of the size by which a time may grow within a range. Steeper lines span a jump.
constexpr double kSteepest = 6;

class Series {
 public:
  explicit Series(std::span<const Timing> timings) : timings_(timings), spike_(timings.size()) {
    std::vector<double> roughness;
    for (std::size_t i = 1; i + 1 < size(); ++i) {
      const Timing& before = timings[i - 1];
      const Timing& after = timings[i + 1];
      const double t = (timings[i].bytes - before.bytes) / (after.bytes - before.bytes);
      const double between = std::lerp(before.seconds, after.seconds, t);
      roughness.push_back(std::abs(std::log(timings[i].seconds / between)) / std::sqrt(1.5));
    }
    noise_ = std::max(1.4826 * median(roughness), kLeastNoise);
    for (std::size_t i = 0; i < size(); ++i) spike_[i] = is_spike(i);
  }

  [[nodiscard]] std::size_t size() const { return timings_.size(); }

  /// Reweighted least squares: close enough to the logarithmic fit to rank divisions.
  [[nodiscard]] Segment fit(std::size_t first, std::size_t end) const {
    Segment line{first, end};
    for (int pass = 0; pass < 3; ++pass) {
      double sw = 0, sx = 0, sy = 0, sxx = 0, sxy = 0;
      for (std::size_t i = first; i < end; ++i) {
        const Timing& t = timings_[i];
        double scale = t.seconds;
        double weight = spike_[i] ? 1e-6 : 1;
        if (pass > 0) {
          scale = predicted(line, i);
          const double z = (t.seconds - scale) / (std::min(scale, t.seconds) * noise_);
          weight = spike_[i] && std::abs(z) > 3 ? 1e-9 : 1 / (1 + z * z / kTails);
        }
        const double w = weight / (scale * scale);
        const double x = t.bytes - timings_[first].bytes;
        const double y = t.seconds - t.explained;
        sw += w, sx += w * x, sy += w * y, sxx += w * x * x, sxy += w * x * y;
      }
      const double spread = sw * sxx - sx * sx;
      line.per_byte = spread > 0 ? std::max((sw * sxy - sx * sy) / spread, 0.0) : 0;
      line.base = std::max((sy - line.per_byte * sx) / sw, 1e-3 * timings_[first].seconds);
    }
    return line;
  }

  /// The negative log-likelihood, but for the term in the noise itself.
  [[nodiscard]] double cost(const Segment& line, double noise) const {
    double total = 0;
    for (std::size_t i = line.first; i < line.end; ++i) {
      const double z = std::log(timings_[i].seconds / predicted(line, i)) / noise;
      const double loss = (kTails + 1) / 2 * std::log1p(z * z / kTails);
      total += spike_[i] ? std::min(loss, kOutlierCost) : loss;
    }
    return total;
  }

  [[nodiscard]] bool spans_jump(const Segment& line) const {
    return line.per_byte * timings_[line.end - 1].bytes > kSteepest * predicted(line, line.end - 1);
  }

  [[nodiscard]] double noise() const { return noise_; }

 private:
  [[nodiscard]] double predicted(const Segment& line, std::size_t i) const {
    return timings_[i].explained + line.base +
           line.per_byte * (timings_[i].bytes - timings_[line.first].bytes);
  }

  /// Times rise with size, and seldom faster than in proportion. A point that breaks this on one
  /// side only may start a new protocol; one that stands out from both neighbours does not.
  [[nodiscard]] bool is_spike(std::size_t i) const {
    const double margin = 1 + 4 * noise_;
    const auto per_byte = [&](std::size_t k) { return timings_[k].seconds / timings_[k].bytes; };
    const auto above = [&](std::size_t k, std::size_t other) {
      return other > k ? timings_[k].seconds > margin * timings_[other].seconds
                       : per_byte(k) > margin * per_byte(other);
    };
    if (i == 0) return above(0, 1) || above(1, 0);
    if (i + 1 == size()) return above(i, i - 1) || above(i - 1, i);
    const auto [low, high] = std::minmax(timings_[i - 1].seconds, timings_[i + 1].seconds);
    return timings_[i].seconds > margin * high || timings_[i].seconds * margin < low ||
           (above(i, i - 1) && per_byte(i) > margin * per_byte(i + 1) && !above(i + 1, i - 1));
  }

  std::span<const Timing> timings_;
  std::vector<bool> spike_;
  double noise_ = 0;
};

/// The noise under which these segments are likeliest, and their cost then.
std::pair<double, double> profile(const Series& series, const std::vector<Segment>& segments) {
  std::pair best{kInfinity, kLeastNoise};
  for (int step = 0; step < 36; ++step) {
    const double noise = kLeastNoise * std::pow(1.15, step);
    double cost = series.size() * std::log(noise);
    for (const Segment& segment : segments) cost += series.cost(segment, noise);
    best = std::min(best, {cost, noise});
  }
  return best;
}

}  // namespace

Segmentation find_segments(std::span<const Timing> timings, int most_segments) {
  const Series series(timings);
  const std::size_t n = series.size();
  const std::size_t most = std::min<std::size_t>(most_segments, n / 2);

  // best[k][end]: the least cost of k segments that cover [0, end), and the last of them.
  std::vector best(most + 1, std::vector(n + 1, std::pair(kInfinity, Segment{})));
  best[0][0].first = 0;
  for (std::size_t end = most == 1 ? n : 2; end <= n; ++end) {
    for (std::size_t first = 0; first + 2 <= end && (first == 0 || most > 1); ++first) {
      const Segment line = series.fit(first, end);
      if (series.spans_jump(line) && end - first < n) continue;
      const double cost = series.cost(line, series.noise());
      for (std::size_t k = 1; k <= most; ++k) {
        const double total = best[k - 1][first].first + cost;
        if (total < best[k][end].first) best[k][end] = {total, line};
      }
    }
  }

  // Schwarz's penalty for a base, a slope and a position, and a margin for the search over
  // positions.
  const double penalty = 1.5 * std::log(n) + 3;
  Segmentation chosen;
  double least = kInfinity;
  for (std::size_t count = 1; count <= most; ++count) {
    if (best[count][n].first == kInfinity) continue;
    std::vector<Segment> segments(count);
    for (std::size_t k = count, end = n; k > 0; end = segments[--k].first) {
      segments[k - 1] = best[k][end].second;
    }
    const auto [cost, noise] = profile(series, segments);
    if (cost + penalty * count < least) {
      least = cost + penalty * count;
      chosen = {segments, noise};
    }
  }
  return chosen;
}

}  // namespace hlogn
