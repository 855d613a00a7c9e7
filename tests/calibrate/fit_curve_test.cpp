// The curve fit on synthetic measurements, whose true parameters are known.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <random>

#include <hlogn/calibrate/fit_curve.hpp>

#include "fixtures.hpp"

namespace hlogn::testing {
namespace {

/// Eager, rendezvous from 4 KiB, and a slower pipeline from 256 KiB.
const Curve kThreeProtocols{.ranges = {{1, 0, {2 * kUs}, {0.5 * kNs}},
                                       {4096, 0, {7 * kUs}, {0.1 * kNs}},
                                       {262144, 0, {50 * kUs}, {0.16 * kNs}}}};
const Curve kOneProtocol = line(2 * kUs, 0.2 * kNs);

/// The standard library's distributions differ between implementations; these do not.
class Noise {
 public:
  Noise(unsigned seed, double spread, double outliers)
      : random_(seed), spread_(spread), outliers_(outliers) {}

  double plain() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return std::exp(spread_ * radius * std::cos(2 * std::numbers::pi * uniform()));
  }
  /// An outlier is 3 to 10 times too slow.
  double with_outliers() { return uniform() < outliers_ ? 3 + 7 * uniform() : plain(); }

 private:
  double uniform() { return (random_() + 0.5) / 0x1p32; }

