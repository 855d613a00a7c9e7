#include "profile/footprint.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <Eigen/Cholesky>
#include <fmt/format.h>

namespace hlogn {
namespace {

/// Assumed: what CUDA's context takes of a GPU, which CUPTI does not count.
constexpr double kContextBytes = 500e6;
/// What a law must gain in misfit for each place that it stands further back.
constexpr double kPerMemoryLaw = 0.002;

/// Assumed: by how much the peaks of like runs differ.
constexpr double kNoiseBytes = 0.4e6;

/// The bytes are fixed + size^a * (copied + divided / ranks^b), and a halo around the rank's share
/// or around each of its blocks. A rank that gathers has b = -1.
struct MemoryLaw {
  double a = 1;
  double b = 1;
  bool in_blocks = false;
  double fixed = 0;
  double copied = 0;
  double divided = 0;
  double halo = 0;
  double misfit = HUGE_VAL;

  /// By least squares of the relative errors, with the four terms that are `used`. `base` is what
  /// a rank held at its start. The misfit stays infinite if a term comes out negative.
  void fit(std::span<const Observation> observed, double base, const Eigen::Array4d& used) {
    const auto terms_of = [&](const Observation& one) -> Eigen::Vector4d {
      const double grown = std::pow(one.size, a);
      return used * Eigen::Array4d(1, grown, grown / std::pow(one.ranks, b), halo_of(one));
    };
    const double unit = observed.back().value;
    Eigen::Matrix4d normal = 1e-10 * Eigen::Matrix4d::Identity();
    Eigen::Vector4d right = Eigen::Vector4d::Zero();
    for (const Observation& one : observed) {
      const Eigen::Vector4d terms = terms_of(one) * (unit / one.value);
      normal += terms * terms.transpose();
      right += terms * (1 - base / one.value);
    }
    const Eigen::Vector4d bytes = unit * normal.llt().solve(right);
    // A halo that outweighed the rest would hide how that grows.
    if (bytes.minCoeff() < 0 || bytes[3] > bytes[2]) return;
    fixed = base + bytes[0], copied = bytes[1], divided = bytes[2], halo = bytes[3];
    double squares = 0;
    for (const Observation& one : observed) squares += std::pow(at(one) / one.value - 1, 2);
    misfit = std::sqrt(squares / observed.size() + std::pow(kNoiseBytes / unit, 2));
  }

  [[nodiscard]] double surface() const { return a == 2 ? 0.5 : 2.0 / 3; }

  [[nodiscard]] double halo_divides() const { return in_blocks ? 1 : surface(); }
  [[nodiscard]] double halo_of(const Observation& one) const {
    return std::pow(one.size, a * surface()) / std::pow(one.ranks, halo_divides());
  }

  [[nodiscard]] double at(const Observation& one) const {
    const double grown = std::pow(one.size, a);
    return fixed + grown * (copied + divided / std::pow(one.ranks, b)) + halo * halo_of(one);
  }

