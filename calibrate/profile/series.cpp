#include "profile/series.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include <hlogn/calibrate/statistics.hpp>

namespace hlogn {
namespace {

/// Counted turns that differ by less are those of runs of one length.
constexpr double kOtherLength = 1.3;

bool are_alike(const ProfilePoint& one, const ProfilePoint& other) {
  return one.ranks == other.ranks && one.size == other.size && one.run->nodes == other.run->nodes;
}

void choose_runs(const Profiles& profiles, ProfileSeries& series, std::vector<std::string>& notes) {
  std::set<int> uncrowded;
  for (const ProfiledRun& run : profiles.runs) {
    if (run.flaw.empty() && run.crowding.empty()) uncrowded.insert(run.ranks);
  }
  for (const ProfiledRun& run : profiles.runs) {
    if (!run.flaw.empty()) {
      notes.push_back(
          fmt::format("The profile {} is partial and is left out: {}.", run.name, run.flaw));
      continue;
    }
    if (!run.crowding.empty()) {
      series.uses_crowded = uncrowded.size() < 2;
      notes.push_back(fmt::format("The profile {} is left out{}: it had {}.", run.name,
                                  series.uses_crowded ? " of the times' scaling" : "",
                                  run.crowding));
      if (!series.uses_crowded) continue;
    }
    series.points.push_back({&run, summarise(run), 1.0 * run.ranks});
    // If all runs are crowded, the one with the fewest ranks comes nearest.
    series.points.back().tells_times =
        uncrowded.empty() ? run.ranks == series.points.front().ranks : run.crowding.empty();
  }
  if (series.uses_crowded) {
    notes.push_back(fmt::format(
        "Fewer than two rank counts had a core for each rank, so the others give their counts "
        "and sizes. The computing is that of {}, divided among the ranks, and the interval is "
        "wider; add profiles with enough cores.",
        uncrowded.empty() ? "the smallest run" : "the one that had"));
  }
}

/// A size at which no run tells its times cannot show how the work grows.
void leave_out_untimed_sizes(ProfileSeries& series) {
  std::set<double> timed;
  for (const ProfilePoint& point : series.points) {
    if (point.tells_times) timed.insert(point.run->size);
  }
  if (timed.size() > 1) return;
  std::erase_if(series.points, [&](const ProfilePoint& point) {
    return point.run->size > 0 && !timed.contains(0) && !timed.contains(point.run->size);
  });
}

/// A loop with little of the time may be the start-up's, unless it turned with each of the steps.
bool is_main_loop(const ProfilePoint& point) {
  constexpr double kLeastOfTime = 0.25;
  const RunSummary& summary = point.summary;
  if (!summary.loop_part) return false;
  double seconds = *summary.loop_part * summary.compute + summary.on_gpu;
  for (const RunSummary::Site& site : summary.sites) seconds += site.in_loop ? site.seconds : 0;
  return seconds >= kLeastOfTime * summary.seconds ||
         (point.run->steps > 0 && summary.turns >= 0.9 * point.run->steps);
}

/// A lone rank sends nothing, so the few calls that it repeats are often those of another loop.
void forget_false_loops(ProfileSeries& series) {
  const bool found = is_main_loop(series.last());
  const auto per_step = [](const ProfilePoint& point) {
    return point.summary.turns / std::max(point.run->steps, 1.0);
  };
  const double usual = per_step(series.last());
  for (ProfilePoint& point : series.points) {
    if (found && (point.ranks > 1 || 3 * per_step(point) >= usual)) continue;
    point.summary.loop_part.reset();
    point.summary.turns = 0;
  }
}

/// Whether all runs give a figure. Throws InputError if only some do.
bool all_give(const Profiles& profiles, const ProfileSeries& series, double ProfiledRun::* figure,
              const char* name) {
  const auto without = std::ranges::count(series.runs(), 0, figure);
  if (without == 0 || without == std::ssize(series.points)) return without == 0;
  throw InputError({profiles.folder.string()},
                   fmt::format("only some of its profiles give their {}", name),
                   fmt::format("profile all with --{}, or move the others out", name));
}

/// A rank's messages and collectives in the main loop. Unlike its turns, which are told by the time
/// between calls, they have no noise.
double calls_in_loop(const ProfilePoint& point) {
  double calls = 0;
  for (const RunSummary::Site& site : point.summary.sites) {
    if (site.in_loop && (site.kind == "send" || site.kind == "collective")) calls += site.calls;
  }
  return calls / point.run->ranks;
}

/// Over those of a run on as many ranks; its turns stand in where it has no such calls.
double turns_over(const ProfilePoint& one, const ProfilePoint& other) {
  const double calls = calls_in_loop(one);
  const double others = calls_in_loop(other);
  return calls > 0 && others > 0 ? calls / others : one.summary.turns / other.summary.turns;
}

/// A solver takes more iterations for a larger problem. Where the steps vary at one size, or fall
/// with it, the user chose them.
double power_of_steps(const ProfileSeries& series, const std::vector<double>& steps) {
  constexpr double kLeastPower = 0.05;
  std::map<double, std::vector<double>> by_size;
  for (const ProfilePoint& point : series.points) {
    if (const double own = steps[series.index_of(point)]; own > 0)
      by_size[point.size].push_back(own);
  }
  for (const auto& [size, all] : by_size) {
    if (std::ranges::max(all) > kOtherLength * std::ranges::min(all)) return 0;
  }
  if (by_size.size() < 2) return 0;
  const auto& [small, few] = *by_size.begin();
  const auto& [large, many] = *by_size.rbegin();
  double power = std::log(median(many) / median(few)) / std::log(large / small);
  for (const ProfilePoint& one : series.points) {
    for (const ProfilePoint& other : series.points) {
      if (one.ranks == other.ranks && one.size == large && other.size == small &&
          one.summary.turns * other.summary.turns > 0) {
        power = std::min(power, std::log(turns_over(one, other)) / std::log(large / small));
      }
    }
  }
  return power > kLeastPower ? power : 0;
}

/// Turns may also differ between rank counts, so only runs that are otherwise alike show that the
/// user changed their length. Of those, the one nearest to all others counts as usual.
double length_by_turns(const ProfileSeries& series, const ProfilePoint& point, double usual) {
  if (point.summary.turns == 0) return 1;
  const ProfilePoint* nearest = &point;
  const auto distance = [&](const ProfilePoint& it) {
    return std::abs(std::log(it.summary.turns / usual));
  };
  for (const ProfilePoint& other : series.points) {
    if (other.summary.turns > 0 && are_alike(point, other) && distance(other) < distance(*nearest))
      nearest = &other;
  }
  const double length = turns_over(point, *nearest);
  return std::abs(std::log(length)) > std::log(kOtherLength) ? length : 1;
}

void set_lengths(ProfileSeries& series, bool given) {
  std::vector<double> steps;
  steps.reserve(series.points.size());
  for (const ProfilePoint& point : series.points) {
    steps.push_back(given ? point.run->steps : point.summary.turns);
  }
  series.steps = steps.back();
  series.steps_power = series.steps > 0 && !given ? power_of_steps(series, steps) : 0;
  std::erase(steps, 0);
  for (ProfilePoint& point : series.points) {
    point.length = given           ? point.run->steps / series.steps
                   : steps.empty() ? 1
                                   : std::pow(point.size, series.steps_power) *
                                         length_by_turns(series, point, median(steps));
  }
  const double unit = series.last().length;
  for (ProfilePoint& point : series.points) point.length /= unit;
}

void require_one_problem(const Profiles& profiles, const ProfileSeries& series) {
  constexpr double kOtherProblem = 3;
  constexpr double kLeastSeconds = 1;
  for (const ProfilePoint& one : series.points) {
    for (const ProfilePoint& other : series.points) {
      const double more = one.summary.compute + one.summary.on_gpu;
      const double less = other.summary.compute + other.summary.on_gpu;
      if (!are_alike(one, other) || !one.run->crowding.empty() || more < less + kLeastSeconds ||
          more < kOtherProblem * less * std::max(one.length / other.length, 1.0)) {
        continue;
      }
      throw InputError(
          {profiles.folder.string()},
          fmt::format("on {} ranks, {} computes for {:.3g} s and {} for {:.3g} s, so they "
                      "are not of one problem",
                      one.ranks, one.run->name, more, other.run->name, less),
          "keep one problem in a folder, or give each run its size and its steps");
    }
  }
}

/// A solver within the steps that the user counts shows in the collectives of a step. Returns the
/// power of the size by which its iterations grow.
double find_iterations(ProfileSeries& series) {
  constexpr double kLeastOfSolver = 5;
  constexpr double kSameCount = 1.05;
  const auto calls = series.observe([](const ProfilePoint& point) {
    double sum = 0;
    for (const RunSummary::Site& site : point.summary.sites) {
      if (site.in_loop && site.kind == "collective") sum = std::max(sum, site.calls / point.ranks);
    }
    const double steps = point.run->steps;
    return only_if(point.ranks > 1 && steps > 0 && sum >= kLeastOfSolver * steps,
                   sum / std::max(steps, 1.0));
  });
  if (calls.empty()) return 0;
  // A loop over the ranks also has more calls on more of them, but far more.
  constexpr double kByRanks = 1.5;
  for (const Observation& one : calls) {
    for (const Observation& other : calls) {
      const double more = one.value / other.value;
      series.converges |= more > kSameCount && (one.ranks == other.ranks || more < kByRanks);
    }
  }
  const auto [small, large] = std::ranges::minmax(calls, {}, &Observation::size);
  if (!series.converges || small.size == large.size) return 0;
  std::vector<Observation> shared = calls;
  for (Observation& one : shared) one.value /= one.ranks;
  return std::max(slope_in_size(shared), 0.0);
}

/// Bytes have no noise. If an iteration's grow as the size's square, it is an edge; if slower than
/// the size, a volume.
double power_by_messages(const ProfileSeries& series, double of_iterations) {
  const auto bytes = series.observe([&](const ProfilePoint& point) {
    double sum = 0;
    for (const RunSummary::Site& site : point.summary.sites) sum += site.in_loop ? site.bytes : 0;
    return only_if(point.ranks > 1, sum / point.length / point.ranks);
  });
  const double slope = slope_in_size(bytes) - of_iterations;
  const double power = series.flat && of_iterations > 0 ? 2
                       : slope > 1.5                    ? 3
                       : slope > 0.3 && slope < 0.8     ? 1
                                                        : 0;
  return power > 0 ? power + of_iterations : 0;
}

/// On a square's side, a message grows with the size, and the work between two with its square.
bool is_flat(const ProfileSeries& series) {
  const auto slope_for_a_message = [&](auto figure) {
    return slope_in_size(series.observe([&](const ProfilePoint& point) {
      RunSummary::Messages sent;
      for (const auto& [below, some] : point.summary.sizes) {
        sent.count += some.count;
        sent.bytes += some.bytes;
      }
      return only_if(sent.count > 0 && point.tells_times, figure(point, sent) / sent.count);
    }));
  };
  const double of_bytes = slope_for_a_message([](auto&, auto& sent) { return sent.bytes; });
  const double of_work = slope_for_a_message([](const ProfilePoint& at, auto&) {
    return std::max(at.loop_part * at.summary.compute, at.summary.gpu.lone_seconds);
  });
  return std::abs(of_bytes - 1) < 0.2 && std::abs(of_work - 2) < 0.5;
}

/// Of the computing at length 1, from the slope between runs that differ in nothing else.
std::optional<double> loop_part_by_lengths(const ProfileSeries& series) {
  std::vector<double> parts;
  for (const auto& [one, other] : series.pairs_of_lengths()) {
    if (!are_alike(one, other) || !one.tells_times) continue;
    const double slope =
        (one.summary.compute - other.summary.compute) / (one.length - other.length);
    const double start = std::max(other.summary.compute - slope * other.length, 0.0);
    if (slope > 0) parts.push_back(slope / (start + slope));
  }
  return parts.empty() ? std::nullopt : std::optional(median(parts));
}

/// The part of a lone rank's computing that its start-up takes, if that divides among the ranks as
/// it does between the next two runs.
std::optional<double> start_of_lone_rank(const ProfileSeries& series, const ProfilePoint& lone) {
  if (lone.ranks > 1 || lone.summary.loop_part) return std::nullopt;
  const auto seconds = series.by_ranks([&](const ProfilePoint& at) {
    const double start = (1 - at.summary.loop_part.value_or(1)) * at.summary.compute;
    return only_if(start > 0 && at.size == lone.size && at.tells_times, start);
  });
  if (seconds.size() < 2) return std::nullopt;
  const auto [few, longer] = *seconds.begin();
  const auto [more, shorter] = *std::next(seconds.begin());
  const double power = std::clamp(std::log(longer / shorter) / std::log(more / few), 0.0, 1.0);
  const double start = longer * std::pow(few, power);
  return only_if(start < lone.summary.compute, start / lone.summary.compute);
}

}  // namespace

int ranks_per_node(const ProfiledRun& run) {
  return std::min((run.ranks + run.nodes - 1) / run.nodes, kMaxCores);
}

bool ProfileSeries::has_one_size() const {
  return std::ranges::all_of(points, [](const ProfilePoint& point) { return point.size == 1; });
}

std::vector<ProfileSeries::Pair> ProfileSeries::pairs_of_lengths() const {
  constexpr double kFarEnough = 1.5;
  std::vector<Pair> pairs;
  for (const ProfilePoint& one : points) {
    for (const ProfilePoint& other : points) {
      if (one.ranks == other.ranks && one.size == other.size &&
          one.length >= kFarEnough * other.length) {
        pairs.emplace_back(one, other);
      }
    }
  }
  return pairs;
}

std::vector<const ProfiledRun*> ProfileSeries::runs() const {
  std::vector<const ProfiledRun*> all(points.size());
  std::ranges::transform(points, all.begin(), &ProfilePoint::run);
  return all;
}

std::vector<Observation> ProfileSeries::observe(const Figure& figure) const {
  std::vector<Observation> observed;
  for (const ProfilePoint& point : points) {
    if (const auto value = figure(point)) observed.push_back({point.ranks, point.size, *value});
  }
  return observed;
}

std::map<double, double> ProfileSeries::by_ranks(const Figure& figure) const {
  std::map<double, std::vector<double>> all;
  for (const Observation& one : observe(figure)) all[one.ranks].push_back(one.value);
  std::map<double, double> medians;
  for (const auto& [ranks, values] : all) medians[ranks] = median(values);
  return medians;
}

WorkGrowth ProfileSeries::fit_loop() const {
  const auto seconds = observe([](const ProfilePoint& at) {
    return only_if(at.tells_times, at.loop_part * at.summary.compute / at.length / at.slowdown);
  });
  return fit_work(seconds, usual_power);
}

void part_loop_from_start(ProfileSeries& series) {
  const std::optional<double> measured = loop_part_by_lengths(series);
  const auto& found = series.last().summary.loop_part;
  series.has_loop = measured || found;
  // A lone rank may call nothing in its loop, and takes after the next run.
  double at_one = measured.value_or(found.value_or(1));
  for (ProfilePoint& point : std::views::reverse(series.points)) {
    if (const auto& own = point.summary.loop_part; own && found && !measured) {
      at_one = *own / (*own + (1 - *own) * point.length);
    }
    point.loop_part = at_one * point.length / (at_one * point.length + 1 - at_one);
    if (const auto start = start_of_lone_rank(series, point); start && !measured) {
      point.loop_part = 1 - *start;
    }
  }
}

ProfileSeries series_of(const Profiles& profiles, std::vector<std::string>& notes) {
  ProfileSeries series;
  choose_runs(profiles, series, notes);
  leave_out_untimed_sizes(series);
  if (series.points.empty() || (series.has_one_scale() && series.last().run->tool.empty())) {
    throw InputError(
        {profiles.folder.string()},
        fmt::format("it has complete profiles at {} rank count(s)", series.points.empty() ? 0 : 1),
        "profile the program at two or more, such as 2, 4 and 8 ranks");
  }
  if (all_give(profiles, series, &ProfiledRun::size, "size")) {
    for (ProfilePoint& point : series.points)
      point.size = point.run->size / series.last().run->size;
  }
  if (series.last().run->size > 0 || series.has_one_scale()) series.size = "relative_size";
  forget_false_loops(series);
  set_lengths(series, all_give(profiles, series, &ProfiledRun::steps, "steps"));
  require_one_problem(profiles, series);
  part_loop_from_start(series);
  series.flat = is_flat(series);
  series.usual_power = power_by_messages(series, find_iterations(series));
  if (series.steps > 0 && (series.has_loop || series.steps_power > 0)) series.longer = "longer";
  return series;
}

}  // namespace hlogn
