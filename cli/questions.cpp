#include "questions.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <hlogn/calibrate/profile.hpp>
#include <hlogn/predict.hpp>
#include <hlogn/units.hpp>

#include "table.hpp"

namespace hlogn::cli {
namespace {

std::vector<Layout> layouts_of(const Arguments& arguments, std::int64_t default_nodes) {
  std::vector<std::int64_t> counts = arguments.counts("--nodes", kMaxNodes);
  if (counts.empty()) counts = {default_nodes};
  std::vector<Layout> layouts;
  layouts.reserve(counts.size());
  for (const std::int64_t nodes : counts) layouts.push_back(layout_of(arguments, nodes));
  return layouts;
}

void ask_of_collective(const Machine& machine, const Arguments& arguments, Questions& asked) {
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
  asked.subject.workload = query.collective;
  for (const Layout& layout : layouts_of(arguments, query.collective == "pingpong"
                                                        ? std::min<std::int64_t>(machine.nodes(), 2)
                                                        : machine.nodes())) {
    for (const std::string& size : sizes) {
      query.bytes = parse_quantity(size, Dimension::Size, "--bytes");
      asked.questions.emplace_back(
          [=](const Machine& m) { return predict_collective(m, query, layout); });
    }
  }
}

void ask_of_workload(const Machine& machine, const Arguments& arguments, Questions& asked) {
  const Workload workload = load_or_infer_workload(arguments.text("--workload"));
  const Settings settings = arguments.settings();
  asked.subject.workload = workload.name;
  for (const Layout& layout : layouts_of(arguments, machine.nodes())) {
    asked.questions.emplace_back([=, best = arguments.has("--best")](const Machine& m) {
      return best ? predict_best(m, workload, settings, layout.nodes)
                  : Predictor(m, workload, settings).predict(layout);
    });
  }
}

}  // namespace

Machine open_machine(const std::string& file) {
  std::optional<Cluster> cluster;
  Machine machine = load_or_calibrate_machine(file, &cluster);
  if (!cluster) return machine;
  // What the names were taken for, and logs that count for nothing; the other notes are for
  // hlogn-calibrate to show.
  for (const NodeSpec& node : cluster->nodes) print_notes(node.notes);
  for (const std::string& note : machine.notes) {
    if (note.find("this log was not used") != std::string::npos) print_notes({&note, 1});
  }
  return machine;
}

Machine machine_of(const Arguments& arguments) {
  Machine machine = open_machine(arguments.text("--machine", kDefaultMachine));
  if (!arguments.has("--partition")) return machine;
  return partition_of(std::move(machine), arguments.text("--partition"));
}

std::vector<Machine> machines_of(const Arguments& arguments) {
  std::vector<std::string> files = arguments.all("--machine");
  if (files.empty()) files = {kDefaultMachine};
  std::vector<Machine> machines;
  for (const std::string& file : files) {
    Machine machine = apply_changes(open_machine(file), arguments.list("--what-if"));
    if (std::ranges::count(machines, machine.name, &Machine::name) > 0) machine.name = file;
    machines.push_back(std::move(machine));
  }
  return machines;
}

Layout layout_of(const Arguments& arguments, std::int64_t nodes) {
  return {nodes, arguments.count("--ranks-per-node", kMaxCores),
          arguments.count("--threads", kMaxCores), arguments.is_cyclic()};
}

Questions questions_of(const Machine& machine, const Arguments& arguments) {
  if (!arguments.has("--workload") && !arguments.has("--collective")) {
    throw InputError("nothing to predict", "give --workload npb-cg, or --collective allreduce");
  }
  arguments.exclude("--workload", {"--collective", "--bytes", "--algorithm", "--memory", "--chunk",
                                   "--element-bytes"});
  arguments.exclude("--collective", {"--set", "--best", "--threads"});
  arguments.exclude("--best", {"--ranks-per-node", "--threads", "--placement"});
  Questions asked{{machine.name, name_of(machine.model)}};
  (arguments.has("--collective") ? ask_of_collective : ask_of_workload)(machine, arguments, asked);
  return asked;
}

std::vector<Option> question_options(const std::vector<Option>& more) {
  std::vector<Option> options{
      {"--machine", "FILE",
       "from hlogn-calibrate, or a cluster like archer2.json\n(default: local.machine.json)"},
      {"--partition", "NAME", "only this one of its groups of nodes"},
      {"--workload", "NAME", "npb-cg, transformer and others, a file, or a folder of profiles"},
      {"--set", "NAME=VALUE", "a parameter of the workload, such as class or mode", true},
      {"--nodes", "N,N,...", "default: the whole cluster; more than it has are allowed"},
      {"--ranks-per-node", "K", "default: the workload's choice, or a rank a core"},
      {"--threads", "T", "threads a rank"},
      {"--placement", "HOW", "block (default) fills one node after another; cyclic deals round"},
      {"--best", "", "find the fastest mode and ranks per node, or layout of a transformer"},
      {"--collective", "NAME", "pingpong, barrier, bcast, allreduce, alltoall and others"},
      {"--bytes", "B,B,...", "the collective's sizes, as the OSU benchmarks count them"},
      {"--algorithm", "NAME", "an algorithm, or the choice of openmpi, mpich, nccl or fastest"},
      {"--element-bytes", "B", "the datatype's size (default: 4 in a reduction, else 1)"},
      {"--memory", "WHERE", "host (default), gpu (staged), gpu_aware or nccl"},
      {"--chunk", "BYTES", "pipeline each message in chunks of this size"}};
  options.insert(options.end(), more.begin(), more.end());
  return options;
}

void print_title(const PredictionSubject& subject, const Settings& settings) {
  std::string title = subject.workload;
  for (const auto& [name, value] : settings) title += fmt::format(" {}={}", name, value);
  fmt::print("{}\n\n",
             printable(fmt::format("{} on {} ({})", title, subject.machine, subject.model)));
}

}  // namespace hlogn::cli
