#include "profile/laws.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include <hlogn/calibrate/statistics.hpp>
#include <hlogn/rounds.hpp>

namespace hlogn {
namespace {

/// Levels within this of each other are one.
constexpr double kAlike = 0.005;
/// What a law must gain in misfit for each place that it stands further back, and for each unit of
/// the size's power away from its own.
constexpr double kPerPlace = 0.004;
constexpr double kPerPower = 0.02;
/// Assumed: what noise and caches add to the ratio of the times at two sizes.
constexpr double kSizeNoise = 0.1;
constexpr double kSurface = 2.0 / 3;

double sum_over_axes(double ranks, int dimensions, auto term) {
  double sum = 0;
  for (const std::int64_t extent : process_grid(std::llround(ranks), dimensions))
    sum += term(extent);
  return sum;
}

template <int D>
double axes(double ranks) {
  return sum_over_axes(ranks, D, [](double extent) { return extent > 1; });
}
template <int D>
double neighbours(double ranks) {
  return sum_over_axes(ranks, D, [](double extent) { return std::min(extent - 1, 2.0); });
}
/// The mean face between ranks, as a part of the whole problem's cross-section.
template <int D>
double face(double ranks) {
  const double sum = sum_over_axes(ranks, D, [](double extent) { return extent > 1 ? extent : 0; });
  return sum / std::max(axes<D>(ranks), 1.0) / ranks;
}
template <int D, int Axis>
double face_across(double ranks) {
  return process_grid(std::llround(ranks), D)[Axis] / ranks;
}
double all_faces(double ranks) { return sum_over_axes(ranks, 3, std::identity{}) / ranks; }

const GrowthLaw kConstant{"", [](double) { return 1.0; }};
const GrowthLaw kShare{"1 / ranks", [](double p) { return 1 / p; }, 1};
const GrowthLaw kShareOfShare{"1 / ranks^2", [](double p) { return 1 / (p * p); }, 1};
const GrowthLaw kRoot{"1 / sqrt(ranks)", [](double p) { return 1 / std::sqrt(p); }, 1};
const GrowthLaw kTree{"ceil(log2(ranks))", [](double p) { return std::ceil(std::log2(p)); }};
const GrowthLaw kEveryRank{"ranks", [](double p) { return p; }};

std::string over_axes(int dimensions, std::string_view term) {
  std::string sum;
  for (int axis = 0; axis < dimensions; ++axis) {
    if (axis > 0) sum += " + ";
    sum += fmt::format(fmt::runtime(term), fmt::format("grid(ranks, {}, {})", dimensions, axis));
  }
  return sum;
}

Growth try_law(std::span<const Observation> observed, const GrowthLaw& law, double size_power) {
  Growth growth{&law, size_power};
  std::map<double, std::vector<double>> levels;
  std::vector<double> logs;
  for (const auto& [ranks, size, value] : observed) {
    const double expected = law.at(ranks) * std::pow(size, size_power);
    if (expected > 0) levels[ranks].push_back(value / expected);
    if (expected > 0 && value > 0) logs.push_back(std::log(value / expected));
    // A level of zero can mend a law that expects too much, but none mends one that expects
    // nothing.
    if ((expected > 0) != (value > 0)) growth.misfit += value > 0 ? 10 : 1;
  }
  for (const auto& [ranks, values] : levels) growth.levels[ranks] = median(values);
  double mean = 0;
  double variance = 0;
  for (const double x : logs) mean += x / logs.size();
  for (const double x : logs) variance += (x - mean) * (x - mean) / logs.size();
  growth.misfit += std::sqrt(variance);
  return growth;
}

/// A small problem runs from the caches, which makes a whole power look a little larger. `noise` is
/// the slope's deviation.
double plain_power(double slope, double noise, double usual) {
  constexpr double kBent = 0.25;
  // Outgrowing a cache may double the time once.
  const double most = usual + std::numbers::ln2 / kSizeNoise * noise;
  if (usual > 0 && slope > usual - 2 * noise && slope < most) return usual;
  const double whole = std::round(slope);
  if (whole >= 1 && std::abs(slope - whole) <= kBent * std::sqrt(whole)) return whole;
  return std::max(std::round(6 * slope) / 6, 0.0);
}

/// Each kind of level in turn takes up what the other leaves.
std::map<double, double> fit_size_levels(std::span<const Observation> observed, Growth& growth) {
  constexpr int kRounds = 8;
  std::map<double, double> levels;
  for (int round = 0; round < kRounds; ++round) {
    std::map<double, std::vector<double>> left;
    for (const auto& [ranks, size, value] : observed) {
      const double expected = growth.levels[ranks] / ranks * std::pow(size, growth.size_power);
      if (value <= 0 || expected <= 0) return {};
      left[size].push_back(value / expected);
    }
    if (left.size() < 2) return {};
    for (const auto& [size, ratios] : left) levels[size] = median(ratios);
    std::vector<Observation> level(observed.begin(), observed.end());
    for (Observation& one : level) one.value /= levels[one.size];
    growth = try_law(level, kShare, growth.size_power);
  }
  return levels;
}

/// Repeats count by their median.
std::vector<Observation> without_repeats(std::span<const Observation> observed) {
  std::map<std::pair<double, double>, std::vector<double>> alike;
  for (const auto& [ranks, size, value] : observed) alike[{ranks, size}].push_back(value);
  std::vector<Observation> medians;
  medians.reserve(alike.size());
  for (const auto& [at, values] : alike) medians.push_back({at.first, at.second, median(values)});
  return medians;
}

/// Some laws, and those of them that suit two dimensions.
class LawList {
 public:
  explicit LawList(std::vector<GrowthLaw> laws) : all_(std::move(laws)), flat_(all_) {
    std::erase_if(flat_,
                  [](auto& law) { return law.dimensions == 3 || law.size_power == kSurface; });
  }
  [[nodiscard]] std::span<const GrowthLaw> of(bool flat) const { return flat ? flat_ : all_; }

