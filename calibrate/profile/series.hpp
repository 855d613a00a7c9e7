// The profiles that a Workload rests on, each with its place among the others.
#pragma once

#include <functional>
#include <optional>
#include <utility>

#include <hlogn/calibrate/profile.hpp>

#include "profile/laws.hpp"

namespace hlogn {

/// Smaller parts of the time are worth neither a note nor an overlap.
inline constexpr double kLeastPart = 0.01;
/// The fewest ranks that divide all three axes.
inline constexpr double kFullGrid = 8;

[[nodiscard]] inline std::optional<double> only_if(bool tells, double figure) {
  return tells ? std::optional(figure) : std::nullopt;
}

struct ProfilePoint {
  const ProfiledRun* run = nullptr;
  RunSummary summary;
  /// What its figures are taken as a function of: the run's ranks, or for a class of a fixed size
  /// those of the whole job.
  double ranks = 1;
  /// Over those of the last point: the problem's size, and the main loop's steps.
  double size = 1;
  double length = 1;
  /// The part of the computing that grows with the steps.
  double loop_part = 1;
  /// Over its time with the last point's ranks on a node.
  double slowdown = 1;
  /// Ranks that take turns on a core seem to compute for longer.
  bool tells_times = true;
};

struct ProfileSeries {
  using Figure = std::function<std::optional<double>(const ProfilePoint&)>;
  using Pair = std::pair<const ProfilePoint&, const ProfilePoint&>;

  /// By rising ranks and size.
  std::vector<ProfilePoint> points;
  /// The names of the size and of the steps over the last point's; empty where there is none.
  std::string size;
  std::string longer;
  /// Whether the runs tell how long the program takes with other steps.
  bool has_loop = false;
  /// The last point's steps, or 0; and the power of the size by which they grow.
  double steps = 0;
  double steps_power = 0;
  /// The size's power in a step's work that the messages suggest; 0 if they suggest none.
  double usual_power = 0;
  /// Whether a step iterates until it converges, so that later ones may be shorter or longer.
  bool converges = false;
  /// Whether the problem has two dimensions, which up to four ranks divide like three.
  bool flat = false;
  /// Whether some points that are used had more ranks than cores.
  bool uses_crowded = false;

  [[nodiscard]] const ProfilePoint& last() const { return points.back(); }
  [[nodiscard]] bool has_one_scale() const { return points.front().ranks == last().ranks; }
  [[nodiscard]] bool has_one_size() const;
  [[nodiscard]] std::vector<const ProfiledRun*> runs() const;
  [[nodiscard]] std::size_t index_of(const ProfilePoint& point) const {
    return &point - points.data();
  }

  /// Of equal ranks and size, and far enough apart in their steps: the longer, then the shorter.
  [[nodiscard]] std::vector<Pair> pairs_of_lengths() const;

  /// `figure` gives nothing to leave a point out.
  [[nodiscard]] std::vector<Observation> observe(const Figure& figure) const;
  /// The medians of a figure that no law is fitted to.
  [[nodiscard]] std::map<double, double> by_ranks(const Figure& figure) const;
  /// A rank's computing in the main loop, for the last point's steps and ranks on a node.
  [[nodiscard]] WorkGrowth fit_loop() const;
};

/// Adds a note for each run that it leaves out. Throws InputError if too few are left, or if they
/// are not of one problem.
[[nodiscard]] ProfileSeries series_of(const Profiles& profiles, std::vector<std::string>& notes);

/// Sets each point's `loop_part`, from its summary or from runs of different lengths.
void part_loop_from_start(ProfileSeries& series);

[[nodiscard]] int ranks_per_node(const ProfiledRun& run);

}  // namespace hlogn
