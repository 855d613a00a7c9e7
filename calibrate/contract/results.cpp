#include "contract/results.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <hlogn/calibrate/import.hpp>
#include <hlogn/calibrate/ratings.hpp>
#include <hlogn/files.hpp>
#include <hlogn/rounds.hpp>

#include "fit/ratings.hpp"
#include "fit/toy_benchmarks.hpp"
#include "read/layout.hpp"
#include "read/rating_layout.hpp"

namespace hlogn {
namespace {

/// Up to the first size a message's time is latency, and from the second on bandwidth.
constexpr double kLatencyMessage = 64;
constexpr double kBandwidthMessage = 1 << 20;

bool is_between_two(const Measurement& row) {
  return (row.benchmark == "pingpong" || row.benchmark.ends_with("stream") ||
          row.benchmark == "exchange") &&
         row.pairs == 1 && row.ranks <= 2;
}

/// Gives each row its layout and its group; or says why it has none.
std::string place_row(Measurement& row, LogFile log, const Cluster& cluster,
                      std::vector<std::string>& notes) {
  Measurements alone{.rows = {row}};
  if (row.run) {
    if (row.nodes == 0) alone.rows[0].nodes = log.nodes.value_or(0);
    alone.rows[0].group = log.group;
    if (row.run->gpus > 0) alone.rows[0].memory = "gpu";
  } else {
    if (is_between_two(row) && row.nodes == 0 && !log.nodes && cluster.node_count() > 1) {
      log.nodes = 2;
      alone.notes.push_back(log.file.string() + ": its test is taken to be between two nodes.");
    }
    try {
      complete_layouts(alone, log, cluster);
    } catch (const InputError&) {
      return "its nodes and ranks are not known, or do not agree with the log; give --nodes and "
             "--ranks-per-node";
    }
    if (alone.rows.empty()) return "it is a mean over pairs within nodes and between them";
  }
  for (const std::string& note : alone.notes) {
    if (std::ranges::count(notes, note) == 0) notes.push_back(note);
  }
  row = alone.rows[0];
  const NodeSpec* group = group_of_run(row, cluster);
  if (group == nullptr) return "its group of nodes is not known; give --group";
  row.group = group->name;
  return {};
}

LoggedResult memory_result(const Measurement& row, const NodeGroup* group) {
  const bool of_gpu = row.memory == "gpu";
  LoggedResult result{of_gpu ? "gpu_stream" : "stream", Dimension::Bandwidth,
                      row.work / row.seconds / std::max(row.nodes, 1), row};
  result.row.nodes = 1;
  if (group == nullptr) return result;
  const int threads = of_gpu ? 1 : std::max(row.ranks_per_node, 1) * row.threads;
  if (row.bytes > 0 &&
      !is_beyond_cache(of_gpu ? group->gpu.cache : group->cpu.cache, threads, row.bytes)) {
    result.obstacle = "its arrays fit in cache";
  } else if (!of_gpu && 4 * threads < group->cores) {
    result.obstacle = fmt::format("it ran on only {} of {} cores", threads, group->cores);
  }
  return result;
}

/// Empty for a row that is no test's figure. `group` is null if the row could not be placed.
std::optional<LoggedResult> result_of(const Measurement& row, const NodeGroup* group) {
  const double rate = row.bytes / row.seconds;
  if (row.run) return LoggedResult{row.run->application, Dimension::Time, row.seconds, row};
  if (is_rating(row)) {
    LoggedResult result{row.benchmark, Dimension::FlopRate, row.work / row.seconds, row};
    if (row.valid != true)
      result.fault = row.valid ? "the run is not valid" : "the log shows no check of its result";
    if (const char* why = group != nullptr ? why_no_rating(row, *group) : nullptr)
      result.obstacle = why;
    return result;
  }
  if (row.benchmark == "bandwidth" && row.work > 0) return memory_result(row, group);
  if (row.benchmark == "copy" && (row.memory == "h2d" || row.memory == "d2h") &&
      row.bytes >= kBandwidthMessage) {
    return LoggedResult{row.memory, Dimension::Bandwidth, rate, row};
  }
  if (row.memory == "host" && is_between_two(row) && row.nodes != 1) {
    if (row.benchmark == "pingpong" && row.bytes <= kLatencyMessage)
      return LoggedResult{"latency", Dimension::Time, row.seconds, row};
    const bool one_way = row.benchmark == "pingpong" || row.benchmark == "stream";
    if (one_way && row.bytes >= kBandwidthMessage)
      return LoggedResult{"bandwidth", Dimension::Bandwidth, rate, row};
  }
  if (row.memory == "nccl" && row.benchmark == "allreduce") {
    LoggedResult result{"nccl_allreduce", Dimension::Bandwidth,
                        row.nodes > 0 ? bus_bandwidth(row) : 0, row};
    result.is_partial = group != nullptr && row.ranks_per_node < group->gpus;
    if (row.bytes < kFillingSum) result.obstacle = "it has no size of 64 MiB or more";
    return result;
  }
  if (row.nodes == 1 || row.pairs > 1 ||
      std::ranges::count(collective_names(), row.benchmark) == 0 ||
      std::ranges::count(memory_names(), row.memory) == 0) {
    return std::nullopt;
  }
  return LoggedResult{
      .test = row.benchmark, .value = row.seconds, .row = row, .is_collective = true};
}

/// Which of two figures of one test stands for it: the better or the `worse`. A fault counts first,
/// and then what can be judged.
bool replaces(const LoggedResult& next, const LoggedResult& kept, bool worse) {
  const auto standing = [](const LoggedResult& it) {
    return std::pair(!it.fault.empty(), it.obstacle.empty());
  };
  if (standing(next) != standing(kept)) return standing(next) > standing(kept);
  return (next.dimension == Dimension::Time) != worse ? next.value < kept.value
                                                      : next.value > kept.value;
}

/// One log's figures. Several runs of STREAM or of a test of links are taken for several nodes, so
/// the worst counts, by its best size. Those of anything else are steps in tuning it.
class LogFigures {
 public:
  void add(LoggedResult result) {
    const Measurement& row = result.row;
    const Key key{result.test,
                  row.benchmark,
                  row.nodes,
                  result.is_partial ? row.ranks_per_node : 0,
                  row.run ? row.run->input : "",
                  result.is_collective ? row.bytes : 0,
                  result.is_collective ? row.memory : ""};
    std::vector<LoggedResult>& runs = runs_[key];
    const bool of_nodes = !row.run && !is_rating(row) && !result.is_collective;
    const bool starts_again = row.bytes <= std::exchange(last_size_[key], row.bytes);
    if (runs.empty() || result.test.ends_with("stream") || (of_nodes && starts_again)) {
      runs.push_back(std::move(result));
    } else if (replaces(result, runs.back(), false)) {
      runs.back() = std::move(result);
    }
  }