 private:
  std::vector<GrowthLaw> all_;
  std::vector<GrowthLaw> flat_;
};

}  // namespace

std::span<const GrowthLaw> count_laws(bool flat) {
  static const LawList laws(
      {kConstant,
       {"axes3", axes<3>, 0, 3},
       {"axes2", axes<2>, 0, 2},
       {"neighbours3", neighbours<3>, 0, 3},
       {"neighbours2", neighbours<2>, 0, 2},
       kTree,
       {"log2(grid(ranks, 2, 0))", [](double p) { return std::log2(face_across<2, 0>(p) * p); }},
       {"(ranks - 1)", [](double p) { return p - 1; }},
       kEveryRank,
       {"sqrt(ranks)", [](double p) { return std::sqrt(p); }},
       {"(sqrt(ranks) - 1)", [](double p) { return std::sqrt(p) - 1; }},
       kShare});
  return laws.of(flat);
}

std::span<const GrowthLaw> message_size_laws(bool flat) {
  static const LawList laws(
      {{"face3", face<3>, kSurface},
       {"grid(ranks, 3, 0) / ranks", face_across<3, 0>, kSurface},
       {"grid(ranks, 3, 1) / ranks", face_across<3, 1>, kSurface},
       {"grid(ranks, 3, 2) / ranks", face_across<3, 2>, kSurface},
       {"all_faces3", all_faces, kSurface},
       // After the faces, since one of them also keeps its size from two ranks to four.
       kConstant,
       {"face2", face<2>, 0.5},
       {"grid(ranks, 2, 0) / ranks", face_across<2, 0>, 0.5},
       {"grid(ranks, 2, 1) / ranks", face_across<2, 1>, 0.5},
       kShare,
       {"ranks^(-2/3)", [](double p) { return std::pow(p, -2.0 / 3); }, kSurface},
       kRoot,
       {"ranks^(-1/3)", [](double p) { return 1 / std::cbrt(p); }, 1.0 / 3},
       // A transpose within the rows of a grid, and among all.
       {"ranks^(-3/2)", [](double p) { return std::pow(p, -1.5); }, 1},
       kShareOfShare});
  return laws.of(flat);
}

std::span<const GrowthLaw> collective_size_laws() {
  static const std::vector<GrowthLaw> laws{
      kConstant,
      kShareOfShare,
      kShare,
      kEveryRank,
      {"1 / (ranks * grid(ranks, 2, 0))",
       [](double p) { return 1 / (p * p * face_across<2, 0>(p)); }, 1},
      {"1 / (ranks * grid(ranks, 2, 1))",
       [](double p) { return 1 / (p * p * face_across<2, 1>(p)); }, 1},
      kRoot};
  return laws;
}

/// A copy is more often of a rank's whole part than of a face, which up to 4 ranks may look alike.
std::span<const GrowthLaw> copy_size_laws(bool flat) {
  static const LawList laws([] {
    std::vector all{kConstant, kShare};
    all.insert(all.end(), message_size_laws(false).begin(), message_size_laws(false).end());
    return all;
  }());
  return laws.of(flat);
}

std::span<const GrowthLaw> constant_law() { return {&kConstant, 1}; }

std::span<const GrowthLaw> share_laws() {
  static const std::vector<GrowthLaw> laws{kShare, kShareOfShare};
  return laws;
}

std::span<const GrowthLaw> tree_law() { return {&kTree, 1}; }

/// NCCL's gathers are those of a model's shards, which do not grow with the batch.
std::span<const GrowthLaw> usual_size_law(const std::string& collective, bool is_nccl) {
  static const GrowthLaw shard{kShare.text, kShare.at};
  if (collective == "alltoall") return {&kShareOfShare, 1};
  if (!collective.ends_with("gather") && collective != "scatter") return constant_law();
  return {is_nccl ? &shard : &kShare, 1};
}

std::vector<std::pair<std::string, std::string>> law_definitions() {
  std::vector<std::pair<std::string, std::string>> all;
  for (const int d : {3, 2}) {
    all.emplace_back(fmt::format("axes{}", d), over_axes(d, "({} > 1)"));
    all.emplace_back(fmt::format("neighbours{}", d), over_axes(d, "min({} - 1, 2)"));
    all.emplace_back(fmt::format("face{}", d), fmt::format("({}) / max(axes{}, 1) / ranks",
                                                           over_axes(d, "({0} > 1) * {0}"), d));
  }
  all.emplace_back("all_faces3", fmt::format("({}) / ranks", over_axes(3, "{}")));
  return all;
}

Growth fit_growth(std::span<const Observation> observed, std::span<const GrowthLaw> laws) {
  Growth best;
  double least = HUGE_VAL;
  for (const GrowthLaw& law : laws) {
    for (const double power : {law.size_power, 0.0, 1.0 / 3, 0.5, 2.0 / 3, 1.0, 1.5, 2.0, 3.0}) {
      Growth growth = try_law(observed, law, power);
      const double score = growth.misfit + kPerPlace * (&law - laws.data()) +
                           kPerPower * std::abs(power - law.size_power);
      if (score >= least) continue;
      least = score;
      best = std::move(growth);
    }
  }
  return best;
}

double slope_in_size(std::span<const Observation> observed) {
  for (const bool by_ranks : {true, false}) {
    double along = 0;
    double squares = 0;
    for (const Observation& one : observed) {
      for (const Observation& other : observed) {
        if ((by_ranks && one.ranks != other.ranks) || one.value <= 0 || other.value <= 0) continue;
        const double larger = std::log(one.size / other.size);
        along += larger * std::log(one.value * one.ranks / (other.value * other.ranks));
        squares += larger * larger;
      }
    }
    if (squares > 0) return along / squares;
  }
  return 1;
}

WorkGrowth work_with_power(std::span<const Observation> observed, double size_power) {
  constexpr double kLeastPower = 0.01;
  const std::vector<Observation> distinct = without_repeats(observed);
  WorkGrowth work{try_law(distinct, kShare, size_power)};
  Growth& growth = work.growth;
  work.size_levels = fit_size_levels(distinct, growth);
  if (growth.levels.size() < 2) return work;
  const auto last = growth.levels.rbegin();
  const auto first = std::next(last, std::min<std::ptrdiff_t>(std::ssize(growth.levels), 3) - 1);
  const double power =
      std::log(last->second / first->second) / std::log(last->first / first->first);
  work.power = power > kLeastPower ? std::min(power, 1.0) : 0;
  return work;
}

WorkGrowth fit_work(std::span<const Observation> observed, double usual_power) {
  if (observed.empty()) return work_with_power(observed, 1);
  const double slope = slope_in_size(observed);
  const auto [small, large] = std::ranges::minmax(observed, {}, &Observation::size);
  const double noise = large.size > small.size ? kSizeNoise / std::log(large.size / small.size) : 0;
  const double power = plain_power(slope, noise, usual_power);
  WorkGrowth work = work_with_power(observed, power);
  work.size_doubt = std::hypot(slope - power, power == usual_power ? 0 : noise);
  return work;
}

std::string WorkGrowth::expression(const std::string& size) const {
  return growth.expression(size) + times(size_levels.empty() ? "" : through(size_levels, size)) +
         (power > 0 ? fmt::format(" * beyond^{:.3g}", power) : "");
}

std::string whole(const std::string& expression) {
  const bool is_whole = expression.find_first_not_of("0123456789") == std::string::npos;
  return is_whole ? expression : fmt::format("floor({} + 0.5)", expression);
}

std::string times(const std::string& factor) {
  return factor.empty() || factor == "1" ? "" : " * " + factor;
}

std::string through(const std::map<double, double>& by_ranks, const std::string& variable) {
  const double last = by_ranks.empty() ? 0 : by_ranks.rbegin()->second;
  if (std::ranges::all_of(by_ranks,
                          [&](auto& at) { return std::abs(at.second - last) <= kAlike * last; })) {
    return fmt::format("{:.7g}", last);
  }
  std::string text = "through(" + variable;
  for (const auto& [ranks, value] : by_ranks) text += fmt::format(", {}, {:.5g}", ranks, value);
  return text + ")";
}

std::string Growth::expression(const std::string& size) const {
  std::string text = through(levels);
  if (law->text.starts_with("1 /")) {
    text += law->text.substr(1);
  } else if (!law->text.empty()) {
    text += " * " + law->text;
  }
  if (size.empty() || size_power == 0) return text;
  return fmt::format("{} * {}{}", text, size,
                     size_power == 1 ? "" : fmt::format("^{:.4g}", size_power));
}

}  // namespace hlogn
