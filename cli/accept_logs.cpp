#include "accept_logs.hpp"

#include <fmt/format.h>

#include <hlogn/calibrate/profile.hpp>
#include <hlogn/files.hpp>

#include "figures.hpp"
#include "table.hpp"

namespace hlogn::cli {
namespace {

ContractOptions contract_options_of(const Cluster& cluster, const Arguments& arguments) {
  ContractOptions options;
  if (arguments.has("--promises"))
    options.promises = load_promises(arguments.text("--promises"), cluster);
  for (const auto& [application, file] :
       arguments.pairs("--workload", "APP=FILE, as in gromacs=gmx.json")) {
    options.workloads[application] = load_or_infer_workload(file);
  }
  options.nodes = arguments.count("--nodes", kMaxNodes);
  options.ranks_per_node = arguments.count("--ranks-per-node", kMaxCores);
  options.group = arguments.text("--group");
  return options;
}

void print_contract(const Contract& contract, bool several_groups) {
  Table table(
      {"test", "group", ">nodes", ">threshold", "from", ">promised", ">predicted", "90% interval"});
  for (const Contract::Clause& clause : contract.clauses) {
    const Promise& promise = clause.promise;
    const Dimension dimension = dimension_of_test(promise.test);
    const auto shown = [&](const std::optional<double>& value) {
      return value ? format_quantity(*value, dimension) : "";
    };
    const std::string steps = promise.steps > 0 ? fmt::format(", {:g} steps", promise.steps) : "";
    table.add({promise.test + steps, several_groups ? promise.group : "",
               promise.nodes ? std::to_string(*promise.nodes) : "",
               (dimension == Dimension::Time ? "at most " : "at least ") + shown(promise.value),
               clause.basis, shown(clause.promised), shown(clause.predicted),
               clause.predicted ? shown(clause.low) + " to " + shown(clause.high) : ""});
  }
  table.print();
}

}  // namespace

void write_contract(const Cluster& cluster, const Arguments& arguments) {
  arguments.exclude("--contract", {"logs", "--ranks-per-node", "--group"});
  const auto out =
      arguments.output_or(std::filesystem::path(cluster.file).stem().string() + ".contract.json");
  const Contract contract = draft_contract(cluster, contract_options_of(cluster, arguments));
  const std::string json = to_json(contract);
  write_atomically(out, json);
  if (arguments.has("--json")) {
    fmt::print("{}", json);
  } else {
    print_contract(contract, cluster.nodes.size() > 1);
    fmt::print("\nWrote {}\n", printable(out.string()));
  }
  print_notes(contract.notes);
}

Acceptance judge_logs(const Cluster& cluster, const Arguments& arguments) {
  const std::vector<std::string> names = arguments.all("logs");
  return accept_logs(cluster, std::vector<std::filesystem::path>(names.begin(), names.end()),
                     contract_options_of(cluster, arguments));
}

void print_tests(const Acceptance& acceptance, bool several_groups) {
  Table table({"verdict", "test", "group", ">nodes", ">measured", ">threshold", "from",
               ">predicted", "log", " "});
  for (const TestResult& test : acceptance.tests) {
    const auto shown = [&](const std::optional<double>& value) {
      return value ? with_unit(*value, test.unit) : "";
    };
    table.add({test.verdict == TestResult::Verdict::Fail
                   ? "FAIL"
                   : verdict_names()[static_cast<std::size_t>(test.verdict)],
               test.test, several_groups ? test.group : "",
               test.nodes > 0 ? std::to_string(test.nodes) : "", shown(test.measured),
               shown(test.threshold), test.against, shown(test.predicted),
               std::filesystem::path(test.file).filename().string(), test.reason});
  }
  table.print();
  if (!acceptance.passed()) return;
  const auto open =
      std::ranges::count(acceptance.tests, TestResult::Verdict::NotJudged, &TestResult::verdict);
  fmt::print("\nPassed: nothing falls short{}.\n",
             open > 0 ? fmt::format(", but {} test(s) were not judged", open) : "");
}

}  // namespace hlogn::cli
