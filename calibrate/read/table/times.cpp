#include "read/table/times.hpp"

#include <fmt/format.h>

#include <hlogn/calibrate/runs.hpp>
#include <hlogn/units.hpp>

namespace hlogn {
namespace {

/// "[days-][hours:]minutes:seconds", as Slurm writes it, or "2 days, 3:00:00", as Python does.
std::optional<double> clock_time(std::string_view text) {
  const auto colons = std::ranges::count(text, ':');
  double days = 0;
  if (const auto end = text.find_first_of("- d"); end != kNowhere) {
    const auto clock = text.find_first_of(kDigits, end);
    if (!is_digits(text.substr(0, end)) || colons != 2 || clock == kNowhere ||
        !is_one_of(trim(text.substr(end, clock - end), " ,"), {"-", "d", "day", "days"})) {
      return std::nullopt;
    }
    days = *parse_number(text.substr(0, end));
    text.remove_prefix(clock);
  }
  if (colons > 2) return std::nullopt;
  double seconds = 0;
  for (std::size_t at = 0, end = 0; end != kNowhere; at = end + 1) {
    end = text.find(':', at);
    const auto part = number_in(text.substr(at, end - at));
    if (!part || *part < 0 || (at > 0 && *part >= 60)) return std::nullopt;
    seconds = 60 * seconds + *part;
  }
  return days * kSecondsPerDay + seconds;
}

}  // namespace

std::optional<double> parse_duration(std::string_view text) {
  text = trim(text);
  if (contains(text, ":")) return clock_time(text);
  if (const auto number = parse_number(text)) return *number >= 0 ? number : std::nullopt;
  std::optional<double> total;
  while (!text.empty()) {
    std::size_t unit = std::min(text.find_first_not_of("0123456789."), text.size());
    if (text.substr(unit).starts_with('e') || text.substr(unit).starts_with('E')) {
      unit = std::min(text.find_first_not_of("0123456789+-", unit + 1), text.size());
    }
    const std::size_t end = std::min(text.find_first_of(kDigits, unit), text.size());
    const auto number = parse_number(text.substr(0, unit));
    const auto seconds = seconds_in(text.substr(unit, end - unit));
    if (!number || !seconds) return std::nullopt;
    total = total.value_or(0) + *number * *seconds;
    text.remove_prefix(end);
  }
  return total;
}

TimeColumn::TimeColumn(Log& log, const Table& table, std::size_t column, Bare bare)
    : log_(log), column_(column), bare_(bare), unit_(table.headings[column].unit) {
  for (const std::string_view cell : table.column(column)) {
    if (!is_figure(cell)) continue;
    const auto colons = std::ranges::count(cell, ':');
    has_three_parts_ = has_three_parts_ || colons == 2;
    has_two_parts_ = has_two_parts_ || colons == 1;
    const Unit own = unit_of_cell(cell);
    has_other_units_ = has_other_units_ || (own.kind == Unit::Kind::Time && own.seconds != 1);
  }
  if (unit_.kind == Unit::Kind::None && bare != Bare::Slurm &&
      table.prose_unit.kind == Unit::Kind::Time) {
    unit_ = table.prose_unit;
    log.warn(table.index, fmt::format("{} has no unit, so that of the text around it holds: {}",
                                      table.name_of(column), in_quotes(unit_.text)));
  }
}

void TimeColumn::refuse(const TableRow& row, std::string_view problem,
                        std::string_view remedy) const {
  throw InputError(log_.place(row.index), fmt::format("{} {}", in_quotes(row[column_]), problem),
                   remedy);
}

std::optional<double> TimeColumn::seconds(const Figures& figures, const TableRow& row) const {
  const std::string text = without_remarks(row[column_]);
  if (contains(text, ":")) return on_a_clock(text, row);
  const std::string plain = figures.plain(row, column_);
  const auto number = parse_number(plain);
  // What follows a slash says of what it is the time.
  if (!number) return parse_duration(std::string_view(plain).substr(0, plain.find('/')));
  if (*number <= 0) return *number == 0 ? number : std::nullopt;
  if (!unit_.clock.empty()) {
    refuse(row, "has no colon, but its heading is " + in_quotes(unit_.text),
           "write it with all its parts, or with its unit");
  }
  if (unit_.kind != Unit::Kind::Time && (bare_ == Bare::Refused || has_other_units_)) {
    refuse(row, "has no unit", R"-(add one to it, or to its column's heading, as in "time (us)")-");
  }
  return *number * unit_.multiplier * unit_.seconds;
}

std::optional<double> TimeColumn::on_a_clock(std::string_view text, const TableRow& row) const {
  // "20:20 min" names the unit of its first part.
  const std::size_t end = text.find_last_of(kDigits) + 1;
  const auto own = seconds_in(text.substr(end));
  const auto seconds = parse_duration(own ? text.substr(0, end) : text);
  if (!seconds) return std::nullopt;
  const std::vector<double>& clock = unit_.clock;
  const bool in_minutes = clock.size() == 2 && clock.back() == 1;
  if (std::ranges::count(text, ':') == 2) {
    if (clock.size() == 3 && clock.back() != 1) {
      const Words parts = words_of(text.substr(0, end), ":");
      double sum = 0;
      for (std::size_t i = 0; i < parts.size(); ++i)
        sum += number_in(parts[i]).value_or(0) * clock[i];
      return sum;
    }
    if (in_minutes && !has_two_parts_) {
      refuse(row, "has three parts, but its heading is " + in_quotes(unit_.text),
             "a spreadsheet may have taken minutes for hours: correct the times or the heading");
    }
    return seconds;
  }
  const double first = own                              ? *own
                       : !clock.empty()                 ? clock[clock.size() - 2]
                       : unit_.kind == Unit::Kind::Time ? unit_.seconds * unit_.multiplier
                                                        : 0;
  if (first == kSecondsPerHour) return 60 * *seconds;
  // Under "seconds", they can only be the last part.
  if (first == 60 || first == 1) return seconds;
  if (first == 0 &&
      (bare_ == Bare::Slurm || has_three_parts_ || text.find_first_of(".,") != kNowhere)) {
    return seconds;
  }
  refuse(row, "may be minutes and seconds, or hours and minutes",
         "write h:mm:ss, or add (mm:ss) or (h:mm) to the heading");
}

}  // namespace hlogn
