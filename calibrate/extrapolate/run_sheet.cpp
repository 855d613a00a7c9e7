// A table of runs as a spreadsheet saves it, as people type it, or as sacct prints it.

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include <hlogn/machine.hpp>
#include <hlogn/units.hpp>

#include "extrapolate/headings.hpp"
#include "extrapolate/readers.hpp"
#include "import/csv_cells.hpp"

namespace hlogn {
namespace {

constexpr std::string_view kSacct = "sacct -P --format=JobID,JobName,NNodes,Elapsed,State";
/// The header is looked for in this many rows.
constexpr std::size_t kMostTitleRows = 200;

struct Column {
  std::size_t at = 0;
  Heading heading;
};
/// Only the time can have several.
using Columns = std::map<Role, std::vector<Column>>;

bool is_rule(std::string_view text) {
  return contains(text, "--") && text.find_first_not_of("-=+:| \t") == std::string_view::npos;
}

/// Cells under the dashes of the rule, if there is one as sacct draws it; else between blanks.
std::vector<CsvRow> split_aligned(std::string_view text) {
  Words lines;
  for (std::size_t at = 0; at < text.size(); at += lines.back().size() + 1) {
    lines.push_back(text.substr(at, text.find('\n', at) - at));
  }
  const auto rule =
      std::ranges::find_if(lines, [](auto line) { return is_rule(line) && contains(line, "- -"); });
  const Words spans = rule == lines.end() ? Words{} : words_of(*rule);
  std::vector<CsvRow> rows;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string_view line = lines[index];
    CsvRow row{index};
    for (const std::string_view dashes : spans) {
      const std::size_t at = dashes.data() - rule->data();
      if (at < line.size()) row.cells.emplace_back(trim(line.substr(at, dashes.size())));
    }
    for (const std::string_view word : spans.empty() ? words_of(line) : Words{}) {
      const bool unit = !row.cells.empty() && (word.starts_with('(') || word.starts_with('['));
      if (word != "#") (unit ? row.cells.back() : row.cells.emplace_back()) += word;
    }
    if (!row.cells.empty()) rows.push_back(std::move(row));
  }
  return rows;
}

Columns columns_of(const CsvRow& row) {
  Columns columns;
  for (std::size_t at = 0; at < row.cells.size(); ++at) {
    const auto heading = read_run_heading(row.cells[at]);
    if (!heading) continue;
    std::vector<Column>& same = columns[heading->role];
    if (!same.empty() && heading->precedence > same[0].heading.precedence) continue;
    if (!same.empty() && heading->precedence < same[0].heading.precedence) same.clear();
    same.push_back({at, *heading});
  }
  return columns;
}

std::optional<Role> scale_of(const Columns& columns) {
  for (const Role role : {Role::Nodes, Role::Gpus, Role::Ranks}) {
    if (columns.contains(role)) return role;
  }
  return std::nullopt;
}

bool has_time(const Columns& columns) {
  return columns.contains(Role::Seconds) ||
         (columns.contains(Role::Compute) && columns.contains(Role::Communication));
}

bool has_failed(std::string_view state, bool from_sacct) {
  const std::string text = lower_case(state);
  if (from_sacct) return !text.empty() && !text.starts_with("completed") && text != "cd";
  const Words failures{"fail",  "time",  "cancel", "error",   "oom",     "memory",  "kill",
                       "abort", "crash", "dnf",    "running", "pending", "preempt", "incomplete"};
  return std::ranges::any_of(failures, [&](auto word) { return contains(text, word); });
}

class RunSheet {
 public:
  RunSheet(Log& log, std::vector<CsvRow> rows, std::size_t header, char delimiter)
      : log_(log),
        header_(rows[header]),
        columns_(columns_of(header_)),
        scale_(*scale_of(columns_)),
        rows_(std::move(rows)),
        numbers_(delimiter),
        delimiter_(delimiter) {
    rows_.erase(rows_.begin(), rows_.begin() + header + 1);
    std::erase_if(rows_, [&](const CsvRow& row) {
      return row.cells == header_.cells || log.lines[row.index].starts_with('#') ||
             std::ranges::all_of(row.cells,
                                 [](auto& cell) { return cell.empty() || is_rule(cell); });
    });
    for (const auto& [role, same] : columns_) {
      if (same.size() > 1 &&
          !std::ranges::all_of(same, [](auto& c) { return c.heading.numbered; })) {
        throw InputError(
            log.place(header_.index),
            fmt::format("the columns {} and {} say the same", name_of(same[0]), name_of(same[1])),
            "remove or rename one");
      }
      for (const Column& column : same) learn(column);
    }
    if (scale_ != Role::Nodes) {
      log.warn(header_.index, fmt::format("no column gives the nodes, so {} count as nodes",
                                          name_of(columns_[scale_][0])));
    }
  }

