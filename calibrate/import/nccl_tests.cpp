// NVIDIA's nccl-tests. Times are in microseconds and are the mean over ranks; the out-of-place
// ones are read. "size" is the whole buffer, where hlogn counts one rank's block for one peer.

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include <hlogn/machine.hpp>

#include "import/importers.hpp"

namespace hlogn {
namespace {

struct NcclTest {
  std::string_view program;
  std::string_view benchmark;
  /// The buffer holds a block for every rank.
  bool of_blocks = false;
};

constexpr auto kNcclTests = std::to_array<NcclTest>({
    {"reduce_scatter", "reduce_scatter"},
    {"all_reduce", "allreduce"},
    {"all_gather", "allgather", true},
    {"alltoall", "alltoall", true},
    {"broadcast", "bcast"},
    {"sendrecv", "sendrecv"},
    {"scatter", "scatter", true},
    {"gather", "gather", true},
    {"reduce", "reduce"},
});

struct Row {
  std::size_t index = 0;
  double size = 0;
  /// The size over the bytes of "count" elements: 1, or the number of ranks.
  double blocks = 1;
  bool reduces = false;
  bool rooted = false;
  double seconds = 0;
  double algorithm_rate = 0;
  double bus_rate = 0;
  bool checked = false;
  bool checked_in_place = false;
};

/// From the "# Rank 3 Group 0 Pid 77 on HOST device 3" lines.
struct Devices {
  std::size_t index = 0;
  std::set<std::tuple<int, std::string_view, std::string_view>> rank_host_process;
  bool in_groups = false;
};

struct NcclRun {
  /// "all_reduce_perf", where the log names it.
  std::string_view program;
  Devices devices;
  Words columns;
  std::vector<Row> rows;
  /// The start of a row that a log line has cut in two.
  Words torn;
  bool has_table = false;
};

double bytes_of(std::string_view type) {
  if (type.ends_with("64") || type == "double") return 8;
  if (type.ends_with("16") || type == "half") return 2;
  return type.ends_with("int8") || type.starts_with("f8") || type == "char" ? 1 : 4;
}

void read_row(Log& log, std::size_t index, NcclRun& run) {
  Words words = words_of(log.lines[index]);
  if (!run.torn.empty() && !words.empty() && number_in(words[0]) && words.size() > 2 &&
      looks_like_number(words[2])) {
    words.insert(words.begin(), run.torn.begin(), run.torn.end());
    run.torn.clear();
  }
  if (words.size() < 3 || !is_digits(words[0]) || !is_digits(words[1]) ||
      looks_like_number(words[2])) {
    return;
  }
  const auto has = [&](std::string_view column) { return std::ranges::count(run.columns, column); };
  // Old versions leave "redop" blank where there is none.
  const bool has_operation = has("redop") > 0 && words.size() > 3 && !looks_like_number(words[3]);
  const std::size_t time = 3 + (has_operation ? 1 : 0) + has("root");
  if (!run.torn.empty()) log.drop(index, "the row before this one has no time");
  run.torn.clear();
  run.has_table = true;
  if (words.size() < time + 3 || !looks_like_number(words[time]) ||
      !looks_like_number(words[time + 1])) {
    if (index + 1 == log.lines.size()) return log.drop(index, kCutShort);
    if (words.size() >= time) run.torn.assign(words.begin(), words.begin() + time);
    return;
  }
  words.resize(std::max(words.size(), time + 8));
  Row row{.index = index,
          .size = *number_in(words[0]),
          .reduces = has_operation && !words[3].starts_with("none"),
          .rooted = has("root") > 0 && !words[time - 1].starts_with('-'),
          .seconds = number_in(words[time]).value_or(0) / 1e6,
          .algorithm_rate = number_in(words[time + 1]).value_or(0),
          .bus_rate = number_in(words[time + 2]).value_or(0),
          .checked = number_in(words[time + 3]).has_value(),
          .checked_in_place = words[time + 7] != "N/A"};
  if (row.size == 0) return log.drop(index, kEmptyCollective);
  if (row.seconds <= 0) return log.drop_value(index, words[time]);
  // The older "error" is the largest difference, which rounding alone makes positive.
  if (has("#wrong") > 0 && number_in(words[time + 3]) > 0) {
    return log.drop(index, "it failed validation");
  }
  row.blocks = std::round(row.size / std::max(*number_in(words[1]), 1.0) / bytes_of(words[2]));
  run.rows.push_back(row);
}

/// Old versions do not name their collective. These are the ones that print such a row.
Words candidates_for(const Row& row, const Words& columns, int ranks) {
  // alltoall and sendrecv cannot work in place, and so leave that column unchecked.
  const auto one_of = [&](std::string_view in_place, std::string_view other) {
    return !row.checked ? Words{in_place, other} : Words{row.checked_in_place ? in_place : other};
  };
  if (row.blocks > 1) {
    if (row.reduces) return {"reduce_scatter"};
    if (row.rooted) return {"gather", "scatter"};
    if (std::ranges::count(columns, "redop") == 0) return {"all_gather"};
    return one_of("all_gather", "alltoall");
  }
  if (row.rooted) return {row.reduces ? "reduce" : "broadcast"};
  if (!row.reduces) return {"sendrecv"};
  // allreduce's bus rate is 2(n-1)/n times its algorithm's, and sendrecv's is the same.
  constexpr double kLeastReadableRate = 0.2;
  if (ranks <= 2 || row.algorithm_rate < kLeastReadableRate) {
    return one_of("all_reduce", "sendrecv");
  }
  return {row.bus_rate > 1.15 * row.algorithm_rate ? "all_reduce" : "sendrecv"};
}

std::string_view identify(Log& log, const NcclRun& run, int ranks) {
  if (!run.program.empty()) return run.program.substr(0, run.program.rfind("_perf"));
  const Row& largest = *std::ranges::max_element(run.rows, {}, &Row::size);
  const Words candidates = candidates_for(largest, run.columns, ranks);
  if (candidates.size() == 1) return candidates[0];
  const auto bare = [](std::string_view name) {
    std::string letters = lower_case(name);
    std::erase_if(letters, [](char c) { return c == '_' || c == '-'; });
    return letters;
  };
  const std::string file = bare(std::filesystem::path(log.file).filename().string());
  const bool first = contains(file, bare(candidates[0]));
  if (first != contains(file, bare(candidates[1]))) return candidates[first ? 0 : 1];
  const std::string doubt = fmt::format(
      R"(this table could be of {} or of {}; to say which, put a line such as "# Collective test )"
      R"(starting: {}_perf" above its header)",
      candidates[0], candidates[1], candidates[1]);
  if (candidates[0] != "all_reduce") {
    log.drop(run.rows.front().index, doubt);
    return {};
  }
  log.warn(run.rows.front().index, "taken as all_reduce, but " + doubt);
  return candidates[0];
}

/// One job's layout. Each further rank 0 is another job that wrote to the same file.
Measurement layout_of(const Devices& devices, std::set<std::string_view>& lone_hosts) {
  std::set<std::string_view> hosts;
  int jobs = 0;
  for (const auto& [rank, host, process] : devices.rank_host_process) {
    hosts.insert(host);
    if (rank == 0) ++jobs;
  }
  // Without rank 0 the list is not whole.
  if (jobs == 0) return {};
  const int ranks = std::get<0>(*devices.rank_host_process.rbegin()) + 1;
  if (std::ssize(devices.rank_host_process) < ranks) return {};
  const int nodes = std::clamp<int>(hosts.size() / jobs, 1, ranks);
  if (nodes == 1) lone_hosts.insert(hosts.begin(), hosts.end());
  return {.nodes = nodes,
          .ranks_per_node = std::min((ranks + nodes - 1) / nodes, kMaxCores),
          .ranks = ranks};
}

void add_rows(Log& log, const NcclRun& run, Measurement common, Measurements& table) {
  const std::size_t first = run.rows.front().index;
  if (common.ranks == 1) return log.drop(first, kOneRank);
  if (run.devices.in_groups) return log.drop(first, "several groups of ranks ran side by side");
  const std::string_view program = identify(log, run, common.ranks);
  if (program.empty()) return;
  const auto* test = std::ranges::find(kNcclTests, program, &NcclTest::program);
  if (test == kNcclTests.end()) {
    return log.drop(first, "the model has no use for " + in_quotes(program));
  }
  common.benchmark = test->benchmark;
  common.memory = "nccl";
  for (const Row& row : run.rows) {
    common.bytes = test->of_blocks ? row.size / std::max(row.blocks, 1.0) : row.size;
    common.seconds = row.seconds;
    log.add(row.index, common, table);
  }
}

/// The word "all_reduce_perf" in a header, or in a command that the job script echoed.
std::string_view program_in(std::string_view line) {
  if (!contains(line, "_perf") || contains(line, "concluded")) return {};
  for (std::string_view word : words_of(line)) {
    word.remove_prefix(word.rfind('/') + 1);
    const bool known = std::ranges::any_of(kNcclTests, [&](const NcclTest& test) {
      return word.starts_with(test.program) && word.substr(test.program.size(), 5) == "_perf";
    });
    if (known || (contains(word, "_perf") && contains(line, "test starting"))) return word;
  }
  return {};
}

class Reader {
 public:
  Reader(Log& log, Measurements& table) : log_(log), table_(table) {}

