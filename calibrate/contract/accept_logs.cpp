#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include <hlogn/calibrate/ratings.hpp>

#include "contract/results.hpp"
#include "read/folders.hpp"

namespace hlogn {
namespace {

namespace fs = std::filesystem;
using Verdict = TestResult::Verdict;

constexpr double kSameSize = 0.05;

struct HandedLog {
  LogFile log;
  bool found = false;
};

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored);
}

/// Takes those that the cluster lists out of its measurements.
std::vector<HandedLog> gather_logs(Cluster& offer, std::span<const fs::path> paths,
                                   const ContractOptions& options) {
  std::vector<HandedLog> logs;
  const auto add = [&](const fs::path& file, bool found) {
    const auto is_it = [&](const LogFile& log) { return is_same_file(log.file, file); };
    const auto listed = std::ranges::find_if(offer.measurements, is_it);
    logs.push_back({listed != offer.measurements.end() ? *listed : LogFile{file}, found});
    std::erase_if(offer.measurements, is_it);
  };
  if (paths.empty()) {
    for (const LogFile& log : std::exchange(offer.measurements, {})) logs.push_back({log});
  }
  for (const fs::path& path : paths) {
    if (std::error_code ignored; !fs::is_directory(path, ignored)) {
      add(path, false);
      continue;
    }
    for (const fs::path& file : files_below(path)) {
      if (!file.string().ends_with(".acceptance.json") && !is_same_file(file, offer.file))
        add(file, true);
    }
  }
  for (auto& [log, found] : logs) {
    if (!log.nodes) log.nodes = options.nodes;
    if (!log.ranks_per_node) log.ranks_per_node = options.ranks_per_node;
    if (log.group.empty()) log.group = options.group;
  }
  return logs;
}

/// Whether the promise speaks of this run. Where either does not tell its nodes, it is that of the
/// largest run. A rating that was reached on fewer nodes than promised is kept all the more.
bool speaks_of(const Promise& promise, const LoggedResult& result,
               std::span<const LoggedResult> all) {
  const Measurement& row = result.row;
  const bool other_size = promise.size > 0 && row.run && row.run->size > 0 &&
                          std::abs(row.run->size / promise.size - 1) > kSameSize;
  if (promise.test != result.test || !result.obstacle.empty() || result.is_partial || other_size ||
      (!promise.group.empty() && promise.group != row.group)) {
    return false;
  }
  if (result.test.ends_with("stream") || result.test == "latency" || result.test == "bandwidth")
    return true;
  if (promise.nodes && row.nodes > 0) {
    return row.nodes == *promise.nodes || (is_rating(row) && row.nodes < *promise.nodes &&
                                           reaches(result.value, promise.value, result.dimension));
  }
  return std::ranges::none_of(all, [&](const LoggedResult& other) {
    return other.test == result.test && other.row.group == row.group && other.obstacle.empty() &&
           other.row.ranks > row.ranks;
  });
}

/// The promise's steps over those of the logged time; 1 if either does not count them.
double stretch_to(const Promise& promise, const Measurement& row) {
  return promise.steps > 0 && row.run && row.run->steps > 0 ? promise.steps / row.run->steps : 1;
}

/// A ping-pong's rate holds its latency too, so it counts only where no stream was timed.
void prefer_streams(std::vector<LoggedResult>& results) {
  std::set<std::string> streamed;
  for (const LoggedResult& result : results) {
    if (result.row.benchmark == "stream" && result.obstacle.empty())
      streamed.insert(result.row.group);
  }
  std::erase_if(results, [&](const LoggedResult& it) {
    return it.test == "bandwidth" && it.row.benchmark == "pingpong" &&
           streamed.contains(it.row.group);
  });
}

class LogJudge {
 public:
  LogJudge(const Expectations& expectations, std::vector<Promise> promises)
      : expectations_(expectations), promises_(std::move(promises)), met_(promises_.size()) {}

  /// No tuning doubles a rating, so such a run was made on other nodes, or on their GPUs.
  void doubt_if_too_fast(LoggedResult& result) const {
    if (!is_rating(result.row) || !result.obstacle.empty()) return;
    LoggedResult at_most = result;
    if (result.row.nodes == 0) {
      at_most.row.nodes = static_cast<int>(expectations_.group(result.row.group).count);
      at_most.row.settings.clear();
    }
    std::string ignored;
    const auto expected = expect(at_most, ignored);
    if (!expected || result.value < std::max(2 * expected->value, expected->widened().high)) return;
    result.obstacle =
        fmt::format("{:.1f} times what these nodes can reach; check its --nodes and --group",
                    result.value / expected->value);
  }

  /// Two ranks that beat all of a node's NICs by far shared its memory.
  void doubt_if_within_a_node(LoggedResult& result) const {
    constexpr double kByFar = 2.5;
    std::string ignored;
    const auto expected = result.assumes_two_nodes ? expect(result, ignored) : std::nullopt;
    const auto is_near = [&](const Promise& it) {
      return it.test == result.test &&
             std::abs(std::log(result.value / it.value)) < std::log(kByFar);
    };
    if (!expected || std::ranges::any_of(promises_, is_near)) return;
    const Curve& together = expectations_.group(result.row.group).stages.at("network").shared_gap;
    const double all_nics = together.known() ? 1 / together.ranges.back().per_byte.value : 0;
    if (result.test == "latency"
            ? kByFar * result.value < expected->value
            : result.value > std::max(kByFar * expected->value, 1.5 * all_nics)) {
      result.obstacle = "it is too fast for this network; if it did cross it, give --nodes 2";
    }
  }

