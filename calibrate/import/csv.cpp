// A table of timings as a spreadsheet saves it: any delimiter, decimal commas, titles above the
// header, and units in the headings or in the cells.

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include <fmt/format.h>

#include <hlogn/machine.hpp>
#include <hlogn/rounds.hpp>
#include <hlogn/units.hpp>

#include "import/csv_cells.hpp"
#include "import/importers.hpp"

namespace hlogn {
namespace {

/// The first word of a heading, or the first few joined, and the column that it names.
constexpr auto kHeadings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"benchmark", "benchmark"},
    {"test", "benchmark"},
    {"collective", "benchmark"},
    {"operation", "benchmark"},
    {"bytes", "bytes"},
    {"size", "bytes"},
    {"messagesize", "bytes"},
    {"msgsize", "bytes"},
    {"seconds", "seconds"},
    {"time", "seconds"},
    {"latency", "seconds"},
    {"avglatency", "seconds"},
    {"slowestseconds", "slowest_seconds"},
    {"maxlatency", "slowest_seconds"},
    {"bandwidth", "bandwidth"},
    {"nodes", "nodes"},
    {"rankspernode", "ranks_per_node"},
    {"ppn", "ranks_per_node"},
    {"ranks", "ranks"},
    {"processes", "ranks"},
    {"pairs", "pairs"},
    {"memory", "memory"},
});

struct Column {
  std::size_t at = 0;
  /// "us" of "Latency (us)" or "time_us".
  std::string unit;
};

using Columns = std::map<std::string_view, Column>;

/// The longest known name that the heading starts with; the rest may be a unit.
std::pair<std::string_view, std::string> read_heading(std::string_view heading) {
  constexpr std::string_view kGaps = " _-.#()[]\t\n";
  constexpr std::size_t kLongest = 60;
  std::pair<std::string_view, std::string> found;
  std::string name;
  for (std::size_t at = 0; at < heading.size() && heading.size() <= kLongest;) {
    const auto end = std::min(heading.find_first_of(kGaps, at), heading.size());
    name += lower_case(heading.substr(at, end - at));
    at = std::min(heading.find_first_not_of(kGaps, end), heading.size());
    const auto* known = std::ranges::find(kHeadings, name, [](auto& entry) { return entry.first; });
    std::string unit(heading.substr(at, heading.find_last_not_of(kGaps) + 1 - at));
    if (known == kHeadings.end() || !(unit.empty() || has_unit("1" + unit))) continue;
    if (unit.empty() && name.ends_with("seconds")) unit = "s";
    found = {known->second, unit};
  }
  return found;
}

/// Empty unless the cells name a size, and a time or a bandwidth.
Columns read_header(const std::vector<std::string>& cells, const Place& place) {
  Columns columns;
  std::string twice;
  for (std::size_t c = 0; c < cells.size(); ++c) {
    auto [name, unit] = read_heading(cells[c]);
    if (!name.empty() && !columns.emplace(name, Column{c, unit}).second) twice = name;
  }
  if (!columns.contains("bytes") ||
      !(columns.contains("seconds") || columns.contains("bandwidth"))) {
    return {};
  }
  if (!twice.empty()) {
    throw InputError(place, "two columns give the " + twice, "remove or rename one");
  }
  return columns;
}

const std::vector<std::string>& benchmark_names() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all{"pingpong", "exchange", "stream",        "bistream",
                                 "sendrecv", "copy",     "send_overhead", "receive_overhead"};
    all.insert(all.end(), collective_names().begin(), collective_names().end());
    return all;
  }();
  return names;
}

/// Also "MPI_Allreduce" or "Ping-Pong". Empty if it is unknown.
std::string benchmark_named(std::string_view cell) {
  const auto bare = [](std::string_view text) {
    std::string name = lower_case(text);
    std::erase_if(name, [](unsigned char c) { return std::isalnum(c) == 0; });
    return name.substr(name.starts_with("mpi") ? 3 : 0);
  };
  const auto found = std::ranges::find(benchmark_names(), bare(cell), bare);
  return found == benchmark_names().end() ? "" : *found;
}

std::string memory_named(std::string_view cell, const Place& place) {
  static const std::vector<std::string> known{
      "host", "gpu", "gpu_aware", "gpu_aware.from_host", "gpu_aware.to_host", "nccl",
      "h2d",  "d2h", "d2d",       "h2d.pageable",        "d2h.pageable",      "p2p"};
  std::string name = cell.empty() ? "host" : lower_case(cell);
  if (std::ranges::count(known, name) > 0) return name;
  throw InputError(place, "unknown memory " + in_quotes(cell), suggest(name, known));
}

class Sheet {
 public:
  Sheet(Log& log, Columns columns, const std::vector<CsvRow>& rows, char delimiter)
      : log_(log), columns_(std::move(columns)), numbers_(delimiter) {
    for (const CsvRow& row : rows) {
      for (const auto* name : {"bytes", "seconds", "slowest_seconds", "bandwidth"}) {
        numbers_.learn(cell(row, name), std::string_view(name) == "bytes");
      }
    }
  }

