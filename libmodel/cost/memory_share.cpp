#include <algorithm>
#include <cmath>
#include <vector>

#include <hlogn/deviations.hpp>
#include <hlogn/memory_share.hpp>

namespace hlogn {
namespace {

/// A share that a lone rank may have, with data that no cache holds.
class ShareGuess {
 public:
  ShareGuess(const Processor& cpu, double lone) : cpu_(&cpu), lone_(lone) {}

  /// Over the lone rank's.
  [[nodiscard]] double time(int busy, double working_set) const {
    return blend(lone_, busy * cpu_->fp64.at(1).value / cpu_->fp64.at(busy).value,
                 memory(busy, working_set));
  }
  [[nodiscard]] double share(int busy, double working_set) const {
    return lone_ * memory(busy, working_set) / time(busy, working_set);
  }

 private:
  [[nodiscard]] double memory(int busy, double working_set) const {
    return busy * cpu_->bandwidth.at(1, kUncached).value /
           cpu_->bandwidth.at(busy, working_set > 0 ? working_set : kUncached).value;
  }

  const Processor* cpu_;
  double lone_;
};

double usual_working_set(const TimedOn& timed) {
  return std::sqrt(timed.least_working_set * timed.most_working_set);
}

/// The mean and the deviation of a figure over all shares, each weighed by how well it explains
/// what was timed. Assumed: before that, the share's root is even, since most programs leave one
/// core's bus idle for most of the time.
Estimate over_shares(const TimedOn& timed, const Processor& cpu, auto figure) {
  constexpr int kGuesses = 24;
  const double bytes = usual_working_set(timed);
  const auto [emptiest, least] = *timed.slowdowns.begin();
  const auto [fullest, most] = *timed.slowdowns.rbegin();
  // Its tails are heavy, so that a slowdown which no share explains still leaves a spread.
  const auto likelihood = [](double miss, double sigma) {
    return std::pow(1 + std::pow(miss / sigma, 2) / 8, -4.5);
  };
  double weights = 0;
  double sum = 0;
  double squares = 0;
  for (int i = 0; i < kGuesses; ++i) {
    const ShareGuess guess(cpu, std::pow((i + 0.5) / kGuesses, 2));
    const double expected = guess.time(fullest, bytes) / guess.time(emptiest, bytes);
    double weight = likelihood(std::log(most / least / expected),
                               std::hypot(timed.slowdown_deviation, deviation::kSlowdown));
    if (timed.memory_share) {
      weight *= likelihood(guess.share(timed.ranks, bytes) - *timed.memory_share,
                           deviation::kMemoryShare);
    }
    const double value = figure(guess);
    weights += weight;
    sum += weight * value;
    squares += weight * value * value;
  }
  const double mean = sum / weights;
  return {mean, std::sqrt(std::max(squares / weights - mean * mean, 0.0))};
}

double slowdown_within(const std::map<int, double>& slowdowns, int busy) {
  const auto above = slowdowns.lower_bound(busy);
  if (above->first == busy) return above->second;
  const auto below = std::prev(above);
  return std::lerp(below->second, above->second,
                   1.0 * (busy - below->first) / (above->first - below->first));
}

}  // namespace

double blend(double memory_share, double arithmetic, double memory) {
  return std::hypot(std::sqrt(1 - memory_share * memory_share) * arithmetic, memory_share * memory);
}

std::optional<double> memory_share(const TimedOn& timed, const Processor& cpu) {
  if (timed.slowdowns.size() < 2) return std::nullopt;
  const Estimate share = over_shares(timed, cpu, [&](const ShareGuess& guess) {
    return guess.share(timed.ranks, usual_working_set(timed));
  });
  return share.sigma < 1.5 * deviation::kMemoryShare ? std::optional(share.value) : std::nullopt;
}

Estimate sharing_factor(const TimedOn& timed, const Processor& cpu, int busy, double working_set) {
  if (timed.slowdowns.empty()) return {1, 0};
  const int timed_busy =
      std::clamp(busy, timed.slowdowns.begin()->first, timed.slowdowns.rbegin()->first);
  if (timed.most_working_set == 0) working_set = 0;
  const double timed_set =
      working_set > 0 ? std::clamp(working_set, timed.least_working_set, timed.most_working_set)
                      : 0;
  const double measured = slowdown_within(timed.slowdowns, timed_busy);
  const double doubt =
      timed.slowdown_deviation * std::abs(std::log(1.0 * timed_busy / timed.ranks)) /
      std::log(
          std::max(1.0 * timed.slowdowns.rbegin()->first / timed.slowdowns.begin()->first, 2.0));
  if (busy == timed_busy && working_set == timed_set) return Estimate{1, doubt} * measured;
  const Estimate change = over_shares(timed, cpu, [&](const ShareGuess& guess) {
    return std::log(guess.time(busy, working_set) / guess.time(timed_busy, timed_set));
  });
  return Estimate{1, std::hypot(change.sigma, doubt)} * (measured * std::exp(change.value));
}

}  // namespace hlogn
