// How a count, a size or a time varies with the ranks and the problem's size.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

namespace hlogn {

/// A figure in one profile. `size` is over the reference size, and 1 where none is given.
struct Observation {
  double ranks = 1;
  double size = 1;
  double value = 0;
};

struct GrowthLaw {
  /// A factor in a Workload's expression; empty for a constant.
  std::string text;
  double (*at)(double ranks);
  /// The power of the problem's size that goes with it, if that counts cells or atoms.
  double size_power = 0;
  /// Above 0, it counts along the axes of a grid of ranks with so many dimensions.
  int dimensions = 0;
};

/// Each in the order of preference, which decides where the profiles cannot. A `flat` problem has
/// two dimensions.
[[nodiscard]] std::span<const GrowthLaw> count_laws(bool flat);
[[nodiscard]] std::span<const GrowthLaw> message_size_laws(bool flat);
[[nodiscard]] std::span<const GrowthLaw> collective_size_laws();
[[nodiscard]] std::span<const GrowthLaw> copy_size_laws(bool flat);
[[nodiscard]] std::span<const GrowthLaw> constant_law();
/// A rank's share of the problem, and its part for each other rank.
[[nodiscard]] std::span<const GrowthLaw> share_laws();
[[nodiscard]] std::span<const GrowthLaw> tree_law();
/// For a collective that was seen at one rank count only.
[[nodiscard]] std::span<const GrowthLaw> usual_size_law(const std::string& collective,
                                                        bool is_nccl);

/// The values that the laws' texts may use, each after those that it needs.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> law_definitions();

struct Growth {
  const GrowthLaw* law = nullptr;
  double size_power = 0;
  /// Observed over the law, at each rank count.
  std::map<double, double> levels;
  /// The scatter of their logarithms; at least 1 if the law is zero where the figure is not.
  double misfit = 0;

  /// It gives the observed figures at the profiled rank counts, and follows the law beyond them.
  /// `size` is the expression for the relative size.
  [[nodiscard]] std::string expression(const std::string& size) const;
};

[[nodiscard]] Growth fit_growth(std::span<const Observation> observed,
                                std::span<const GrowthLaw> laws);

/// A rank's seconds of computing. Beyond the profiles, the work of all ranks together grows as it
/// did over the last three: as this power of the ranks.
struct WorkGrowth {
  Growth growth;
  double power = 0;
  /// Observed over the law, at each size. Caches and logarithms bend the line between them.
  std::map<double, double> size_levels;
  /// How far the size's power that fits best lies from the one that is taken.
  double size_doubt = 0;

  [[nodiscard]] std::string expression(const std::string& size) const;
};

/// The power of the size in the figure's sum over the ranks, best told by runs on equal ranks; 1 if
/// there is one size.
[[nodiscard]] double slope_in_size(std::span<const Observation> observed);

/// The `usual_power` of the size, if it is not 0, is taken unless the times speak against it.
[[nodiscard]] WorkGrowth fit_work(std::span<const Observation> observed, double usual_power);
[[nodiscard]] WorkGrowth work_with_power(std::span<const Observation> observed, double size_power);

/// The expression, rounded to a whole number.
[[nodiscard]] std::string whole(const std::string& expression);

/// "through(ranks, 2, 0.9, 4, 1)", or just the value if all are about equal.
[[nodiscard]] std::string through(const std::map<double, double>& by_ranks,
                                  const std::string& variable = "ranks");

/// " * factor", or nothing for an empty one or 1.
[[nodiscard]] std::string times(const std::string& factor);

}  // namespace hlogn