  TestResult judge(const LoggedResult& result, std::span<const LoggedResult> all) {
    const Measurement& row = result.row;
    TestResult test{
        .test = result.test, .group = row.group, .nodes = row.nodes, .file = row.origin.source};
    test.unit = unit_name(result.dimension);
    if (result.value > 0) test.measured = result.value;
    const std::optional<Expected> expected = expect(result, test.reason);
    if (expected) {
      test.predicted = expected->value;
      // Nobody has agreed to our prediction, so only a clear miss of it fails.
      const bool ours = std::string_view(expected->basis) == kOurPrediction;
      test.threshold = (ours ? expected->widened() : *expected).threshold(result.dimension);
      test.against = expected->basis;
    }
    const Promise* strictest = nullptr;
    const auto asked = [&](const Promise& it) { return it.value / stretch_to(it, row); };
    for (std::size_t p = 0; p < promises_.size(); ++p) {
      if (!speaks_of(promises_[p], result, all)) continue;
      met_[p] = true;
      if (strictest == nullptr || reaches(asked(promises_[p]), asked(*strictest), result.dimension))
        strictest = &promises_[p];
    }
    if (strictest != nullptr) {
      test.reason.clear();
      test.threshold = asked(*strictest);
      test.against = "the promise";
    }
    if (!result.fault.empty()) {
      test.verdict = Verdict::Fail;
      test.reason = result.fault;
    } else if (test.threshold) {
      test.verdict =
          reaches(result.value, *test.threshold, result.dimension) ? Verdict::Pass : Verdict::Fail;
    }
    if (test.verdict == Verdict::Pass && expected &&
        !reaches(result.value, expected->threshold(result.dimension), result.dimension)) {
      test.reason = fmt::format("but it is worse than {} suggests", expected->basis);
    }
    // Of working clusters' collectives, over a quarter lie beyond what their spec sheets suggest.
    if (result.is_collective && test.verdict == Verdict::Fail) {
      test.verdict = Verdict::NotJudged;
      test.reason =
          fmt::format("{:.1f} times our prediction, which is too unsure to fail it: ask why",
                      result.value / *test.predicted);
    }
    if (strictest != nullptr && stretch_to(*strictest, row) != 1) {
      for (std::optional<double>* seconds : {&test.measured, &test.threshold, &test.predicted}) {
        if (*seconds) **seconds *= stretch_to(*strictest, row);
      }
      if (test.reason.empty()) test.reason = fmt::format("for {:g} steps", strictest->steps);
    }
    return test;
  }

  void add_missing(std::vector<TestResult>& tests) const {
    for (std::size_t p = 0; p < promises_.size(); ++p) {
      if (met_[p]) continue;
      const Promise& promise = promises_[p];
      TestResult& test = tests.emplace_back(promise.test, promise.group, promise.nodes.value_or(0));
      test.unit = unit_name(dimension_of_test(promise.test));
      test.threshold = promise.value;
      test.against = "the promise";
      test.verdict = Verdict::Missing;
      test.reason = "no log shows this run";
    }
  }

 private:
  std::optional<Expected> expect(const LoggedResult& result, std::string& why_not) const {
    const Measurement& row = result.row;
    why_not = !result.obstacle.empty() ? result.obstacle
              : row.nodes == 0         ? "its nodes are not known; give --nodes"
                                       : "";
    if (!why_not.empty()) return std::nullopt;
    try {
      const auto expected = result.is_collective
                                ? expectations_.of_collective(row.group, row)
                                : expectations_.of(result.test, row.group, row.nodes, &row);
      if (!expected) {
        why_not = row.run
                      ? fmt::format("nothing is promised; to predict it, give --workload {}=FILE",
                                    result.test)
                      : "nothing is promised, and the spec sheet has no figure for it";
      }
      return expected;
    } catch (const InputError& error) {
      why_not = error.what();
      return std::nullopt;
    }
  }

  const Expectations& expectations_;
  std::vector<Promise> promises_;
  std::vector<bool> met_;
};

}  // namespace

Acceptance accept_logs(const Cluster& cluster, std::span<const fs::path> logs,
                       const ContractOptions& options) {
  const std::vector<std::string> groups = cluster.group_names();
  if (!options.group.empty() && std::ranges::count(groups, options.group) == 0) {
    throw InputError("the cluster has no group " + in_quotes(options.group),
                     suggest(options.group, groups));
  }
  Cluster offer = cluster;
  const std::vector<HandedLog> handed = gather_logs(offer, logs, options);
  const Expectations expectations(offer, options);
  Acceptance acceptance{.name = cluster.name,
                        .nodes = static_cast<int>(std::min(cluster.node_count(), kMaxNodes))};
  std::vector<LoggedResult> results;
  for (const auto& [log, found] : handed) {
    std::ranges::move(results_in(log, found, cluster, expectations, acceptance.notes),
                      std::back_inserter(results));
  }
  prefer_streams(results);
  LogJudge judge(expectations, promises_of(cluster, options));
  for (LoggedResult& result : results) {
    judge.doubt_if_too_fast(result);
    judge.doubt_if_within_a_node(result);
  }
  for (const LoggedResult& result : results)
    acceptance.tests.push_back(judge.judge(result, results));
  judge.add_missing(acceptance.tests);
  if (std::ranges::count(acceptance.tests, Verdict::NotJudged, &TestResult::verdict) ==
      std::ssize(acceptance.tests)) {
    const TestResult* first = acceptance.tests.data();
    throw InputError({cluster.file}, "nothing in the logs could be judged",
                     acceptance.tests.empty()
                         ? "give logs of HPL, HPCG, STREAM, OSU, nccl-tests or an application"
                         : fmt::format("of {} in {}: {}", first->test, first->file, first->reason));
  }
  return acceptance;
}

}  // namespace hlogn
