// sacct's table: with any delimiter, or aligned under a line of dashes.

#include <fmt/format.h>

#include "history/slurm_figures.hpp"
#include "history/slurm_jobs.hpp"
#include "read/text/words.hpp"

namespace hlogn {
namespace {

constexpr auto kSacctHeadings = std::to_array<std::pair<std::string_view, SlurmField>>({
    {"jobid", SlurmField::Id},
    {"jobidraw", SlurmField::RawId},
    {"jobname", SlurmField::Name},
    {"user", SlurmField::User},
    {"partition", SlurmField::Partition},
    {"submit", SlurmField::Submit},
    {"eligible", SlurmField::Eligible},
    {"start", SlurmField::Start},
    {"end", SlurmField::End},
    {"elapsed", SlurmField::Elapsed},
    {"elapsedraw", SlurmField::RawElapsed},
    {"timelimit", SlurmField::Limit},
    {"timelimitraw", SlurmField::MinutesOfLimit},
    {"nnodes", SlurmField::Nodes},
    {"allocnodes", SlurmField::Nodes},
    {"ncpus", SlurmField::Cores},
    {"alloccpus", SlurmField::Cores},
    {"ntasks", SlurmField::Tasks},
    {"alloctres", SlurmField::Resources},
    {"allocgres", SlurmField::Gres},
    {"reqmem", SlurmField::AskedMemory},
    {"maxrss", SlurmField::UsedMemory},
});
/// A row with more cells than this beyond its header's is not mended.
constexpr std::size_t kMostSurplus = 64;

SlurmField field_headed(std::string_view heading) {
  const auto* found =
      std::ranges::find(kSacctHeadings, squeezed(heading), [](auto& it) { return it.first; });
  return found == kSacctHeadings.end() ? SlurmField::Count : found->second;
}

bool is_in_heading(char c) { return (is_letter(c) && (c & 0x80) == 0) || is_digit(c) || c == '_'; }

Words headings_in(std::string_view line) {
  Words words;
  for (const char* at = line.begin();
       (at = std::find_if(at, line.end(), is_in_heading)) != line.end();) {
    const char* end = std::find_if_not(at, line.end(), is_in_heading);
    words.emplace_back(at, end);
    at = end;
  }
  return words;
}

bool is_history_header(std::string_view line) {
  // An echoed command names the fields too.
  if (line.starts_with(';') || contains_any(line, {"sacct", "=", ":"})) return false;
  const Words words = headings_in(line);
  const auto known = std::ranges::count_if(
      words, [](auto word) { return field_headed(word) != SlurmField::Count; });
  return known >= 2 && std::ranges::none_of(words, is_digits) &&
         4 * known >= std::min<std::ptrdiff_t>(std::ssize(words), 40);
}

std::string_view tidy_cell(std::string_view cell) {
  const bool tidy = cell.empty() || (cell.front() > '"' && cell.back() > '"');
  return tidy ? cell : trim(cell, " \t\"");
}

bool is_rule(std::string_view line) {
  return contains(line, "--") && line.find_first_not_of("-|:+ \t") == kNowhere;
}

class SacctTable {
 public:
  SacctTable(HistoryLines& lines, PastJobs& past) : lines_(lines), past_(past), jobs_(past) {}

  void read() {
    read_header(lines_.line);
    while (lines_.next()) {
      const std::string_view line = lines_.line;
      if (trim(line).empty()) continue;
      if (is_rule(line)) {
        if (delimiter_.empty()) read_rule(line);
      } else if (split(line) && !(lines_.unfinished && is_cut_short()) && has_figures()) {
        jobs_.add(row_, lines_.place);
      } else if (is_history_header(line)) {
        // Several outputs, one after another, are one list.
        read_header(line);
      } else {
        past_.remark("left out, whose cells do not fit the header", lines_.place);
      }
    }
    jobs_.finish();
  }

 private:
  void read_header(std::string_view line) {
    const Words words = headings_in(line);
    const std::string_view between(words[0].end(), words[1].begin());
    delimiter_ = trim(between, " \"+");
    header_ = line;
    spans_.clear();
    cut_into_cells(line);
    name_columns();
  }

  void name_columns() {
    fields_.clear();
    headings_.clear();
    SlurmRow present;
    for (const std::string_view heading : cells_) {
      headings_.push_back(squeezed(heading));
      const SlurmField field = fields_.emplace_back(field_headed(heading));
      if (field != SlurmField::Count) present[field] = heading;
    }
    // With -p, each line ends in a delimiter.
    while (headings_.size() > 1 && headings_.back().empty()) {
      headings_.pop_back();
      fields_.pop_back();
    }
    const bool timed = present.has(SlurmField::Elapsed) || present.has(SlurmField::RawElapsed) ||
                       (present.has(SlurmField::Start) && present.has(SlurmField::End));
    if (!timed || !(present.has(SlurmField::Nodes) || present.has(SlurmField::Cores) ||
                    present.has(SlurmField::Resources))) {
      throw InputError(
          lines_.place,
          fmt::format("this output of sacct lacks the jobs' {}", timed ? "nodes" : "elapsed time"),
          kSacctForHistory);
    }
  }

  void read_rule(std::string_view line) {
    spans_.clear();
    for (const std::string_view dashes : words_of(line))
      spans_.emplace_back(dashes.data() - line.data(), dashes.size());
    cut_into_cells(header_);
    name_columns();
  }