  void read(std::size_t index) {
    const std::string_view line = log_.lines[index];
    const bool comment = line.starts_with('#');
    if (const auto program = program_in(line); !program.empty()) {
      if (contains(line, "test starting")) named_ = program;
      echoed_.insert(program);
    } else if (comment && contains(line, "nThread") && contains(line, "nGpus")) {
      seen_ = true;
      begin_header();
    } else if (comment && contains(line, " Rank ") && contains(line, " Pid ")) {
      begin_header();
      if (run_.devices.rank_host_process.empty()) run_.devices.index = index;
      run_.devices.rank_host_process.emplace(count_in(word_after(line, " Rank "), 1 << 29),
                                             word_after(line, " on "), word_after(line, " Pid "));
      run_.devices.in_groups |= count_in(word_after(line, " Group ")) > 0;
    } else if (comment && contains(line, "algbw") && contains(line, "count")) {
      seen_ = true;
      begin_header();
      run_.columns = words_of(line);
      run_.columns.resize(std::min<std::size_t>(run_.columns.size(), kMostColumns));
      // A script that lists several programs before it runs any tells nothing.
      if (named_.empty() && echoed_.size() == 1) named_ = *echoed_.begin();
      if (!named_.empty()) run_.program = std::exchange(named_, {});
      echoed_.clear();
    } else if (!run_.columns.empty() && is_banner(line)) {
      finish();
    } else if (!run_.columns.empty() && !comment) {
      read_row(log_, index, run_);
    }
  }