  std::vector<TimedRun> read(const std::string& selected) {
    if (from_sacct()) keep_jobs_or_steps();
    keep_one_program(selected);
    std::vector<TimedRun> runs;
    for (const CsvRow& row : rows_) read(row, runs);
    return runs;
  }

 private:
  [[nodiscard]] bool from_sacct() const { return columns_.contains(Role::JobId); }
  [[nodiscard]] std::string name_of(const Column& column) const {
    return in_quotes(header_.cells[column.at]);
  }

  static std::string_view cell(const CsvRow& row, const Column& column) {
    return column.at < row.cells.size() ? std::string_view(row.cells[column.at]) : "";
  }
  [[nodiscard]] std::string_view cell(const CsvRow& row, Role role) const {
    return columns_.contains(role) ? cell(row, columns_.at(role)[0]) : "";
  }

  void learn(const Column& column) {
    const Role role = column.heading.role;
    for (const CsvRow& row : rows_) {
      const auto colons = std::ranges::count(cell(row, column), ':');
      has_hours_ = has_hours_ || (colons == 2 && role == Role::Seconds);
      if (role <= Role::Steps && colons == 0)
        numbers_.learn(cell(row, column), role < Role::Seconds || role == Role::Steps);
    }
  }

  /// sacct lists each job and then its steps. A scaling test in a job or two has a step a run.
  void keep_jobs_or_steps() {
    const auto step_of = [&](const CsvRow& row) {
      const std::string_view id = cell(row, Role::JobId);
      return contains(id, ".") ? id.substr(id.find('.') + 1) : std::string_view();
    };
    const auto is_job = [&](const CsvRow& row) { return step_of(row).empty(); };
    const auto is_srun = [&](const CsvRow& row) { return is_digits(step_of(row)); };
    const bool steps =
        std::ranges::count_if(rows_, is_job) < 3 && std::ranges::count_if(rows_, is_srun) >= 3;
    std::erase_if(rows_, [&](const CsvRow& row) { return steps ? !is_srun(row) : !is_job(row); });
  }

  /// Names that have the same letters, as "cfd_4" and "cfd_16" do, are of one program.
  void keep_one_program(const std::string& selected) {
    std::set<std::string> names;
    std::set<std::string> programs;
    for (const CsvRow& row : rows_) {
      std::string name(cell(row, Role::Name));
      if (name.empty()) continue;
      names.insert(name);
      std::erase_if(name, [](unsigned char c) { return c < 0x80 && std::isalpha(c) == 0; });
      programs.insert(name);
    }
    const std::string remedy =
        "choose among " + some_of(names) + " with --select, which takes * as a wildcard";
    if (selected.empty()) {
      if (programs.size() > 1) throw InputError({log_.file}, "the runs have several names", remedy);
      return;
    }
    std::erase_if(rows_, [&](const CsvRow& row) {
      return !matches(selected, std::string(cell(row, Role::Name)));
    });
    if (rows_.empty()) {
      throw InputError({log_.file}, "no run is named " + in_quotes(selected),
                       names.empty() ? "leave --select out" : remedy);
    }
  }

