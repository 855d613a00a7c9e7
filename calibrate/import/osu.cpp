// The OSU micro-benchmarks. Times are in microseconds, and MB/s means 10^6 bytes a second.

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include <fmt/format.h>

#include <hlogn/units.hpp>

#include "import/log.hpp"

namespace hlogn {
namespace {

struct Test {
  std::string_view title;
  /// Empty for tests that the model has no use for.
  std::string_view benchmark;
  /// For a bandwidth, the directions that it sums; 0 for a time.
  int directions = 0;
};

/// The first whose title appears in the header applies.
constexpr auto kTests = std::to_array<Test>({
    {"Non-blocking", ""},
    {"Persistent", ""},
    {"MPI_", ""},
    {"Multi-threaded", ""},
    {"Multi-process", ""},
    {"Neighborhood", ""},
    {"Multiple Bandwidth", "stream", 1},
    {"Bi-Directional Bandwidth", "bistream", 2},
    {" Multi Latency", "pingpong"},
    {" Barrier ", "barrier"},
    {" Broadcast ", "bcast"},
    {" Allreduce ", "allreduce"},
    {" Reduce_scatter ", "reduce_scatter"},
    {" Reduce ", "reduce"},
    {" Allgather ", "allgather"},
    {" All-to-All ", "alltoall"},
    {" Gather ", "gather"},
    {" Scatter ", "scatter"},
});

Test test_of(std::string_view header) {
  for (const Test& test : kTests) {
    if (contains(header, test.title)) return test;
  }
  // "# OSU MPI Latency Test", and the same with "MPI-CUDA" and the like.
  const auto words = words_of(header);
  if (words.size() < 5 || !words[2].starts_with("MPI") || words[4] != "Test") return {};
  if (words[3] == "Latency") return {"", "pingpong"};
  return words[3] == "Bandwidth" ? Test{"", "stream", 1} : Test{};
}

/// In a table of blanks a comma can only be a decimal one.
std::optional<double> number_in(std::string_view word) {
  std::string text(word);
  std::ranges::replace(text, ',', '.');
  return parse_number(text);
}

bool is_digits(std::string_view word) {
  return word.size() <= 15 && word.find_first_not_of("0123456789") == std::string_view::npos;
}

bool looks_like_number(std::string_view word) {
  return number_in(word) || contains(word, "nan") || contains(word, "NaN") || contains(word, "inf");
}

class Table {
 public:
  explicit Table(std::string_view header) : test_(test_of(header)) {
    common_.benchmark = test_.benchmark;
    if (contains(header, "MPI-CUDA") || contains(header, "MPI-ROCM")) common_.memory = "gpu_aware";
    // osu_multi_lat does not print its pairs: they are half of the ranks.
    if (contains(header, " Multi Latency")) common_.pairs = 0;
  }

  [[nodiscard]] bool wanted() const { return !test_.benchmark.empty(); }

  void read_comment(std::string_view line) {
    if (contains(line, "Send Buffer on")) {
      const bool from_host = contains(line, "Send Buffer on HOST");
      const bool to_host = contains(line, "Receive Buffer on HOST");
      common_.memory = from_host && to_host ? "host"
                       : from_host          ? "gpu_aware.from_host"
                       : to_host            ? "gpu_aware.to_host"
                                            : "gpu_aware";
    } else if (contains(line, "[ pairs:")) {
      const auto words = words_of(line.substr(line.find("pairs:")));
      const auto pairs = words.size() > 1 ? parse_number(words[1]) : std::nullopt;
      common_.pairs = std::clamp(pairs.value_or(1), 1.0, 1e9);
    } else if (contains(line, "Max Latency")) {
      has_extremes_ = true;
    }
  }

  void read_row(const Log& log, std::size_t index, Measurements& table) {
    auto words = words_of(log.lines[index]);
    // A barrier's one row has no size.
    if (test_.benchmark == "barrier") words.insert(words.begin(), "0");
    if (words.size() < 2 || !is_digits(words[0]) || !looks_like_number(words[1])) return;
    Measurement row = common_;
    row.bytes = *parse_number(words[0]);
    // Sizes only rise, so anything else is the job's other output.
    if (row.bytes <= last_bytes_) return;
    const auto fraction = words[1].find_first_of(".,");
    if (log.cut_short && index + 1 == log.lines.size() &&
        (fraction == std::string_view::npos || fraction + 3 > words[1].size())) {
      return log.drop(index, "the file ends in the middle of this row", table);
    }
    const double value = number_in(words[1]).value_or(0);
    if (value > 0 && fraction == std::string_view::npos && words.size() > 2 &&
        !looks_like_number(words[2])) {
      return;
    }
    last_bytes_ = row.bytes;
    row.seconds = test_.directions > 0 ? test_.directions * row.pairs * row.bytes / (value * 1e6)
                                       : value / 1e6;
    if (!(value > 0 && row.seconds > 0 && std::isfinite(row.seconds))) {
      return log.drop(index, fmt::format("{} is not a positive number", in_quotes(words[1])),
                      table);
    }
    // Messages a second has more digits than MB/s.
    if (test_.title == "Multiple Bandwidth" && words.size() > 2 && number_in(words[2]) > 0) {
      row.seconds = row.pairs / *number_in(words[2]);
    }
    if (has_extremes_ && words.size() > 3 && number_in(words[3]) >= value) {
      row.slowest_seconds = *number_in(words[3]) / 1e6;
    }
    row.origin = log.origin();
    table.rows.push_back(std::move(row));
  }

 private:
  Test test_;
  Measurement common_;
  bool has_extremes_ = false;
  double last_bytes_ = -1;
};

}  // namespace

bool import_osu(const Log& log, Measurements& table) {
  std::optional<Table> open;
  for (std::size_t i = 0; i < log.lines.size(); ++i) {
    const std::string_view line = log.lines[i];
    if (const auto at = line.find("# OSU "); at != std::string_view::npos) {
      open.emplace(line.substr(at));
      if (!open->wanted()) {
        log.drop(i, "the model has no use for " + in_quotes(line.substr(at + 2)), table);
      }
    } else if (open && open->wanted()) {
      line.starts_with('#') ? open->read_comment(line) : open->read_row(log, i, table);
    }
  }
  return open.has_value();
}

}  // namespace hlogn