  /// Ends the open table, and returns whether there ever was one.
  bool finish() {
    // A table whose own header came earlier, among another job's rows, keeps the last layout.
    if (!run_.devices.rank_host_process.empty()) layout_ = layout_of(run_.devices, lone_hosts_);
    if (lone_hosts_.size() > 1) {
      log_.warn(run_.devices.index,
                "rank 0 is on more than one host, so these are separate jobs of one node each, "
                "and nothing in them crossed the network; to measure that, build nccl-tests with "
                "MPI=1 and start it with that MPI's launcher");
    }
    if (!run_.torn.empty()) log_.drop(log_.lines.size() - 1, "a table's last row has no time");
    if (!run_.rows.empty()) add_rows(log_, run_, layout_, table_);
    run_ = {};
    return seen_;
  }

 private:
  static constexpr std::size_t kMostColumns = 16;

  void begin_header() {
    if (run_.has_table) finish();
  }

  Log& log_;
  Measurements& table_;
  bool seen_ = false;
  NcclRun run_;
  Measurement layout_;
  std::string_view named_;
  std::set<std::string_view> echoed_;
  /// The hosts that ran a job of one node.
  std::set<std::string_view> lone_hosts_;
};

}  // namespace

bool import_nccl_tests(Log& log, Measurements& table) {
  Reader reader(log, table);
  for (std::size_t i = 0; i < log.lines.size(); ++i) reader.read(i);
  return reader.finish();
}

}  // namespace hlogn