  void read(const CsvRow& row, std::vector<TimedRun>& runs) {
    const std::string_view code = cell(row, Role::ExitCode);
    if (has_failed(cell(row, Role::State), from_sacct())) {
      return log_.drop(row.index, "its state is " + in_quotes(words_of(cell(row, Role::State))[0]));
    }
    if (code.find_first_of("123456789") != std::string_view::npos) {
      return log_.drop(row.index, "its exit code is " + in_quotes(code));
    }
    const auto nodes = count(row, scale_);
    if (!nodes) {
      return log_.drop(row.index, in_quotes(cell(row, scale_)) + " is not a number of nodes");
    }
    if (std::ranges::any_of(row.cells.begin() + std::min(header_.cells.size(), row.cells.size()),
                            row.cells.end(), [](auto& extra) { return is_digits(extra); })) {
      throw InputError(
          log_.place(row.index), "this row has more numbers than the header has columns",
          delimiter_ == ',' ? "put numbers with commas in quotes, or use decimal points"
                            : "give each column a heading");
    }
    TimedRun run{
        .nodes = static_cast<std::int64_t>(*nodes),
        .size = size(row),
        .steps = count(row, Role::Steps).value_or(0),
        .ranks =
            count(row, Role::Ranks).value_or(*nodes * count(row, Role::RanksPerNode).value_or(0)),
        .communication = time(row, Role::Communication),
        .startup = time(row, Role::Startup),
        .line = log_.place(row.index).line};
    const auto compute = time(row, Role::Compute);
    const auto add = [&](std::optional<double> seconds, std::string_view text) {
      if (!(seconds > 0))
        return log_.drop(row.index,
                         text.empty() ? "it has no time" : in_quotes(text) + " is not a time");
      TimedRun& added = runs.emplace_back(run);
      added.seconds = *seconds;
      const double rest = *seconds - run.startup.value_or(0) - compute.value_or(0);
      if (compute && !run.communication && rest >= 0) added.communication = rest;
    };
    if (!columns_.contains(Role::Seconds)) {
      const bool both = compute && run.communication;
      return add(both ? *compute + *run.communication + run.startup.value_or(0) : 0, "");
    }
    for (const Column& column : columns_.at(Role::Seconds))
      add(time(row, column), cell(row, column));
  }

  /// Empty for a cell that holds no number, or 0.
  [[nodiscard]] std::optional<double> count(const CsvRow& row, Role role) const {
    const Place place = log_.place(row.index);
    std::string text = numbers_.plain(cell(row, role), true, place).value_or("");
    // sacct writes 2048 as 2K, and rounds 2000 to 1.95K, which is refused.
    const bool kibi = from_sacct() && text.ends_with('K');
    text.resize(std::min(lower_case(text).find_first_of("kn"), text.size()));
    const double number = parse_number(text).value_or(0);
    if (number == 0) return std::nullopt;
    const bool other_suffix = !kibi && lower_case(cell(row, role)).ends_with('k');
    if (number < 1 || number != std::floor(number) || other_suffix ||
        (role != Role::Steps && number > kMaxNodes)) {
      throw InputError(
          place,
          fmt::format("{} cannot be {}", name_of(columns_.at(role)[0]), in_quotes(cell(row, role))),
          kibi ? "run sacct with --noconvert" : "give a whole number from 1 up");
    }
    return kibi ? 1024 * number : number;
  }

  /// A number, or a grid such as "512x512x256" or "512^3"; 0 for an empty cell.
  [[nodiscard]] double size(const CsvRow& row) const {
    const Place place = log_.place(row.index);
    const std::string_view text = cell(row, Role::Size);
    const auto number = [&](std::string_view part) {
      const auto value = parse_number(numbers_.plain(part, true, place).value_or(""));
      if (!(value > 0)) {
        throw InputError(place, "the size cannot be " + in_quotes(text),
                         "give a number such as 1e6 or 100x100x100, or rename the column");
      }
      return *value;
    };
    if (text.empty()) return 0;
    if (const auto power = text.find('^'); power != std::string_view::npos) {
      return std::pow(number(text.substr(0, power)), number(text.substr(power + 1)));
    }
    double product = 1;
    for (std::size_t at = 0, end = 0; end != std::string_view::npos; at = end + 1) {
      end = text.find_first_of("xX*", at);
      product *= number(text.substr(at, end - at));
    }
    return product;
  }