  void cut_into_cells(std::string_view line) {
    cells_.clear();
    if (!spans_.empty()) {
      for (const auto& [from, width] : spans_)
        cells_.push_back(tidy_cell(line.substr(std::min(from, line.size()), width)));
    } else if (delimiter_.empty()) {
      cells_ = words_of(line);
    }
    for (std::size_t at = 0; !delimiter_.empty() && at <= line.size();) {
      // A spreadsheet quotes a cell that holds its delimiter.
      const bool quoted = at < line.size() && line[at] == '"' && delimiter_ != "|";
      const std::size_t close = quoted ? line.find('"' + delimiter_, at + 1) : kNowhere;
      const std::size_t end = quoted && close != kNowhere ? close + 1
                              : quoted && line.ends_with('"')
                                  ? line.size()
                                  : std::min(delimiter_.size() == 1 ? line.find(delimiter_[0], at)
                                                                    : line.find(delimiter_, at),
                                             line.size());
      cells_.push_back(tidy_cell(line.substr(at, end - at)));
      at = end + delimiter_.size();
    }
  }

  /// With a comma for the delimiter, a list of resources or of nodes takes several cells.
  [[nodiscard]] std::size_t cells_of_list(std::size_t column, std::size_t first) const {
    std::size_t last = first;
    if (delimiter_.starts_with(',') && contains(headings_[column], "tres") &&
        !contains(cells_[first], ",")) {
      const auto goes_on = [&](std::string_view next) {
        const std::string_view key = next.substr(0, next.find('=') + 1);
        return !key.empty() && contains(cells_[first], "=") &&
               std::none_of(&cells_[first], &cells_[last] + 1,
                            [&](auto it) { return it.starts_with(key); });
      };
      while (last + 1 < cells_.size() && goes_on(cells_[last + 1])) ++last;
    }
    return last - first + 1;
  }

  /// `wide` is the column that has `extra` cells more than its own.
  bool assign(std::size_t wide, std::size_t extra) {
    row_ = {};
    std::size_t next = 0;
    for (std::size_t column = 0; column < fields_.size(); ++column) {
      if (next >= cells_.size()) return false;
      const std::size_t last =
          next + (column == wide && extra > 0 ? extra : cells_of_list(column, next) - 1);
      if (last >= cells_.size()) return false;
      if (fields_[column] != SlurmField::Count)
        row_[fields_[column]] = {cells_[next].begin(), cells_[last].end()};
      next = last + 1;
    }
    return std::all_of(cells_.begin() + next, cells_.end(), [](auto cell) { return cell.empty(); });
  }

  /// sacct does not quote a name, a comment or a list that holds its delimiter.
  bool split(std::string_view line) {
    cut_into_cells(line);
    if (assign(0, 0) && (cells_.size() == fields_.size() || has_figures())) return true;
    if (cells_.size() <= fields_.size() || cells_.size() > fields_.size() + kMostSurplus)
      return false;
    for (std::size_t extra = 1; extra <= cells_.size() - fields_.size(); ++extra) {
      for (std::size_t column = 0; column < fields_.size(); ++column) {
        if (is_one_of(headings_[column], {"jobname", "comment", "constraints", "submitline",
                                          "workdir", "nodelist", "state"}) &&
            assign(column, extra) && has_figures()) {
          return true;
        }
      }
    }
    return false;
  }

  /// Whether the counts and times are where they should be.
  [[nodiscard]] bool has_figures() const {
    const auto figure = [&](SlurmField field) {
      return row_[field].empty() || is_digit(row_[field][0]) || row_[field] == "INVALID";
    };
    return figure(SlurmField::Nodes) && figure(SlurmField::Cores) && figure(SlurmField::Elapsed) &&
           figure(SlurmField::RawElapsed) && figure(SlurmField::Id) &&
           row_[SlurmField::Start] != "Start" && (cells_.size() == fields_.size() || !is_shifted());
  }

  /// Empty cells at the end of a row leave room for all after a split name to lie too far right.
  [[nodiscard]] bool is_shifted() const {
    const std::string_view elapsed = row_[SlurmField::Elapsed];
    const bool timed = elapsed.empty() || (contains(elapsed, ":") &&
                                           (elapsed.ends_with('+') || slurm_seconds(elapsed)));
    return !timed || std::ranges::any_of(
                         std::array{SlurmField::Nodes, SlurmField::Cores, SlurmField::RawElapsed},
                         [&](SlurmField field) { return contains(row_[field], ":"); });
  }

  /// Of a last line with no line end: its last cell is a time that lacks its seconds.
  [[nodiscard]] bool is_cut_short() const {
    const std::string_view elapsed = row_[SlurmField::Elapsed];
    return fields_.back() == SlurmField::Elapsed &&
           (std::ranges::count(elapsed, ':') < 2 || elapsed.size() - elapsed.rfind(':') < 3);
  }

  HistoryLines& lines_;
  PastJobs& past_;
  SlurmJobs jobs_;
  std::string header_;
  /// Empty if the table is aligned; its line of dashes then gives where each column starts, and its
  /// width.
  std::string delimiter_;
  std::vector<std::pair<std::size_t, std::size_t>> spans_;
  std::vector<std::string> headings_;
  std::vector<SlurmField> fields_;
  Words cells_;
  SlurmRow row_;
};

}  // namespace

HistoryReader sacct_history_reader() {
  return {is_history_header,
          [](HistoryLines& lines, PastJobs& past) { SacctTable(lines, past).read(); }};
}

}  // namespace hlogn
