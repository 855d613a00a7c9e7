#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <hlogn/predict.hpp>
#include <hlogn/units.hpp>

#include "command.hpp"
#include "table.hpp"

namespace hlogn::cli {
namespace {

Settings settings_of(const Arguments& arguments) {
  Settings settings;
  for (const std::string& item : arguments.list("--set")) {
    const auto equals = item.find('=');
    if (equals == std::string::npos) {
      throw InputError("--set cannot be " + in_quotes(item), "write NAME=VALUE, as in class=C");
    }
    settings[item.substr(0, equals)] = item.substr(equals + 1);
  }
  return settings;
}

std::vector<Layout> layouts_of(const Arguments& arguments, std::int64_t default_nodes) {
  std::vector<std::int64_t> counts = arguments.counts("--nodes", kMaxNodes);
  if (counts.empty()) counts = {default_nodes};
  std::vector<Layout> layouts;
  layouts.reserve(counts.size());
  for (const std::int64_t nodes : counts) {
    layouts.push_back({nodes, arguments.count("--ranks-per-node", kMaxCores),
                       arguments.count("--threads", kMaxCores), arguments.is_cyclic()});
  }
  return layouts;
}

std::vector<Prediction> of_collective(const Machine& machine, const Arguments& arguments) {
  CollectiveQuery query{
      .collective = arguments.text("--collective"),
      .algorithm = arguments.text("--algorithm"),
      .memory = arguments.text("--memory", "host"),
      .chunk_bytes = parse_quantity(arguments.text("--chunk", "0"), Dimension::Size, "--chunk")};
  query.element_bytes = arguments.count("--element-bytes", 1 << 20);
  std::vector<std::string> sizes = arguments.list("--bytes");
  if (sizes.empty() && query.collective != "barrier") {
    throw InputError("--bytes is missing", "give sizes such as 8,64KiB,1MiB");
  }
  if (sizes.empty()) sizes = {"0"};
  std::vector<Prediction> predictions;
  for (const Layout& layout : layouts_of(arguments, query.collective == "pingpong"
                                                        ? std::min<std::int64_t>(machine.nodes(), 2)
                                                        : machine.nodes())) {
    for (const std::string& size : sizes) {
      query.bytes = parse_quantity(size, Dimension::Size, "--bytes");
      predictions.push_back(predict_collective(machine, query, layout));
    }
  }
  return predictions;
}

std::vector<Prediction> of_workload(const Machine& machine, const Workload& workload,
                                    const Arguments& arguments) {
  const Settings settings = settings_of(arguments);
  Predictor predictor(machine, workload, settings);
  std::vector<Prediction> predictions;
  for (const Layout& layout : layouts_of(arguments, machine.nodes())) {
    predictions.push_back(arguments.has("--best")
                              ? predict_best(machine, workload, settings, layout.nodes)
                              : predictor.predict(layout));
  }
  return predictions;
}

std::string for_groups(const Prediction& prediction, auto show) {
  std::vector<std::string> cells;
  for (const GroupPlan& plan : prediction.plan) cells.push_back(show(plan));
  if (std::ranges::count(cells, cells.front()) == std::ssize(cells)) cells.resize(1);
  return fmt::to_string(fmt::join(cells, ", "));
}

std::string algorithms_in(const Prediction& prediction) {
  std::vector<std::string> cells;
  for (const auto& [collective, names] : prediction.algorithms) {
    cells.push_back(
        fmt::format("{}{}", prediction.bytes ? "" : collective + " by ", fmt::join(names, ", ")));
  }
  return fmt::to_string(fmt::join(cells, "; "));
}

void print(const PredictionSubject& subject, const std::vector<Prediction>& predictions,
           bool best) {
  std::string title = subject.workload;
  for (const auto& [name, value] : predictions.front().settings) {
    if (!best || name != "mode") title += fmt::format(" {}={}", name, value);
  }
  fmt::print("{}\n\n",
             printable(fmt::format("{} on {} ({})", title, subject.machine, subject.model)));
  Table table({">nodes", ">ranks", ">active", "best mode", "ranks x threads", ">on GPU", ">bytes",
               ">time", "90% interval", ">compute", ">communication", ">copies", ">launches",
               ">waiting", "algorithm", " "});
  const auto part = [](double value) { return value > 0 ? seconds(value) : ""; };
  for (const Prediction& p : predictions) {
    const bool switches = &p != predictions.data() && p.algorithms != (&p - 1)->algorithms;
    const bool on_gpu = std::ranges::any_of(p.plan, [](auto& plan) { return plan.gpu_share > 0; });
    const auto mode = p.settings.find("mode");
    table.add(
        {std::to_string(p.nodes), std::to_string(p.ranks),
         p.active_ranks < p.ranks ? std::to_string(p.active_ranks) : "",
         best && mode != p.settings.end() ? mode->second : "",
         for_groups(
             p,
             [](auto& plan) { return fmt::format("{} x {}", plan.ranks_per_node, plan.threads); }),
         on_gpu ? for_groups(
                      p, [](auto& plan) { return percent(plan.gpu_share); })
                : "",
         p.bytes ? bytes(*p.bytes) : "", seconds(p.seconds),
         seconds(p.low) + " to " + seconds(p.high), part(p.breakdown.compute),
         part(p.breakdown.communication), part(p.breakdown.copies), part(p.breakdown.launches),
         part(p.breakdown.waiting), algorithms_in(p),
         switches && !(&p - 1)->algorithms.empty() ? "<- switches" : ""});
  }
  table.print();
}

void run(const Arguments& arguments) {
  if (!arguments.has("--workload") && !arguments.has("--collective")) {
    throw InputError("nothing to predict", "give --workload npb-cg, or --collective allreduce");
  }
  arguments.exclude("--workload", {"--collective", "--bytes", "--algorithm", "--memory", "--chunk",
                                   "--element-bytes"});
  arguments.exclude("--collective", {"--set", "--best", "--threads"});
  arguments.exclude("--best", {"--ranks-per-node", "--threads", "--placement"});
  const Machine machine = load_machine(arguments.text("--machine", "local.machine.json"));
  PredictionSubject subject{machine.name, name_of(machine.model), arguments.text("--collective")};
  std::vector<Prediction> predictions;
  if (arguments.has("--collective")) {
    predictions = of_collective(machine, arguments);
  } else {
    const Workload workload = load_workload(arguments.text("--workload"));
    subject.workload = workload.name;
    predictions = of_workload(machine, workload, arguments);
  }
  if (arguments.has("--json")) {
    fmt::print("{}", to_json(subject, predictions));
  } else {
    print(subject, predictions, arguments.has("--best"));
  }
  print_notes(notes_of(predictions));
}

}  // namespace

Command predict_command() {
  return {
      "predict",
      "Predict the run time of a workload or a collective",
      "hlogn predict --machine M.json --workload npb-cg --set class=C --nodes 4,16,64\n"
      "  hlogn predict --machine M.json --collective allreduce --bytes 8,64KiB --nodes 16",
      {{"--machine", "FILE", "from hlogn-calibrate (default: local.machine.json)"},
       {"--workload", "NAME", "npb-ep, npb-cg, or a description file"},
       {"--set", "NAME=VALUE", "a parameter of the workload, such as class or mode", true},
       {"--nodes", "N,N,...", "default: the whole cluster; more than it has are allowed"},
       {"--ranks-per-node", "K", "default: the workload's choice, or a rank a core"},
       {"--threads", "T", "threads a rank"},
       {"--placement", "HOW", "block (default) fills one node after another; cyclic deals round"},
       {"--best", "", "find the fastest mode and ranks per node"},
       {"--collective", "NAME", "pingpong, barrier, bcast, allreduce, alltoall and others"},
       {"--bytes", "B,B,...", "the collective's sizes, as the OSU benchmarks count them"},
       {"--algorithm", "NAME", "an algorithm, or the choice of openmpi, mpich or fastest"},
       {"--element-bytes", "B", "the datatype's size (default: 4 in a reduction, else 1)"},
       {"--memory", "WHERE", "host (default), gpu (staged), gpu_aware or nccl"},
       {"--chunk", "BYTES", "pipeline each message in chunks of this size"}},
      run};
}

}  // namespace hlogn::cli
