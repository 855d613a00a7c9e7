#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include <hlogn/deviations.hpp>
#include <hlogn/processor.hpp>

namespace hlogn {
namespace {

Estimate between(double x0, Estimate y0, double x1, Estimate y1, double x) {
  const double t = std::log(x / x0) / std::log(x1 / x0);
  const double value = y0.value * std::pow(y1.value / y0.value, t);
  return {value, value * std::lerp(y0.relative(), y1.relative(), t)};
}

Estimate at_size(std::span<const RatePoint> row, double size) {
  const auto above = std::ranges::lower_bound(row, size, {}, &RatePoint::size);
  if (above == row.begin()) return row.front().value;
  if (above == row.end()) return row.back().value;
  return between((above - 1)->size, (above - 1)->value, above->size, above->value, size);
}

}  // namespace

Estimate RateTable::at(double threads, double size) const {
  const auto row = [&](int count) {
    return at_size(std::ranges::equal_range(points, count, {}, &RatePoint::threads), size);
  };
  threads = clamp_threads(threads);
  const auto above = std::ranges::find_if(points, [&](auto& p) { return p.threads >= threads; });
  if (above->threads == threads) return row(above->threads);
  const int below = (above - 1)->threads;
  return between(below, row(below), above->threads, row(above->threads), threads);
}

double RateTable::clamp_threads(double threads) const {
  return std::clamp<double>(threads, points.front().threads, points.back().threads);
}

double RateTable::clamp_size(double size) const {
  const auto [least, most] = std::ranges::minmax_element(points, {}, &RatePoint::size);
  return std::clamp(size, least->size, most->size);
}

double RateTable::distance(double size) const {
  double ratio = std::numeric_limits<double>::infinity();
  for (const RatePoint& point : points) {
    ratio = std::min(ratio, std::max(point.size / size, size / point.size));
  }
  return std::log2(ratio);
}

void RateTable::insert(const RatePoint& point) {
  const auto key = [](const RatePoint& p) { return std::pair(p.threads, p.size); };
  const auto at = std::ranges::lower_bound(points, key(point), {}, key);
  if (at != points.end() && key(*at) == key(point)) {
    *at = point;
  } else {
    points.insert(at, point);
  }
}

const KernelRate* Processor::find_kernel(std::string_view implementation,
                                         std::string_view kernel) const {
  const auto found = std::ranges::find_if(kernels, [&](const KernelRate& rate) {
    return rate.implementation == implementation && rate.kernel == kernel;
  });
  return found == kernels.end() ? nullptr : &*found;
}

Estimate scalar_rate(const Processor& processor, double threads) {
  if (processor.scalar.known()) return processor.scalar.at(threads);
  // Assumed: between cores of 2012 and of 2022, vector rates grew fivefold and scalar ones by half.
  constexpr double kVector = 17e9;
  constexpr double kScalar = 3e9;
  constexpr double kGrowth = 0.25;
  // Assumed: a GPU's warps then use an eighth of their lanes.
  constexpr double kOfGpu = 0.125;
  if (processor.launch.known()) return processor.fp64.at(threads) * kOfGpu;
  const double cores = processor.fp64.clamp_threads(threads);
  const double vector = processor.fp64.at(threads).value / cores / processor.flops_gain;
  const double rate = std::min(vector, kScalar * std::pow(vector / kVector, kGrowth));
  return Estimate{1, deviation::kGuess} * (rate * cores * processor.flops_gain);
}

RankRates rank_rates(const Processor& cpu, int ranks) {
  return {cpu.fp64.at(ranks) * (1.0 / ranks), cpu.bandwidth.at(ranks, kUncached) * (1.0 / ranks)};
}

}  // namespace hlogn