  std::mt19937 random_;
  double spread_;
  double outliers_;
};

/// From 1 B to 4 MiB.
std::vector<Timing> measure(const Curve& truth, Noise& noise, int sizes_per_doubling, int repeats) {
  std::vector<Timing> timings;
  for (int step = 0; step <= 22 * sizes_per_doubling; ++step) {
    const double bytes = std::round(std::exp2(static_cast<double>(step) / sizes_per_doubling));
    for (int r = 0; r < repeats; ++r) {
      timings.push_back({bytes, truth.at(bytes).value * noise.with_outliers()});
    }
  }
  return timings;
}

Curve fit(const std::vector<Timing>& timings) {
  return fit_curve(timings, {.hold_out = false}).value();
}

bool finds_the_breaks(const Curve& curve, double one_sample) {
  if (curve.ranges.size() != 3) return false;
  return std::ranges::equal(curve.ranges, kThreeProtocols.ranges, [&](auto& found, auto& truth) {
    return std::abs(std::log(found.from / truth.from)) <= std::log(one_sample) + 1e-3;
  });
}

/// Exchanges over TCP: the two sizes that bracket the jump at 64 KiB make a line of 52 ns a byte.
TEST(FitCurve, TheSlopeOfAJumpIsNotCarriedOn) {
  const std::vector<Timing> timings{{12288, 20 * kUs},   {16384, 27 * kUs},   {24576, 40 * kUs},
                                    {28672, 48 * kUs},   {32768, 58 * kUs},   {49152, 109 * kUs},
                                    {57344, 121 * kUs},  {61440, 123 * kUs},  {63488, 121 * kUs},
                                    {64512, 151 * kUs},  {65536, 204 * kUs},  {98304, 277 * kUs},
                                    {131072, 382 * kUs}, {196608, 540 * kUs}, {229376, 669 * kUs},
                                    {262144, 796 * kUs}, {393216, 1163 * kUs}};
  const Curve stored{.ranges = {{1, 63488, {8 * kUs}, {1.8 * kNs}},
                                {63993, 65536, {124 * kUs}, {52 * kNs}},
                                {98304, 393216, {277 * kUs}, {3 * kNs}}}};
  const Curve fitted = fit(timings);
  for (const Range& range : fitted.ranges) EXPECT_LT(range.per_byte.value, 10 * kNs);
  for (const Curve& curve : {fitted, stored}) {
    EXPECT_NEAR(curve.at(90000).value, 259 * kUs, 20 * kUs);
  }
}

TEST(FitCurve, ExactDataGiveExactParameters) {
  Noise none(1, 0, 0);
  const Curve curve = fit_curve(measure(kThreeProtocols, none, 1, 1)).value();
  ASSERT_TRUE(finds_the_breaks(curve, 1));
  for (const double bytes : {1.0, 3000.0, 5000.0, 1e6, 1e8}) {
    EXPECT_THAT(curve.at(bytes).value, Within(kThreeProtocols.at(bytes).value, 1e-6));
  }
  EXPECT_LT(curve.held_out_error.value(), 1e-6);
}

TEST(FitCurve, PowersOfTwoShowThreeRangesOrOne) {
  constexpr int kTrials = 200;
  int three = 0;
  int one = 0;
  for (int seed = 0; seed < kTrials; ++seed) {
    Noise noise(seed, 0.02, 0);
    three += finds_the_breaks(fit(measure(kThreeProtocols, noise, 1, 1)), 2) ? 1 : 0;
    one += fit(measure(kOneProtocol, noise, 1, 1)).ranges.size() == 1 ? 1 : 0;
  }
  std::printf("three ranges found in %d, and one in %d, of %d\n", three, one, kTrials);
  EXPECT_GE(three, 0.97 * kTrials);
  EXPECT_GE(one, 0.97 * kTrials);
}

struct Tally {
  int trials = 0;
  int breaks_found = 0;
  int all_within_5_percent = 0;
  std::array<double, 2> parameters_covered{};
  std::array<double, 2> predictions_covered{};
};

/// 3% noise and 2% gross outliers.
Tally run_trials(int trials, int sizes_per_doubling, int repeats) {
  Tally tally{trials};
  const auto count = [](std::array<double, 2>& covered, bool inside) {
    covered[0] += inside ? 1 : 0;
    ++covered[1];
  };
  for (int seed = 0; seed < trials; ++seed) {
    Noise noise(1000 + seed, 0.03, 0.02);
    const Curve curve = fit(measure(kThreeProtocols, noise, sizes_per_doubling, repeats));
    for (const double bytes : {5.0, 100.0, 1500.0, 9000.0, 1e5, 7e5, 3e6}) {
      const Estimate predicted = curve.at(bytes);
      const double measured = kThreeProtocols.at(bytes).value * noise.plain();
      count(tally.predictions_covered,
            std::abs(std::log(measured / predicted.value)) <= kZ90 * predicted.relative());
    }
    if (!finds_the_breaks(curve, std::exp2(1.0 / sizes_per_doubling))) continue;
    ++tally.breaks_found;
    bool close = true;
    for (std::size_t r = 0; r < 3; ++r) {
      const Range& found = curve.ranges[r];
      const Range& truth = kThreeProtocols.ranges[r];
      for (const auto& [estimate, value] : {std::pair(found.base, truth.at(found.from)),
                                            std::pair(found.per_byte, truth.per_byte.value)}) {
        close = close && std::abs(estimate.value / value - 1) <= 0.05;
        count(tally.parameters_covered, std::abs(estimate.value - value) <= kZ90 * estimate.sigma);
      }
    }
    tally.all_within_5_percent += close ? 1 : 0;
  }
  std::printf(
      "of %d: breaks found in %d, all six parameters within 5%% in %d; intervals cover "
      "%.1f%% of parameters and %.1f%% of new measurements\n",
      trials, tally.breaks_found, tally.all_within_5_percent,
      100 * tally.parameters_covered[0] / tally.parameters_covered[1],
      100 * tally.predictions_covered[0] / tally.predictions_covered[1]);
  return tally;
}

void expect_honest_intervals(const Tally& tally) {
  for (const auto& covered : {tally.parameters_covered, tally.predictions_covered}) {
    EXPECT_THAT(covered[0] / covered[1],
                ::testing::AllOf(::testing::Ge(0.85), ::testing::Le(0.95)));
  }
}

TEST(FitCurve, RecoversParametersAndBreaksThroughNoiseAndOutliers) {
  const Tally tally = run_trials(200, 2, 7);
  EXPECT_GE(tally.breaks_found, 198);
  EXPECT_GE(tally.all_within_5_percent, 194);
  expect_honest_intervals(tally);
}

TEST(FitCurve, IntervalsStayHonestOnOneSampleAtEachPowerOfTwo) {
  const Tally tally = run_trials(400, 1, 1);
  EXPECT_GE(tally.breaks_found, 0.9 * tally.trials);
  expect_honest_intervals(tally);
}

TEST(FitCurve, ASlopeMayRiseAndItsLineBeNegativeAtZero) {
  const Curve shaped{
      .ranges = {{1, 0, {8 * kUs}, {0.5 * kNs}}, {16384, 0, {16.2 * kUs}, {3.3 * kNs}}}};
  Noise noise(3, 0.01, 0);
  const Curve curve = fit(measure(shaped, noise, 1, 1));
  ASSERT_EQ(curve.ranges.size(), 2);
  EXPECT_LT(curve.ranges[1].at(0), 0);
  EXPECT_THAT(curve.at(24000).value, Within(shaped.at(24000).value, 0.05));
}

TEST(FitCurve, StaysPhysicalAndFlagsWhatItCannotSee) {
  const Curve falling = fit({{1, 3 * kUs}, {2, 2.9 * kUs}, {4, 2.8 * kUs}, {8, 2.7 * kUs}});
  EXPECT_GE(falling.ranges.back().per_byte.value, 0);
  EXPECT_FALSE(falling.ranges.back().slope_identified());
  EXPECT_FALSE(fit_curve(std::vector<Timing>{{0, 1}, {8, 1}, {8, 1}, {16, 1}}));
}

TEST(FitCurve, FitsWhatOtherStagesLeave) {
  Noise none(1, 0, 0);
  std::vector<Timing> timings = measure(kOneProtocol, none, 1, 1);
  for (Timing& timing : timings) timing.seconds += timing.explained = 5 * kUs + timing.bytes * kNs;
  EXPECT_THAT(fit(timings).at(1e4).value, Within(kOneProtocol.at(1e4).value, 1e-4));
}

TEST(FitCurve, ManySizesAreThinnedOut) {
  std::vector<Timing> timings;
  for (int bytes = 1; bytes < 1 << 20; bytes += 16) {
    timings.push_back({1.0 * bytes, kThreeProtocols.at(bytes).value});
  }
  EXPECT_TRUE(finds_the_breaks(fit(timings), 1.2));
}

}  // namespace
}  // namespace hlogn::testing