  void read(const CsvRow& cells, Measurements& table) const {
    const std::size_t index = cells.index;
    if (std::ranges::all_of(cells.cells, &std::string::empty) || cells.cells[0].starts_with('#') ||
        read_heading(cell(cells, "bytes")).first == "bytes") {
      return;
    }
    const bool timed = !cell(cells, "seconds").empty() || !columns_.contains("bandwidth");
    const auto figure = timed ? quantity(cells, "seconds", Dimension::Time)
                              : quantity(cells, "bandwidth", Dimension::Bandwidth);
    const auto bytes = quantity(cells, "bytes", Dimension::Size);
    if (!bytes && lower_case(cell(cells, "benchmark")) != "barrier") {
      return log_.drop(index, in_quotes(cell(cells, "bytes")) + " is not a size");
    }
    if (!(figure > 0)) return log_.drop_value(index, cell(cells, timed ? "seconds" : "bandwidth"));
    Measurement row{
        .bytes = bytes.value_or(0),
        .slowest_seconds = quantity(cells, "slowest_seconds", Dimension::Time).value_or(0),
        .nodes = count(cells, "nodes", 1 << 30),
        .ranks_per_node = count(cells, "ranks_per_node", kMaxCores),
        .pairs = std::max(count(cells, "pairs", 1 << 30), 1),
        .memory = memory_named(cell(cells, "memory"), log_.place(index)),
        .ranks = count(cells, "ranks", 1 << 30)};
    if (columns_.contains("benchmark")) {
      const std::string_view name = cell(cells, "benchmark");
      row.benchmark = benchmark_named(name);
      if (row.benchmark.empty()) {
        return log_.drop(index, fmt::format("unknown benchmark {}; {}", in_quotes(name),
                                            suggest(name, benchmark_names())));
      }
    } else {
      row.benchmark = timed ? "pingpong" : "stream";
      log_.warn(index, "with no \"benchmark\" column, the rows are taken as " + row.benchmark);
    }
    // A bandwidth sums all pairs and directions, as OSU's does.
    const double flows = (row.benchmark == "bistream" ? 2.0 : 1.0) * row.pairs;
    row.seconds = timed ? *figure : flows * row.bytes / *figure;
    log_.add(index, std::move(row), table);
  }

 private:
  [[nodiscard]] std::string_view cell(const CsvRow& row, std::string_view name) const {
    const auto column = columns_.find(name);
    if (column == columns_.end() || column->second.at >= row.cells.size()) return {};
    return row.cells[column->second.at];
  }

  /// Empty for a cell that holds no number, or a negative one.
  [[nodiscard]] std::optional<double> quantity(const CsvRow& row, std::string_view name,
                                               Dimension dimension) const {
    const Place place = log_.place(row.index);
    const auto text = numbers_.plain(cell(row, name), dimension == Dimension::Size, place);
    if (!text || text->starts_with('-')) return std::nullopt;
    if (has_unit(*text)) return parse_quantity(*text, dimension, name, place);
    if (!parse_number(*text)) return std::nullopt;
    const std::string& unit = columns_.at(name).unit;
    if (unit.empty() && dimension != Dimension::Size) {
      throw InputError(
          place, in_quotes(cell(row, name)) + " has no unit",
          "add one to its column's heading, as in \"time (us)\" or \"bandwidth (MB/s)\"");
    }
    return parse_quantity(*text + unit, dimension, name, place);
  }

  /// 0 for an empty cell.
  [[nodiscard]] int count(const CsvRow& row, std::string_view name, int most) const {
    if (cell(row, name).empty()) return 0;
    const Place place = log_.place(row.index);
    const double number =
        parse_number(numbers_.plain(cell(row, name), true, place).value_or("")).value_or(0);
    if (number < 1 || number > most || number != std::floor(number)) {
      throw InputError(place, fmt::format("{} cannot be {}", name, in_quotes(cell(row, name))),
                       fmt::format("give a whole number from 1 to {}", most));
    }
    return static_cast<int>(number);
  }

  Log& log_;
  Columns columns_;
  CsvNumbers numbers_;
};

}  // namespace

bool import_csv(Log& log, Measurements& table) {
  for (const char delimiter : {',', ';', '\t', '|'}) {
    std::vector<CsvRow> rows = split_csv(log.text, delimiter);
    for (auto header = rows.begin(); header != rows.end(); ++header) {
      Columns columns = read_header(header->cells, log.place(header->index));
      if (columns.empty()) continue;
      const std::size_t width = header->cells.size();
      rows.erase(rows.begin(), header + 1);
      const Sheet sheet(log, std::move(columns), rows, delimiter);
      for (const CsvRow& row : rows) {
        if (std::any_of(row.cells.begin() + std::min(width, row.cells.size()), row.cells.end(),
                        [](auto& cell) { return !cell.empty(); })) {
          throw InputError(log.place(row.index), "this row has more cells than the header",
                           "put quotes round any number that has a comma in it");
        }
        sheet.read(row, table);
      }
      return true;
    }
  }
  return false;
}

}  // namespace hlogn