  [[nodiscard]] std::string expression(const std::string& size) const {
    const std::string grown = size.empty() ? "" : fmt::format(" * {}^{:.4g}", size, a);
    return fmt::format("{:.4g} + ({:.4g} + {:.4g} / ranks^({:.4g})){}", fixed, copied, divided, b,
                       grown) +
           (halo > 0 ? fmt::format(" + {:.4g} * {}^{:.4g} / ranks^{:.4g}", halo, size,
                                   a * surface(), halo_divides())
                     : "");
  }
};

/// The law that fits best. The size's `power` in the work decides where the bytes cannot.
std::string memory_law(std::span<const Observation> observed, double base, double power,
                       const ProfileSeries& series) {
  if (observed.empty()) return "";
  const double usual = std::clamp(std::round(power), 1.0, 3.0);
  // In the order of preference. At one size, a copy of the problem is like a fixed part.
  std::vector<Eigen::Array4d> choices{{0, 0, 1, 0}, {1, 0, 1, 0}, {1, 0, 0, 0}};
  std::vector<double> powers{1};
  if (!series.has_one_size()) {
    choices.insert(choices.end(),
                   {{0, 0, 1, 1}, {1, 0, 1, 1}, {0, 1, 1, 0}, {1, 1, 0, 0}, {1, 1, 1, 0}});
    powers = {1, 2, 3, 2.0 / 3};
  }
  MemoryLaw best{.fixed = std::ranges::max(observed, {}, &Observation::value).value};
  double least = HUGE_VAL;
  for (const double a : powers) {
    for (const auto& [b, in_blocks] :
         {std::pair{1.0, false}, {1.0, true}, {2.0 / 3, false}, {-1.0, false}}) {
      for (const Eigen::Array4d& used : choices) {
        MemoryLaw law{a, b, in_blocks};
        law.fit(observed, base, used);
        // Few programs copy their problem, and a halo looks much like a small copy.
        const double places = (&used - choices.data()) + in_blocks + 10 * used[1] +
                              (b < 0 ? 25 : 8 * (b < 1)) +
                              10 * (a != usual && (a != 2 || !series.flat));
        if (law.misfit + kPerMemoryLaw * places >= least) continue;
        least = law.misfit + kPerMemoryLaw * places;
        best = law;
      }
    }
  }
  // Nothing tells a fixed part from a copy of the problem, so all after the start is taken to grow.
  if (series.has_one_size()) best.copied = std::exchange(best.fixed, base) - base;
  std::map<double, double> levels;
  for (const Observation& one : observed) {
    levels[one.ranks] = std::max(levels[one.ranks], one.value / best.at(one));
  }
  return fmt::format("({}){}", best.expression(series.size), times(through(levels)));
}

std::vector<Observation> observe_positive(const ProfileSeries& series, auto bytes) {
  return series.observe([&](const ProfilePoint& point) {
    const double value = bytes(point.summary);
    return only_if(value > 0, value);
  });
}

/// The part of what a rank adds that it adds step by step, from runs that differ in those alone.
double part_by_steps(const ProfileSeries& series) {
  constexpr double kLeastGrowth = 1.1;
  for (const auto& [one, other] : series.pairs_of_lengths()) {
    if (one.summary.memory <= kLeastGrowth * other.summary.memory) continue;
    const double added = other.summary.added_memory();
    const double slope = (one.summary.added_memory() - added) / (one.length - other.length);
    return slope / (slope + std::max(added - slope * other.length, 0.0));
  }
  return 0;
}

/// What MPI itself takes at the start differs with the ranks, and must not pass for the problem's.
std::string host_law(const ProfileSeries& series, double power) {
  std::map<double, double> bases = series.by_ranks([](auto& at) { return at.summary.base_memory; });
  const double base = std::ranges::min(bases | std::views::values);
  const double growing = series.longer.empty() ? 0 : part_by_steps(series);
  const auto observed = series.observe([&](const ProfilePoint& at) {
    const double added = at.summary.added_memory();
    return only_if(at.summary.memory > 0, base + added / std::lerp(1, at.length, growing));
  });
  std::string law = memory_law(observed, base, power, series);
  if (law.empty()) return law;
  if (growing > 0) {
    law = fmt::format("{0:.7g} + ({1} - {0:.7g}) * (1 + {2:.4g} * ({3} - 1))", base, law, growing,
                      series.longer);
  }
  for (auto& entry : bases) entry.second -= base;
  return through(bases) == "0" ? law : fmt::format("{} + {}", law, through(bases));
}

}  // namespace

std::vector<Observation> observe_working_sets(const ProfileSeries& series) {
  return observe_positive(
      series, [](const RunSummary& s) { return s.base_memory > 0 ? s.added_memory() : 0; });
}

FootprintLaws fit_footprint(const ProfileSeries& series) {
  const double power = series.fit_loop().growth.size_power;
  const auto gpu = observe_positive(series, [](const RunSummary& s) {
    return s.gpu.memory > 0 ? s.gpu.memory + kContextBytes : 0;
  });
  return {host_law(series, power), memory_law(gpu, kContextBytes, power, series),
          memory_law(observe_working_sets(series), 0, power, series)};
}

bool is_weak_scaling(const ProfileSeries& series, const WorkGrowth& work) {
  constexpr double kWeakPower = 0.75;
  constexpr double kTellingBytes = 10e6;
  if (work.power <= kWeakPower) return false;
  std::vector<Observation> sets = observe_working_sets(series);
  std::erase_if(sets, [](const Observation& one) { return one.size != 1; });
  if (sets.empty() || sets.front().value < kTellingBytes) return true;
  return sets.back().value >=
         sets.front().value * std::sqrt(sets.front().ranks / sets.back().ranks);
}

}  // namespace hlogn