  [[nodiscard]] std::vector<LoggedResult> chosen() const {
    std::vector<LoggedResult> results;
    results.reserve(runs_.size());
    for (const auto& entry : runs_) {
      results.push_back(*std::ranges::min_element(
          entry.second, [](auto& one, auto& other) { return replaces(one, other, true); }));
    }
    return results;
  }

 private:
  using Key = std::tuple<std::string, std::string, int, int, std::string, double, std::string>;
  std::map<Key, std::vector<LoggedResult>> runs_;
  std::map<Key, double> last_size_;
};

/// The readers leave out a run that computed or delivered wrong data, which here is a finding.
std::vector<LoggedResult> failed_checks(const Measurements& table) {
  std::vector<LoggedResult> failed;
  for (const InputUse& use : table.inputs) {
    for (const InputUse::LeftOut& left : use.left_out) {
      if (!left.reason.ends_with("failed validation")) continue;
      failed.push_back({.test = "validation",
                        .row = {.origin = {Provenance::Imported, use.file}},
                        .fault = left.reason});
    }
  }
  return failed;
}

/// Of each collective, only the smallest and the largest size.
void keep_extreme_sizes(std::vector<LoggedResult>& results) {
  std::map<std::tuple<std::string, std::string, int>, std::pair<double, double>> sizes;
  const auto key = [](const LoggedResult& it) {
    return std::tuple(it.test, it.row.memory, it.row.nodes);
  };
  for (const LoggedResult& result : results) {
    auto& [least, most] = sizes.try_emplace(key(result), HUGE_VAL, 0).first->second;
    least = std::min(least, result.row.bytes);
    most = std::max(most, result.row.bytes);
  }
  std::erase_if(results, [&](const LoggedResult& it) {
    const auto [least, most] = sizes.at(key(it));
    return it.is_collective && it.row.bytes != least && it.row.bytes != most;
  });
  for (LoggedResult& it : results) {
    if (!it.is_collective) continue;
    it.test = fmt::format("{}{} of {}", it.row.memory == "host" ? "" : it.row.memory + " ", it.test,
                          format_quantity(it.row.bytes, Dimension::Size));
  }
}

}  // namespace

std::vector<LoggedResult> results_in(const LogFile& log, bool found, const Cluster& cluster,
                                     const Expectations& expectations,
                                     std::vector<std::string>& notes) {
  Measurements table;
  try {
    Measurements read = read_log(read_text(log.file), log.file.string());
    if (failed_checks(read).empty()) require_measurements(read, log.file.string());
    table = std::move(read);
  } catch (const InputError& error) {
    if (!found) throw;
    notes.push_back(fmt::format("Passed over: {}.", error.what()));
  }
  notes.insert(notes.end(), table.notes.begin(), table.notes.end());
  LogFigures figures;
  for (Measurement& row : table.rows) {
    const bool assumed = is_between_two(row) && row.nodes == 0 && !log.nodes;
    const std::string unplaced = place_row(row, log, cluster, notes);
    auto result = result_of(row, unplaced.empty() ? &expectations.group(row.group) : nullptr);
    if (!result) continue;
    if (!unplaced.empty()) result->obstacle = unplaced;
    result->assumes_two_nodes = assumed;
    figures.add(std::move(*result));
  }
  std::vector<LoggedResult> results = figures.chosen();
  keep_extreme_sizes(results);
  std::ranges::move(failed_checks(table), std::back_inserter(results));
  if (results.empty() && !table.rows.empty())
    notes.push_back(log.file.string() + ": it holds no figure of an acceptance test.");
  return results;
}

}  // namespace hlogn
