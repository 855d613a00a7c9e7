// The OSU micro-benchmarks. Times are in microseconds, and MB/s means 10^6 bytes a second.

#include <algorithm>
#include <array>
#include <optional>

#include "import/importers.hpp"

namespace hlogn {
namespace {

struct OsuTest {
  std::string_view title;
  /// Empty for tests that the model has no use for.
  std::string_view benchmark;
  /// For a bandwidth, the directions that it sums; 0 for a time.
  int directions = 0;
};

/// The first whose title appears in the header applies.
constexpr auto kOsuTests = std::to_array<OsuTest>({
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

OsuTest test_of(std::string_view header) {
  for (const OsuTest& test : kOsuTests) {
    if (contains(header, test.title)) return test;
  }
  // "# OSU MPI Latency Test", and the same with "MPI-CUDA" and the like.
  const auto words = words_of(header);
  if (words.size() < 5 || !words[2].starts_with("MPI") || words[4] != "Test") return {};
  if (words[3] == "Latency") return {"", "pingpong"};
  return words[3] == "Bandwidth" ? OsuTest{"", "stream", 1} : OsuTest{};
}

/// Counts the times before it, after the size in column 0. 0 if there is no such heading.
std::size_t column_of(std::string_view headings, std::string_view name) {
  const auto end = headings.find(name);
  if (end == std::string_view::npos) return 0;
  return 1 + std::count(headings.begin(), headings.begin() + end, '(');
}

class OsuTable {
 public:
  OsuTable(std::string_view header, std::size_t first_row, bool doubled)
      : header_(header), test_(test_of(header)), first_row_(first_row), doubled_(doubled) {
    // A library may run a non-blocking collective by another algorithm, so it is kept apart.
    common_.benchmark =
        (contains(header, "Non-blocking") ? "i" : "") + std::string(test_.benchmark);
    for (const char* device : {"-CUDA", "-ROCM", "-OPENACC", "-SYCL"}) {
      if (contains(header, device)) common_.memory = "gpu_aware";
    }
    // osu_multi_lat does not print its pairs: they are half of the ranks.
    if (contains(header, " Multi Latency")) common_.pairs = 0;
  }

  [[nodiscard]] bool wanted() const { return !test_.benchmark.empty(); }
  [[nodiscard]] bool is_echoed_by(std::string_view header) const {
    return header == header_ && last_bytes_ < 0;
  }

  void read_comment(std::string_view line) {
    if (contains(line, "Send Buffer on")) {
      const bool from_host = contains(line, "Send Buffer on HOST");
      const bool to_host = contains(line, "Receive Buffer on HOST");
      common_.memory = from_host && to_host ? "host"
                       : from_host          ? "gpu_aware.from_host"
                       : to_host            ? "gpu_aware.to_host"
                                            : "gpu_aware";
    } else if (contains(line, "[ pairs:")) {
      common_.pairs = std::max(count_in(word_after(line, "pairs:")), 1);
    } else if (contains(line, "(us)")) {
      // A non-blocking test's first times include the computing that it overlaps.
      time_column_ = std::max<std::size_t>(column_of(line, "Pure Comm"), 1);
      slowest_column_ = column_of(line, "Max ");
    } else if (contains(line, "Datatype:")) {
      last_bytes_ = -1;
    }
  }

  void read_row(Log& log, std::size_t index, Measurements& table) {
    Words words = words_of(log.lines[index]);
    // A barrier's one row has no size.
    if (test_.benchmark == "barrier") words.insert(words.begin(), "0");
    if (!is_row(words)) return;
    Measurement row = common_;
    row.bytes = *number_in(words[0]);
    if (doubled_ && row.bytes <= last_bytes_) {
      table.rows.resize(first_row_);
      test_ = {};
      return log.drop(index,
                      "headers and rows are doubled, so separate jobs ran side by side and none "
                      "spanned the nodes; start one job, with the launcher of the benchmark's MPI");
    }
    // Sizes only rise, so anything else is the job's other output.
    if (row.bytes <= last_bytes_) return;
    if (words.size() <= time_column_ || log.ends_within(index, words[time_column_], 2)) {
      return log.drop(index, kCutShort);
    }
    last_bytes_ = row.bytes;
    numbers_ = std::max(numbers_, count_numbers(words));
    const double value = number_in(words[time_column_]).value_or(0);
    if (value <= 0) return log.drop_value(index, words[time_column_]);
    if (std::ranges::count(words, "Fail") > 0) return log.drop(index, "it failed validation");
    const auto whole = [&](std::size_t column) {
      const bool there = column < words.size() && !log.ends_within(index, words[column], 2);
      return there ? number_in(words[column]).value_or(0) : 0;
    };
    row.seconds = test_.directions > 0 ? row.bytes * test_.directions * row.pairs / (value * 1e6)
                                       : value / 1e6;
    // Messages a second has more digits than MB/s.
    if (test_.title == "Multiple Bandwidth" && whole(2) > 0) row.seconds = row.pairs / whole(2);
    if (slowest_column_ > 0) row.slowest_seconds = whole(slowest_column_) / 1e6;
    log.add(index, std::move(row), table);
  }

 private:
  static std::ptrdiff_t count_numbers(const Words& words) {
    return std::ranges::find_if_not(words, looks_like_number) - words.begin();
  }

  /// Neither "12 34 more processes", nor a row of a wider table that has no header.
  [[nodiscard]] bool is_row(const Words& words) const {
    if (words.size() < 2 || !is_digits(words[0])) return false;
    const std::ptrdiff_t numbers = count_numbers(words);
    return numbers >= 2 && (numbers_ == 0 || numbers <= numbers_) &&
           !(numbers == 2 && words.size() > 2 && is_digits(words[1]));
  }

  std::string_view header_;
  OsuTest test_;
  std::size_t first_row_;
  /// The same header came just before, with no row between.
  bool doubled_;
  Measurement common_;
  std::size_t time_column_ = 1;
  std::size_t slowest_column_ = 0;
  double last_bytes_ = -1;
  std::ptrdiff_t numbers_ = 0;
};

}  // namespace

bool import_osu(Log& log, Measurements& table) {
  bool seen = false;
  std::optional<OsuTable> open;
  for (std::size_t i = 0; i < log.lines.size(); ++i) {
    const std::string_view line = log.lines[i];
    if (const auto at = line.find("# OSU "); at != std::string_view::npos) {
      const std::string_view header = line.substr(at);
      seen = true;
      open.emplace(header, table.rows.size(), open && open->is_echoed_by(header));
      if (!open->wanted()) log.drop(i, "the model has no use for " + in_quotes(header.substr(2)));
    } else if (open && is_banner(line)) {
      open.reset();
    } else if (open && open->wanted()) {
      line.starts_with('#') ? open->read_comment(line) : open->read_row(log, i, table);
    }
  }
  return seen;
}

}  // namespace hlogn
