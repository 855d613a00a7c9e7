#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <hlogn/files.hpp>
#include <hlogn/json_reader.hpp>
#include <hlogn/json_writer.hpp>

#include "contract/expectations.hpp"

namespace hlogn {
namespace {

constexpr std::string_view kContractFormat = "hlogn-contract";
constexpr int kNodesOfApplication = 4;

/// To three digits, in the vendor's favour.
double rounded_threshold(double value, Dimension dimension) {
  const double unit = std::pow(10, std::floor(std::log10(value)) - 2);
  const double digits =
      dimension == Dimension::Time ? std::ceil(value / unit) : std::floor(value / unit);
  return parse_number(fmt::format("{:.3g}", digits * unit)).value_or(value);
}

/// The usual tests of one group, with no thresholds yet.
std::vector<Promise> usual_tests(const NodeGroup& group, const ContractOptions& options) {
  std::vector<Promise> tests;
  for (const std::string& test : promised_tests()) {
    const bool of_gpus = test == "gpu_stream" || test == "nccl_allreduce";
    const bool of_pairs = test == "latency" || test == "bandwidth";
    if ((of_gpus && group.gpus == 0) || (of_pairs && group.count < 2)) continue;
    tests.push_back({test, 0,
                     test.ends_with("stream") ? 1
                     : of_pairs               ? 2
                                              : group.count,
                     group.name});
  }
  for (const auto& application : options.workloads) {
    tests.push_back(
        {application.first, 0,
         std::min<std::int64_t>(group.count, options.nodes.value_or(kNodesOfApplication)),
         group.name});
  }
  return tests;
}

Contract::Clause clause_for(const Promise& test, const Expectations& expectations,
                            std::vector<std::string>& notes) {
  Contract::Clause clause{test};
  const Dimension dimension = dimension_of_test(test.test);
  if (test.value > 0) {
    clause.promised = test.value;
    clause.basis = "the promise";
  }
  std::optional<Expected> expected;
  try {
    if (!test.group.empty() && test.nodes)
      expected = expectations.of(test.test, test.group, *test.nodes);
  } catch (const InputError& error) {
    notes.push_back(fmt::format("{} cannot be predicted on {}: {}.", test.test,
                                in_quotes(test.group), error.what()));
  }
  if (!expected) return clause;
  const double size = expectations.size_of(test.test);
  if (!clause.promised) clause.promise.size = size;
  if (clause.promise.size != size && clause.promise.size > 0) return clause;
  if (const double steps = expectations.steps_of(test.test); steps > 0) {
    // A promise for a whole run is of unknown length.
    if (clause.promised && test.steps == 0) return clause;
    if (!clause.promised) clause.promise.steps = steps;
    for (double* seconds : {&expected->value, &expected->low, &expected->high}) {
      *seconds *= clause.promise.steps / steps;
    }
  }
  clause.predicted = expected->value;
  clause.low = expected->low;
  clause.high = expected->high;
  const double ours = rounded_threshold(expected->threshold(dimension), dimension);
  if (!clause.promised || !reaches(test.value, ours, dimension)) {
    clause.promise.value = ours;
    clause.basis = expected->basis;
  } else if (reaches(test.value, dimension == Dimension::Time ? expected->low : expected->high,
                     dimension)) {
    notes.push_back(fmt::format(
        "The promise of {} for {} is better than we think likely: ask for a log that shows it.",
        format_quantity(test.value, dimension), test.test));
  }
  return clause;
}

/// The offer's promises, with what they leave open filled in where only one thing can be meant.
std::vector<Promise> tests_of(const Cluster& cluster, const Expectations& expectations,
                              const ContractOptions& options) {
  std::vector<Promise> tests = promises_of(cluster, options);
  for (Promise& promise : tests) {
    if (cluster.nodes.size() == 1) promise.group = cluster.nodes[0].name;
    if (promise.nodes || promise.group.empty()) continue;
    const std::vector<Promise> usual = usual_tests(expectations.group(promise.group), options);
    const auto like = std::ranges::find(usual, promise.test, &Promise::test);
    if (like != usual.end()) promise.nodes = like->nodes;
  }
  for (const NodeSpec& node : cluster.nodes) {
    for (const Promise& usual : usual_tests(expectations.group(node.name), options)) {
      const auto is_it = [&](const Promise& it) {
        return it.test == usual.test && it.group == usual.group;
      };
      if (std::ranges::none_of(tests, is_it)) tests.push_back(usual);
    }
  }
  return tests;
}

}  // namespace

Contract draft_contract(const Cluster& cluster, const ContractOptions& options) {
  const Expectations expectations(cluster, options);
  Contract contract{cluster.name};
  std::vector<std::string> open;
  for (const Promise& test : tests_of(cluster, expectations, options)) {
    Contract::Clause clause = clause_for(test, expectations, contract.notes);
    if (clause.promise.value > 0) {
      contract.clauses.push_back(std::move(clause));
    } else {
      open.push_back(cluster.nodes.size() > 1 ? test.test + " on " + test.group : test.test);
    }
  }
  if (contract.clauses.empty()) {
    throw InputError({cluster.file}, "it says too little for any threshold",
                     R"(name its "cpu", "gpu" and "interconnect")");
  }
  if (!open.empty()) {
    contract.notes.push_back(fmt::format(
        "The offer says too little for a threshold of {}: ask the vendor for a promise.",
        fmt::join(open, ", ")));
  }
  return contract;
}

std::string to_json(const Contract& contract) {
  const auto write_clause = [](const Contract::Clause& clause) {
    Json out = write_promise(clause.promise)
                   .set("unit", unit_name(dimension_of_test(clause.promise.test)));
    out.set("predicted", clause.predicted).set("low", clause.predicted ? Json(clause.low) : Json());
    out.set("high", clause.predicted ? Json(clause.high) : Json());
    return Json(out.set("promised", clause.promised).set("basis", clause.basis));
  };
  Json out = Json::document(kContractFormat).set("name", contract.name);
  return out.set("promises", Json::list(contract.clauses, write_clause))
      .set("notes", Json::list(contract.notes))
      .dump();
}

std::vector<Promise> load_promises(const std::filesystem::path& file, const Cluster& cluster) {
  const Field root = Field::parse(read_text(file), file.string());
  root.require_format(kContractFormat, true);
  root.allow({"format", "version", "name", "promises", "notes"});
  return read_promises(root.at("promises"), cluster.group_names());
}

}  // namespace hlogn
