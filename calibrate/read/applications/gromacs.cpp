// The md.log of GROMACS's mdrun, from version 4.5 on.

#include <cmath>

#include <fmt/format.h>

#include <hlogn/terms.hpp>

#include "read/applications/application.hpp"

namespace hlogn {
namespace {

constexpr std::string_view kAccounting = "R E A L";
constexpr std::string_view kAppending = "appending to previous log file";
constexpr std::string_view kParameters = "Input Parameters:";

/// The table of real cycle and time accounting.
struct Accounting {
  std::map<std::string, double, std::less<>> timers;
  double force_calls = 0;
  double communication = 0;
};

/// Without ranks of their own, the mesh's messages are those of the particle-particle ranks.
bool is_communication_timer(std::string_view name, bool in_breakdown, bool separate_pme) {
  if (in_breakdown)
    return !separate_pme && is_one_of(name, {"PME redist. X/F", "PME 3D-FFT Comm."});
  return contains_any(name, {"Comm.", "comm.", "Send X to PME", "Wait + Recv. PME F"});
}

Accounting read_accounting(const Section& table, bool separate_pme) {
  Accounting found;
  bool in_breakdown = false;
  for (const std::string_view line : table.lines()) {
    const std::vector<double> figures = figures_in(line);
    in_breakdown = in_breakdown || line.starts_with("Total");
    // Ranks, threads, calls, seconds, cycles and a share; or only the last three. Version 4.5 has
    // ranks, calls, cycles, the seconds of all ranks and a share.
    const bool old = figures.size() == 5 && figures[0] > 0;
    if ((figures.size() != 6 && figures.size() != 3 && !old) || line.starts_with("Total")) continue;
    std::string name;
    for (const std::string_view word : words_of(line, " \t*")) {
      if (looks_like_number(word)) break;
      name.append(name.empty() ? "" : " ").append(word);
    }
    if (name.empty() || name == "On" || name == "on") continue;
    const double seconds = old ? figures[3] / figures[0] : figures[figures.size() - 3];
    found.timers[name] += seconds;
    if (name == "Force" && figures.size() > 3) found.force_calls = figures[old ? 1 : 2];
    if (is_communication_timer(name, in_breakdown, separate_pme)) found.communication += seconds;
  }
  return found;
}

/// The calls of the force count the steps since the counters were reset, except where a CUDA graph
/// replays them. The simulated time then tells, to the three decimals of its rate.
double steps_timed_by_mdrun(double force_calls, double seconds, double ns_per_day, double step_ps) {
  constexpr double kPsPerSecondInNsPerDay = 1000.0 / 86400;
  if (ns_per_day == 0 || step_ps == 0) return force_calls;
  const double steps = std::round(ns_per_day * kPsPerSecondInNsPerDay * seconds / step_ps);
  const double doubt = 0.02 + 0.001 / ns_per_day + 0.001 / seconds;
  return std::abs(force_calls - steps) <= doubt * steps ? force_calls : steps;
}

void read_mdrun_layout(const Section& part, LoggedRun& found) {
  const std::size_t hardware = part.find({"Running on "});
  found.nodes = figure_before(part[hardware], "node");
  found.ranks = part.figure_before({"MPI process", "MPI thread", "MPI rank"});
  if (found.ranks == 0) found.ranks = part.figure({"nnodes:"});
  found.threads = part.figure_before({"OpenMP thread"});
  if (found.nodes == 0 && part.has({" MPI thread"})) found.nodes = 1;
  const double selected =
      part.figure_before({"GPU selected", "GPUs selected", "GPU auto-selected",
                          "GPUs auto-selected", "GPU user-selected", "GPUs user-selected"});
  if (selected == 0) return;
  found.uses_gpus = true;
  found.gpus_per_node = selected;
  // One GPU that all ranks of a node share, unless the hardware has one for each.
  if (selected == 1 && figure_before(part[hardware], "compatible GPU") <= found.nodes) {
    found.uses_gpus = false;
    found.run.gpus = static_cast<int>(std::clamp(found.nodes, 1.0, 1e9));
  }
}

LoggedRuns read_mdrun(const Section& part) {
  // A restart cuts the log back to its checkpoint, and goes on from there.
  if (part.has({kAppending}) && !part.has({"Performance:"}) && part.end < part.log->lines.size()) {
    part.log->pass_over(part.find({kAppending}), "a restart continues this part of the run");
    return {};
  }
  const std::size_t heading = part.find_last({"Core t (s)", "NODE (s)"});
  const Section tail = part.from(heading);
  const std::size_t time = tail.find({"Time:"});
  const std::vector<double> times = figures_in(part[time]);
  if (times.size() < 2 || !tail.has({"Performance:", "Finished mdrun"})) {
    return unfinished(part, "mdrun printed its times");
  }
  const std::size_t table = part.find_last({kAccounting});
  if (table == kNowhere) {
    part.log->drop(time, "it has no table of time accounting: give md.log, not the screen output");
    return {};
  }
  // The parts that a restart appends do not repeat the input parameters.
  const Section log{part.log, 0, part.end};
  const bool appended = !part.has({kParameters}) && log.has({kAppending});
  const Section input = appended ? log.from(log.find_last({kParameters})) : part;
  LoggedRun found{.index = time};
  read_mdrun_layout(part, found);
  const double pme_ranks = part.figure({", separate PME ranks", ", separate PME nodes"});
  const Accounting accounting = read_accounting(part.from(table).until(heading), pme_ranks > 0);
  const std::vector<double> rates = figures_in(tail.text("Performance:"));
  const std::size_t rate = contains(tail[tail.find({"(ns/day)"})], "Mnbf/s") ? 2 : 0;
  const double steps = steps_timed_by_mdrun(accounting.force_calls, times[1],
                                            rates.size() > rate + 1 ? rates[rate] : 0,
                                            input.setting({"dt", "delta-t", "delta_t"}));
  if (!(steps >= 1)) {
    part.log->drop(table, "this table does not tell how many steps were timed");
    return {};
  }
  if (const std::size_t signal = part.find({" signal, stopping"}); signal != kNowhere) {
    part.log->warn(signal, "a signal stopped the run early; the steps that it timed are used");
  }

  // Benchmarks stop by the clock and reset their counters, so runs are put on one footing.
  ApplicationRun& run = found.run;
  run.steps = steps_of_logged_time("gromacs");
  const double scale = run.steps / steps;
  found.seconds = times[1] * scale;
  run.size = input.figure({"There are:"});
  run.communication = accounting.communication * scale;
  for (const auto& [name, seconds] : accounting.timers) run.timers[name] = seconds * scale;
  if (run.timers.contains("Write traj.")) run.file_io = run.timers["Write traj."];
  const double mesh = input.setting({"fourier-nx", "nkx"}) * input.setting({"fourier-ny", "nky"}) *
                      input.setting({"fourier-nz", "nkz"});
  const double cutoff = input.setting({"rcoulomb"});
  run.facts["pme_ranks"] = pme_ranks;
  if (cutoff > 0) {
    run.facts["grid_points"] = mesh;
    run.facts["cutoff"] = cutoff;
    found.kind = fmt::format("{}-{:g}nm", mesh > 0 ? "pme" : "cutoff", cutoff);
  }
  return {found};
}

}  // namespace

MeasurementReader gromacs_reader() {
  return {"GROMACS",
          {":-) GROMACS - ", "Log file opened on "},
          [](const Log& log) {
            return has_line_starting(log,
                                     {"Started mdrun on ", "Finished mdrun on ", kAccounting}) ||
                   (has_line_starting(log, {"GROMACS version:"}) &&
                    has_line_starting(log, {"Precision:"}));
          },
          [](Log& log, Measurements& table) {
            read_application(log, table, "gromacs", {"GROMACS version:", "Log file opened on "},
                             read_mdrun);
          }};
}

}  // namespace hlogn
