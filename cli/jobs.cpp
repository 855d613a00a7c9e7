#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <hlogn/calibrate/history.hpp>
#include <hlogn/calibrate/profile.hpp>
#include <hlogn/files.hpp>
#include <hlogn/units.hpp>

#include "command.hpp"
#include "table.hpp"

namespace hlogn::cli {
namespace {

constexpr std::size_t kMostApplicationsShown = 15;

/// As a mix in this file names the workload.
std::string named_from(const std::filesystem::path& mix, const std::string& workload) {
  std::ignore = load_or_infer_workload(workload);
  if (std::ranges::count(builtin_workloads(), workload) > 0) return workload;
  return std::filesystem::proximate(std::filesystem::absolute(workload),
                                    std::filesystem::absolute(mix).parent_path())
      .string();
}

void print_history(const History& history) {
  fmt::print("{} jobs over {}: {} node-hours, {} of {} node(s)\n\n", history.jobs,
             seconds(history.period), amount(history.node_hours),
             percent(history.node_hours * kSecondsPerHour / history.nodes / history.period),
             amount(history.nodes));
  Table table(
      {"application", ">jobs", ">node-hours", ">share", "on other nodes, taken to run like"});
  for (const History::Application& it :
       std::span(history.applications)
           .first(std::min(kMostApplicationsShown, history.applications.size()))) {
    table.add({it.name, std::to_string(it.jobs), amount(it.node_hours),
               percent(it.node_hours / history.node_hours),
               !it.workload.empty() ? it.workload
               : it.kind.empty()    ? "the mean of the generic programs"
                                    : "generic-" + it.kind});
  }
  table.print();
  if (history.applications.size() > kMostApplicationsShown) {
    fmt::print("and {} more, in --json\n", history.applications.size() - kMostApplicationsShown);
  }
  if (history.benchmark.empty()) {
    fmt::print(
        "\nNo application stands out to benchmark. Name some with --application APP=PATTERN.\n");
    return;
  }
  fmt::print("\nTo cover {} of the node-hours, benchmark: {}.\n", percent(history.covered),
             printable(fmt::to_string(fmt::join(history.benchmark, ", "))));
}

void print_replay(const History::Replay& replay) {
  Table table({">nodes", ">jobs", ">mean wait", ">replayed", ">median", ">replayed",
               ">90th percentile", ">replayed"});
  const auto add = [&](const std::string& size, const Waits::Summary& was,
                       const Waits::Summary& is) {
    table.add({size, std::to_string(was.jobs), seconds(was.mean), seconds(is.mean),
               seconds(was.median), seconds(is.median), seconds(was.p90), seconds(is.p90)});
  };
  for (std::size_t i = 0; i < replay.recorded.by_size.size(); ++i) {
    const auto& [from, to, waits] = replay.recorded.by_size[i];
    add(from < to ? fmt::format("{} to {}", from, to) : "up to 1", waits,
        replay.replayed.by_size[i].waits);
  }
  add("all", replay.recorded.all, replay.replayed.all);
  fmt::print("\n");
  table.print();
  fmt::print("Utilisation: {} recorded, {} replayed.\n", percent(replay.recorded.utilisation),
             percent(replay.replayed.utilisation));
}

void summarise_jobs(const Arguments& arguments) {
  arguments.exclude("--today", {"--nodes", "--cores"});
  HistoryOptions options;
  options.nodes = arguments.count("--nodes", kMaxNodes);
  options.cores = arguments.count("--cores", kMaxCores);
  if (arguments.has("--period"))
    options.period = parse_quantity(arguments.text("--period"), Dimension::Time, "--period");
  options.patterns = arguments.pairs("--application", "APP=PATTERN, as in icon='exp.*'");
  for (const auto& [application, workload] :
       arguments.pairs("--workload", "APP=FILE, as in gromacs=gmx.json")) {
    options.workloads[application] = named_from(arguments.text("--out", "mix.json"), workload);
  }
  options.cover = arguments.fraction("--cover", options.cover);
  options.replay = arguments.has("--replay");
  std::optional<Machine> today;
  if (arguments.has("--today"))
    options.today = &today.emplace(open_machine(arguments.text("--today")));
  const std::vector<std::string> names = arguments.all("files");
  const History history =
      read_history(std::vector<std::filesystem::path>(names.begin(), names.end()), options);
  if (arguments.has("--out")) write_atomically(arguments.text("--out"), mix_json(history));
  if (arguments.has("--json")) {
    fmt::print("{}", to_json(history));
  } else {
    print_history(history);
    if (history.replay) print_replay(*history.replay);
    if (arguments.has("--out")) {
      fmt::print("\nWrote {}, with {} classes of jobs\n", printable(arguments.text("--out")),
                 history.classes.size());
    }
  }
  print_notes(history.notes);
}

}  // namespace

Command jobs_command() {
  return {
      "jobs",
      "Make a job mix from a centre's job history, and say what to benchmark",
      "hlogn jobs 2025.sacct --today old.json --workload gromacs=gmx.json --out mix.json\n"
      "  hlogn jobs log.swf.gz --replay",
      {{"files", "FILE", "from sacct, Slurm's completion log, or in the Standard Workload Format",
        true},
       output_option("--out", "the mix to write, for hlogn plan and hlogn report"),
       {"--today", "FILE", "the cluster that ran the jobs"},
       {"--nodes", "N", "without it: its nodes (default: the most that were busy)"},
       {"--cores", "K", "without it: a node's cores (default: the most that a job had)"},
       {"--period", "TIME", "default: from the first start to the last end"},
       {"--application", "APP=PATTERN", "job names that are one application, with * and ?", true},
       {"--workload", "APP=FILE", "an application's benchmark, from hlogn extrapolate", true},
       {"--cover", "PART", "of the node-hours, for the advice on benchmarks (default: 80%)"},
       {"--replay", "", "replay the queue, and show its waits beside the recorded ones"}},
      summarise_jobs};
}

}  // namespace hlogn::cli
