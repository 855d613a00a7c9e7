// The Intel MPI Benchmarks. Only times and message counts are read, since Mbytes/sec meant 2^20
// bytes in old versions and means 10^6 in new ones.

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "import/importers.hpp"

namespace hlogn {
namespace {

enum class Kind { Pairs, AllRanks };

struct ImbTest {
  std::string_view name;
  /// Empty for tests that the model has no use for.
  std::string_view benchmark;
  Kind kind = Kind::AllRanks;
};

constexpr auto kImbTests = std::to_array<ImbTest>({
    {"PingPong", "pingpong", Kind::Pairs},
    {"PingPongSpecificSource", "pingpong", Kind::Pairs},
    {"PingPongAnySource", "pingpong", Kind::Pairs},
    {"PingPing", "exchange", Kind::Pairs},
    {"PingPingSpecificSource", "exchange", Kind::Pairs},
    {"PingPingAnySource", "exchange", Kind::Pairs},
    {"Uniband", "stream", Kind::Pairs},
    {"Biband", "bistream", Kind::Pairs},
    {"Sendrecv", "sendrecv"},
    {"Barrier", "barrier"},
    {"Bcast", "bcast"},
    {"Reduce", "reduce"},
    {"Allreduce", "allreduce"},
    {"Reduce_scatter", "reduce_scatter"},
    {"Reduce_scatter_block", "reduce_scatter"},
    {"Allgather", "allgather"},
    {"Alltoall", "alltoall"},
    {"Gather", "gather"},
    {"Scatter", "scatter"},
});

/// What the head of a run says for all its tables.
struct ImbRun {
  /// Since 2019 Update 1, Reduce_scatter's size is what each rank receives.
  bool scatters_blocks = true;
  std::string_view memory = "host";
};

ImbRun run_of(std::string_view banner) {
  const double version = number_in(word_after(banner, "Benchmarks")).value_or(0);
  return {version > 2019 || (version == 2019 && contains(banner, "Update"))};
}

class ImbTable {
 public:
  ImbTable(std::string_view name, const ImbRun& run) : run_(run) {
    if (name.starts_with("Multi-")) name.remove_prefix(std::string_view("Multi-").size());
    const auto* test = std::ranges::find(kImbTests, name, &ImbTest::name);
    if (test != kImbTests.end()) test_ = *test;
  }

  [[nodiscard]] bool wanted() const { return !test_.benchmark.empty(); }

  void read(Log& log, std::size_t index, Measurements& table) {
    const std::string_view line = log.lines[index];
    if (contains(line, "#repetitions")) {
      columns_ = words_of(line);
    } else if (contains(line, "#processes")) {
      ranks_ = count_in(word_after(line, "#processes"));
    } else if (contains(line, " groups of ")) {
      constexpr int kMost = 1 << 15;
      groups_ = std::max(count_in(word_after(line, "("), kMost), 1);
      ranks_ = count_in(word_after(line, "groups of"), kMost);
    } else if (contains(line, "additional process") && test_.kind == Kind::Pairs) {
      log.warn(index,
               "only the first ranks of the job took part in this test, and those usually share "
               "a node");
    } else if (!columns_.empty()) {
      read_row(log, index, table);
    }
  }

 private:
  void read_row(Log& log, std::size_t index, Measurements& table) const {
    const Words words = words_of(log.lines[index]);
    if (words.empty() || !is_digits(words[0])) return;
    for (const char* excuse : {"time-out", "out-of-mem", "int-overflow"}) {
      if (contains(log.lines[index], excuse)) {
        return log.drop(index, fmt::format("IMB gave up on this size: {}", excuse));
      }
    }
    const std::size_t numbers = std::ranges::find_if_not(words, looks_like_number) - words.begin();
    if (numbers < columns_.size() && numbers == words.size() && index + 1 == log.lines.size()) {
      return log.drop(index, kCutShort);
    }
    if (numbers != columns_.size()) return;
    const auto cell = [&](std::string_view column) {
      const std::size_t at = std::ranges::find(columns_, column) - columns_.begin();
      return at < columns_.size() ? words[at] : "";
    };
    if (!is_digits(cell("#repetitions"))) return;
    const std::string_view time = cell("t[usec]").empty() ? cell("t_avg[usec]") : cell("t[usec]");
    const std::string_view figure = time.empty() ? cell("Msg/sec") : time;
    if (log.ends_within(index, figure, 2)) return log.drop(index, kCutShort);
    const double value = number_in(figure).value_or(0);
    Measurement row = layout();
    row.bytes = number_in(cell("#bytes")).value_or(0);
    if (ranks_ == 1) return log.drop(index, kOneRank);
    if (row.bytes == 0 && test_.kind == Kind::AllRanks && row.benchmark != "barrier" &&
        row.benchmark != "sendrecv") {
      return log.drop(index, kEmptyCollective);
    }
    if (value <= 0) return log.drop_value(index, figure);
    if (number_in(cell("defects")) > 0) return log.drop(index, "it failed validation");
    if (time.empty() && (row.pairs == 0 || groups_ > 1)) {
      return log.drop(index, "the table does not tell how many pairs share this message rate");
    }
    // A message rate sums all pairs, and both directions.
    const double directions = row.benchmark == "bistream" ? 2 : 1;
    row.seconds = time.empty() ? directions * row.pairs / value : value / 1e6;
    row.slowest_seconds = number_in(cell("t_max[usec]")).value_or(0) / 1e6;
    if (row.benchmark == "reduce_scatter" && run_.scatters_blocks) {
      if (ranks_ == 0) return log.drop(index, "its \"#processes\" line is missing");
      row.bytes *= ranks_;
    }
    log.add(index, std::move(row), table);
  }

  [[nodiscard]] Measurement layout() const {
    const bool in_pairs = test_.kind == Kind::Pairs;
    return {.benchmark = std::string(test_.benchmark),
            .pairs = in_pairs ? groups_ * (ranks_ / 2) : groups_,
            .memory = std::string(run_.memory),
            .ranks = in_pairs ? groups_ * ranks_ : ranks_};
  }

  ImbRun run_;
  ImbTest test_;
  /// With -multi, groups of ranks run the test side by side.
  int groups_ = 1;
  int ranks_ = 0;
  Words columns_;
};

}  // namespace

bool import_imb(Log& log, Measurements& table) {
  bool seen = false;
  ImbRun run;
  std::optional<ImbTable> open;
  for (std::size_t i = 0; i < log.lines.size(); ++i) {
    const std::string_view line = log.lines[i];
    if (const auto name = word_after(line, "# Benchmarking "); !name.empty()) {
      seen = true;
      open.emplace(name, run);
      if (!open->wanted()) log.drop(i, "the model has no use for " + in_quotes(name));
    } else if (contains(line, "MPI Benchmark") && contains(line, "Intel")) {
      seen = true;
      run = run_of(line);
      open.reset();
    } else if (word_after(line, "-mem_alloc_type") == "device") {
      run.memory = "gpu_aware";
    } else if (open && (is_banner(line) || contains(line, "entering MPI_Finalize"))) {
      open.reset();
    } else if (open && open->wanted()) {
      open->read(log, i, table);
    }
  }
  return seen;
}

}  // namespace hlogn
