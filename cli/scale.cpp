#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <hlogn/calibrate/import.hpp>
#include <hlogn/calibrate/profile.hpp>
#include <hlogn/scale.hpp>

#include "questions.hpp"
#include "table.hpp"

namespace hlogn::cli {
namespace {

ScaleOptions scale_options_of(const Arguments& arguments, const Machine& machine) {
  ScaleOptions options{
      .base = layout_of(arguments, arguments.count("--base-nodes", kMaxNodes).value_or(2)),
      .nodes = arguments.counts("--nodes", kMaxNodes)};
  if (options.nodes.empty()) options.nodes = doublings(options.base.nodes, machine.nodes());
  options.least_efficiency = arguments.fraction("--efficiency", options.least_efficiency);
  for (const std::string& file : arguments.all("--runs")) {
    const Measurements table = import_file(file);
    print_notes(table.notes);
    options.runs.insert(options.runs.end(), table.rows.begin(), table.rows.end());
  }
  return options;
}

RankOptions ranking_of(const Arguments& arguments) {
  const std::string by = arguments.text("--rank-by", "time");
  if (by != "time" && by != "cost") {
    throw InputError("--rank-by cannot be " + in_quotes(by), "give time or cost");
  }
  RankOptions options{.by_cost = by == "cost"};
  std::string name;
  for (const std::string& item : arguments.list("--vary")) {
    const auto equals = item.find('=');
    if (equals != std::string::npos) name = item.substr(0, equals);
    if (name.empty()) {
      throw InputError("--vary cannot be " + in_quotes(item), "write it like mode=mpi,cuda");
    }
    options.vary[name].push_back(item.substr(equals + 1));
  }
  return options;
}

std::string number(std::optional<double> value, int digits = 3) {
  return value && std::isfinite(*value) ? fmt::format("{:.{}g}", *value, digits) : "-";
}

std::string interval(const Prediction& p) { return seconds(p.low) + " to " + seconds(p.high); }

void print_fixed_and_weak(const Scalability& scaling) {
  Table table({">nodes", ">time", "90% interval", ">R", ">speed-up", ">efficiency", ">weak: size",
               ">time", ">speed-up", ">efficiency"});
  const auto add = [&](const SizedRun& run, const std::optional<SizedRun>& weak) {
    table.add({std::to_string(run.prediction.nodes), seconds(run.prediction.seconds),
               interval(run.prediction), number(run.ratio()), number(run.speedup, 4),
               percent(run.efficiency), weak ? number(weak->size, 5) : "",
               weak ? seconds(weak->prediction.seconds) : "", weak ? number(weak->speedup, 4) : "",
               weak ? percent(weak->efficiency) : ""});
  };
  add(scaling.base, scaling.base.size ? std::optional(scaling.base) : std::nullopt);
  for (const ScalePoint& point : scaling.points) {
    if (point.strong.prediction.nodes != scaling.base.prediction.nodes)
      add(point.strong, point.weak);
  }
  fmt::print("The same problem (strong), and the same work a node (weak):\n");
  table.print();
}

void print_kept(const Scalability& scaling) {
  Table table({">nodes", ">size", ">psi", ">time", "90% interval", " "});
  for (const ScalePoint& point : scaling.points) {
    const auto& kept = point.kept;
    table.add({std::to_string(point.strong.prediction.nodes), kept ? number(kept->size, 5) : "",
               kept ? number(point.psi) : "", kept ? seconds(kept->prediction.seconds) : "",
               kept ? interval(kept->prediction) : "", point.reason});
  }
  fmt::print("\nThe problem that keeps R = {}, computing over collaboration:\n",
             number(scaling.base.ratio()));
  table.print();
}

void print_scaling(const Combination& combination, double least_efficiency) {
  const Scalability& scaling = combination.scaling;
  print_title(combination.subject, scaling.base.prediction.settings);
  print_fixed_and_weak(scaling);
  print_kept(scaling);
  fmt::print(
      "\nThe same problem keeps {:g}% efficiency up to {} nodes; the fastest in reach is {}.\n",
      100 * least_efficiency, scaling.useful_nodes, scaling.fastest_nodes);
  if (scaling.limit.empty()) return;
  fmt::print("Its scaling is ended by {}, above all through {}.\n", scaling.limit,
             printable(scaling.limiting_parameter));
}

void print_ranking(const Ranking& ranking) {
  Table table({">nodes", ">rank", "machine", "workload", "variant", ">time", "90% interval",
               ">cost of a run", ">R", ">psi", ">useful nodes", "limit", " "});
  for (std::size_t at = 0; at < ranking.orders.size(); ++at) {
    for (int place = 0; const std::size_t index : ranking.orders[at]) {
      const auto& [subject, variant, scaling, costs] = ranking.combinations[index];
      const ScalePoint& point = scaling.points[at];
      const Prediction& run = point.strong.prediction;
      table.add({std::to_string(run.nodes), std::to_string(++place), subject.machine,
                 subject.workload, variant, seconds(run.seconds), interval(run),
                 costs[at] ? number(costs[at]) : "", number(point.strong.ratio()),
                 number(point.psi), std::to_string(scaling.useful_nodes), scaling.limit,
                 run.fits_in_memory ? "" : "does not fit in memory"});
    }
  }
  table.print();
}

void run_scale(const Arguments& arguments) {
  if (!arguments.has("--workload")) {
    throw InputError("nothing to scale",
                     "give --workload stencil, a file, or a folder of profiles");
  }
  const std::vector<Machine> machines = machines_of(arguments);
  std::vector<Workload> workloads;
  for (const std::string& name : arguments.all("--workload")) {
    workloads.push_back(load_or_infer_workload(name));
  }
  const ScaleOptions options = scale_options_of(arguments, machines.front());
  const Ranking ranking =
      rank_combinations(machines, workloads, arguments.settings(), options, ranking_of(arguments));
  if (arguments.has("--json")) {
    fmt::print("{}", to_json(ranking));
  } else if (ranking.combinations.size() == 1) {
    print_scaling(ranking.combinations.front(), options.least_efficiency);
  } else {
    print_ranking(ranking);
  }
  print_notes(ranking.notes);
}

}  // namespace

Command scale_command() {
  return {
      "scale",
      "How far a workload scales, what ends it, and which size restores it",
      "hlogn scale --machine M.json --workload stencil --base-nodes 4 --nodes 64,1024\n"
      "  hlogn scale --machine M.json --machine N.json --workload npb-cg --vary mode=mpi,cuda",
      {{"--machine", "FILE", "a Machine, or a cluster like archer2.json; several are ranked", true},
       {"--workload", "NAME", "npb-ep, npb-cg, a file or profiles; several are ranked", true},
       {"--set", "NAME=VALUE", "a parameter of the workload at the base", true},
       {"--base-nodes", "N", "where R is taken; at least 2 (the default)"},
       {"--nodes", "N,N,...", "default: doublings up to the whole cluster"},
       {"--ranks-per-node", "K", "default: the workload's choice, or a rank a core"},
       {"--threads", "T", "threads a rank"},
       {"--placement", "HOW", "block (default) or cyclic"},
       {"--efficiency", "PART", "the least that is still useful (default: 50%)"},
       {"--runs", "FILE", "the program's output on a few nodes, to start from", true},
       {"--vary", "NAME=A,B", "rank these values of a parameter", true},
       {"--rank-by", "WHAT", "time (default) or cost"},
       {"--what-if", "NAME=VALUE", "change the Machine first, as hlogn whatif does", true}},
      run_scale};
}

}  // namespace hlogn::cli
