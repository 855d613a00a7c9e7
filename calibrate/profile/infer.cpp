// From profiles to a Workload. docs/profile-model.md gives the method.

#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include <hlogn/calibrate/profile.hpp>
#include <hlogn/deviations.hpp>
#include <hlogn/predict.hpp>
#include <hlogn/units.hpp>

#include "profile/sharing.hpp"
#include "profile/stated_times.hpp"
#include "profile/unlike_ranks.hpp"
#include "read/profiles/reports.hpp"

namespace hlogn {
namespace {

/// The deviation that is added where the times rest on one rank count or on shared cores, or where
/// unlike ranks are taken as alike.
constexpr double kThinEvidence = 0.3;

WorkloadParameter choice_of(const char* name, const char* fallback, const char* variable,
                            std::initializer_list<std::pair<const char*, double>> choices) {
  WorkloadParameter parameter{name, fallback};
  for (const auto& [choice, value] : choices)
    parameter.choices.push_back({choice, {{variable, value}}});
  return parameter;
}

/// Returns the doublings by which the size lies beyond the profiles.
std::string define_size(const ProfileSeries& series, Workload& workload) {
  const ProfiledRun& last = *series.last().run;
  if (last.size == 0 && !series.has_one_scale()) return "0";
  if (last.size == 0) {
    const bool weak = last.data_parallel;
    workload.parameters.push_back(
        choice_of("scaling", weak ? "weak" : "strong", "weak", {{"strong", 0}, {"weak", 1}}));
    workload.let.emplace_back(series.size, fmt::format("weak ? ranks / {} : 1", last.ranks));
    workload.notes.push_back(
        fmt::format("One rank count cannot show how the problem grows. By default {}; otherwise, "
                    "--set scaling={}.",
                    weak ? "each rank keeps its work" : "more ranks share the same work",
                    weak ? "strong" : "weak"));
    return "0";
  }
  workload.parameters.push_back({"size", fmt::format("{}", last.size)});
  workload.size = "size";
  if (!series.has_one_size()) {
    workload.let.emplace_back(series.size, fmt::format("size / {}", last.size));
    const auto [least, most] = std::ranges::minmax(series.runs(), {}, &ProfiledRun::size);
    return fmt::format("log2(max(size / {}, {} / size, 1))", most->size, least->size);
  }
  workload.parameters.push_back(
      choice_of("size_is", "unknown", "size_power",
                {{"unknown", 0}, {"volume", 1}, {"side", 2}, {"edge", 3}}));
  workload.let.emplace_back(series.size, fmt::format("(size / {})^size_power", last.size));
  workload.requirements.push_back(
      {fmt::format("size_power > 0 || size == {}", last.size),
       fmt::format("all profiles with a core for each rank have the size {}, so they cannot tell "
                   "how the work grows with it",
                   last.size),
       "profile another size, or add --set size_is=volume if it counts cells or atoms, edge if it "
       "is a cube's, or side if it is a square's"});
  return fmt::format("abs(log2({}))", series.size);
}

/// Returns the deviation that other steps add: the start-up may not be all that it seems.
std::string define_steps(const ProfileSeries& series, Workload& workload) {
  if (series.longer.empty()) {
    if (series.last().run->steps == 0) return "0";
    workload.notes.emplace_back(
        "No main loop shows, so the steps cannot be set. Add a profile that differs only in its "
        "steps.");
    return "0";
  }
  const bool grows = series.steps_power > 0;
  workload.parameters.push_back({"steps", grows ? "0" : fmt::format("{}", series.steps)});
  const std::string chosen = fmt::format("steps / {}", series.steps);
  workload.let.emplace_back(series.longer, grows ? fmt::format("steps > 0 ? {} : {}^{:.4g}", chosen,
                                                               series.size, series.steps_power)
                                                 : chosen);
  if (grows) {
    workload.notes.push_back(fmt::format(
        "The main loop's steps grew as size^{:.2g} in the profiles, and go on so unless set.",
        series.steps_power));
  }
  const ProfiledRun& last = *series.last().run;
  if (last.steps == 0) {
    workload.notes.push_back(fmt::format(
        "\"steps\" counts the turns of the main loop, {} in {}. If the program counts otherwise, "
        "set it in proportion, or profile with --steps.",
        series.steps, last.name));
  }
  if (workload.memory.text.find(series.longer) != std::string::npos) {
    workload.notes.emplace_back(
        "The longer profile held more memory, which is taken to go on growing with the steps. A "
        "history that only fills up would need far less.");
  }
  if (series.converges) {
    workload.notes.emplace_back(
        "Each step iterates until it converges, and later ones may need fewer iterations or more. "
        "For a long run, profile from a developed state, and add a profile with more steps.");
  }
  const double most = std::ranges::max(series.points, {}, &ProfilePoint::length).length;
  return fmt::format(
      "{:.3g} * log2(max(longer / {:.4g}, 1))",
      (series.converges ? deviation::kPerSolverDoubling : deviation::kPerStepsDoubling) +
          (1 - series.last().loop_part) / 8,
      most);
}

void note_limits(const ProfileSeries& series, const InferredSteps& found,
                 std::vector<std::string>& notes) {
  const ProfiledRun& last = *series.last().run;
  if (found.irregular_part >= kLeastPart) {
    notes.push_back(
        fmt::format("The traffic of {} site(s), with {:.0f}% of the largest profile's time, "
                    "changes with scale by no simple law, so beyond the profiles it is less sure.",
                    found.irregular, 100 * found.irregular_part));
  }
  if (last.ranks < kFullGrid && !last.data_parallel) {
    notes.emplace_back(
        "Fewer than 8 ranks cannot show whether the program divides a third axis; "
        "for larger jobs, add a profile on 8.");
  }
  constexpr double kTellingBytes = 20e6;
  const double added = series.last().summary.added_memory();
  if (!series.has_one_size() && added > 0 && added < kTellingBytes) {
    notes.push_back(fmt::format(
        "A rank adds only {} in the largest profile, which several laws fit alike. For the memory "
        "of a much larger problem, profile a larger size.",
        format_quantity(added, Dimension::Size)));
  }
  const auto has_none = [](const RankProfile& rank) { return rank.gpu.name.empty(); };
  if (found.workload.classes.empty() && !series.last().summary.gpu.name.empty() &&
      std::ranges::any_of(last.by_rank, has_none)) {
    notes.emplace_back("Only some profiled ranks used a GPU, but all are taken to do the mean.");
  }
  const auto differs = [&](const ProfiledRun* run) {
    return run->arguments_digest != last.arguments_digest && run->steps == last.steps;
  };
  if (last.size == 0 && std::ranges::any_of(series.runs(), differs)) {
    notes.emplace_back(
        "The profiled runs differ in their arguments. If they differ in their "
        "problem too, profile them with --size.");
  }
}

/// NCCL takes a rank for each GPU.
Expression layout_of(const ProfileSeries& series) {
  if (const auto ranks = usual_ranks_per_node(series)) return 1.0 * *ranks;
  return series.last().summary.gpu.nccl.calls > 0 ? "max(gpus, 1)" : "";
}

/// Transfers are left to the Machine, so on its own Machine the largest profile is a real test.
/// What that misses by is as likely to be missed elsewhere.
void check_on(const Machine& machine, const ProfilePoint& last, Workload& workload) {
  constexpr double kWithinNoise = 0.15;
  if (!last.run->crowding.empty() || last.run->ranks % last.run->nodes != 0) return;
  double seconds = 0;
  try {
    seconds =
        Predictor(machine, workload).predict({last.run->nodes, ranks_per_node(*last.run)}).seconds;
  } catch (const InputError&) {
    // It lacks the GPUs, for instance.
    return;
  }
  const double measured = last.summary.seconds / seconds;
  if (std::abs(std::log(measured)) < kWithinNoise) return;
  Expression& end = measured < 1 ? workload.low_factor : workload.high_factor;
  end = fmt::format("{:.3g} * {}", measured, end.text);
  workload.notes.push_back(fmt::format(
      "On its own Machine, {} comes out at {:.3g} s, and it took {:.3g} s. The interval is wider "
      "by as much. That Machine may have been calibrated while other work ran.",
      last.run->name, seconds, last.summary.seconds));
}

}  // namespace

Workload infer_workload(const Profiles& profiles) {
  std::vector<std::string> notes;
  ProfileSeries series = series_of(profiles, notes);
  const TimedOn timed_on = fit_timed_on(series, profiles.machine);
  const RankClasses classes(*series.last().run);
  std::optional<InferredSteps> found =
      classes.size() > 1 ? steps_of_unlike_ranks(series, classes, notes) : std::nullopt;
  const bool thin = series.uses_crowded || (classes.size() > 1 && !found);
  if (!found) {
    found = steps_of_like_ranks(series);
    add_waiting(
        series, "", [](const ProfilePoint& point) { return point.summary.waiting; },
        found->workload.steps);
  }
  add_unmodelled(series, *found, notes);
  note_limits(series, *found, notes);
  if (timed_on.slowdown_deviation > kThinEvidence) {
    notes.emplace_back(
        "The work grew as the node filled, which may be the memory bus or serial work. The "
        "interval holds both; to tell them apart, profile the same ranks on more nodes.");
  }

  Workload workload = std::move(found->workload);
  const ProfiledRun& last = *series.last().run;
  workload.name = last.script.empty() || last.script.starts_with('-') ? last.program : last.script;
  workload.description = fmt::format("Inferred from {} profile(s), on {} to {} ranks",
                                     series.points.size(), series.points.front().ranks, last.ranks);
  workload.ranks_per_node = layout_of(series);
  workload.timed_on = timed_on;
  workload.notes = notes;
  const std::string larger = define_size(series, workload);
  const std::string longer = define_steps(series, workload);
  const double timed_ranks =
      std::ranges::max(series.points, {}, [](auto& at) { return at.tells_times * at.ranks; }).ranks;
  const double per_doubling = deviation::kPerProfileDoubling + found->irregular_part / 2;
  // What was put down to fuller nodes may instead go on growing with the ranks, and ever faster.
  const double by_ranks =
      std::hypot(per_doubling * (series.has_one_scale() ? 2 : 1),
                 1.5 * timed_on.slowdown_deviation /
                     std::max(std::log2(last.ranks / series.points.front().ranks), 1.0));
  // An edge that doubles is three doublings of the work.
  const double size_per_doubling =
      std::hypot(per_doubling / 2 * std::max(series.fit_loop().growth.size_power, 1.0),
                 found->size_doubt * std::numbers::ln2);
  workload.let.emplace_back(
      "doubt",
      fmt::format(
          "exp({:.4g} * sqrt({:.3g}^2 + ({:.3g} * log2(max(ranks / {}, {} / ranks, 1)) + "
          "{:.3g} * {})^2 + ({})^2))",
          kZ90, std::hypot(deviation::kLockstep, found->unknown_part, thin ? kThinEvidence : 0),
          by_ranks, timed_ranks, series.points.front().ranks, size_per_doubling, larger, longer));
  workload.low_factor = "1 / doubt";
  workload.high_factor = "doubt";
  place_in(profiles.folder.string(), workload);
  check(workload);
  if (profiles.machine) check_on(*profiles.machine, series.last(), workload);
  return workload;
}

Workload load_or_infer_workload(const std::string& name) {
  std::error_code ignored;
  if (std::ranges::count(builtin_workloads(), name) > 0) return load_workload(name);
  if (std::filesystem::is_directory(name, ignored)) return infer_workload(load_profiles(name));
  const Profiles report{name, read_reports({name})};
  return report.runs.empty() ? load_workload(name) : infer_workload(report);
}

}  // namespace hlogn