  [[nodiscard]] std::optional<double> time(const CsvRow& row, Role role) const {
    return columns_.contains(role) ? time(row, columns_.at(role)[0]) : std::nullopt;
  }

  [[nodiscard]] std::optional<double> time(const CsvRow& row, const Column& column) const {
    const std::string_view text = cell(row, column);
    const Place place = log_.place(row.index);
    if (!contains(text, ":")) {
      const std::string plain = numbers_.plain(text, false, place).value_or("");
      const auto seconds = parse_duration(plain);
      return seconds && parse_number(plain) ? *seconds * column.heading.unit : seconds;
    }
    const auto seconds = parse_duration(text);
    if (!seconds || std::ranges::count(text, ':') > 1) return seconds;
    if (column.heading.clock_unit) return *seconds * *column.heading.clock_unit;
    if (from_sacct() || has_hours_ || text.find_first_of(".,") != std::string_view::npos)
      return seconds;
    throw InputError(place, in_quotes(text) + " may be minutes and seconds, or hours and minutes",
                     "write h:mm:ss, or add (mm:ss) or (h:mm) to the heading");
  }

  Log& log_;
  CsvRow header_;
  Columns columns_;
  Role scale_;
  std::vector<CsvRow> rows_;
  CsvNumbers numbers_;
  char delimiter_;
  /// Some time is written as h:mm:ss.
  bool has_hours_ = false;
};

[[noreturn]] void refuse_header(const Log& log, const Columns& nearest, std::size_t index) {
  const bool headless_sacct = !log.lines.empty() && std::ranges::count(log.lines[0], '|') > 3;
  if (nearest.contains(Role::JobId) || (nearest.empty() && headless_sacct)) {
    throw InputError(log.place(index),
                     nearest.empty() ? "this looks like sacct's output without its header"
                                     : "this output of sacct lacks the nodes or the elapsed time",
                     fmt::format("make it with: {}", kSacct));
  }
  if (scale_of(nearest) || has_time(nearest)) {
    throw InputError(
        log.place(index),
        has_time(nearest) ? "no column gives the nodes" : "no column gives the time",
        has_time(nearest) ? "name one \"nodes\"" : "name one \"seconds\" or \"time (min)\"");
  }
  throw InputError({log.file},
                   trim(log.text).empty() ? "the file is empty" : "no row names the columns",
                   "start the table with a header such as: nodes,seconds");
}

}  // namespace

std::vector<TimedRun> read_run_sheet(Log& log, const RunSelection& selection) {
  Columns nearest;
  std::size_t nearest_index = 0;
  for (const char delimiter : {'|', '\t', ';', ',', ' '}) {
    if (!contains(log.text, {&delimiter, 1})) continue;
    std::vector<CsvRow> rows =
        delimiter == ' ' ? split_aligned(log.text) : split_csv(log.text, delimiter);
    for (std::size_t r = 0; r < std::min(rows.size(), kMostTitleRows); ++r) {
      Columns columns = columns_of(rows[r]);
      // Between blanks, a title such as "Time on 4 to 64 nodes" has the words of a header.
      const bool tabular =
          r + 1 < rows.size() && (is_rule(log.lines[rows[r + 1].index]) ||
                                  rows[r + 1].cells.size() == rows[r].cells.size());
      if (delimiter == ' ' && !tabular) continue;
      if (scale_of(columns) && has_time(columns)) {
        return RunSheet(log, std::move(rows), r, delimiter).read(selection.name);
      }
      if (columns.size() > nearest.size() && rows[r].cells.size() > 1) {
        nearest = std::move(columns);
        nearest_index = rows[r].index;
      }
    }
  }
  refuse_header(log, nearest, nearest_index);
}

}  // namespace hlogn
