#include <algorithm>

#include <fmt/format.h>
#include <fnmatch.h>

#include <hlogn/files.hpp>
#include <hlogn/units.hpp>

#include "extrapolate/readers.hpp"

namespace hlogn {
namespace {

constexpr auto kNone = std::string_view::npos;
constexpr double kDay = 86400;

/// "[days-][hours:]minutes:seconds", as Slurm writes it.
std::optional<double> clock_time(std::string_view text) {
  double days = 0;
  if (const auto dash = text.find('-'); dash != kNone) {
    if (!is_digits(text.substr(0, dash)) || std::ranges::count(text, ':') != 2) return std::nullopt;
    days = *parse_number(text.substr(0, dash));
    text.remove_prefix(dash + 1);
  }
  if (std::ranges::count(text, ':') > 2) return std::nullopt;
  double seconds = 0;
  for (std::size_t at = 0, end = 0; end != kNone; at = end + 1) {
    end = text.find(':', at);
    const auto part = number_in(text.substr(at, end - at));
    if (!part || *part < 0 || (at > 0 && *part >= 60)) return std::nullopt;
    seconds = 60 * seconds + *part;
  }
  return days * kDay + seconds;
}

std::optional<double> unit_of_time(std::string word) {
  if (word.size() > 2 && word.ends_with('s')) word.pop_back();
  const std::initializer_list<std::pair<Words, double>> units{
      {{"ns"}, 1e-9},
      {{"us", "usec", "\xC2\xB5", "\xCE\xBC", "microsecond"}, 1e-6},
      {{"ms", "msec", "millisecond"}, 1e-3},
      {{"s", "sec", "second"}, 1},
      {{"m", "min", "minute"}, 60},
      {{"h", "hr", "hour"}, 3600},
      {{"d", "day"}, kDay}};
  for (const auto& [names, seconds] : units) {
    if (std::ranges::count(names, word) > 0) return seconds;
  }
  return std::nullopt;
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
    const std::size_t end = std::min(text.find_first_of("0123456789", unit), text.size());
    const auto number = parse_number(text.substr(0, unit));
    const auto seconds = unit_of_time(lower_case(trim(text.substr(unit, end - unit))));
    if (!number || !seconds) return std::nullopt;
    total = total.value_or(0) + *number * *seconds;
    text.remove_prefix(end);
  }
  return total;
}

bool matches(const std::string& pattern, const std::string& name) {
  return pattern == name || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

std::string some_of(const std::set<std::string>& names) {
  constexpr std::size_t kMostNamed = 8;
  std::string text;
  std::size_t count = 0;
  for (const std::string& name : names) {
    if (count++ == kMostNamed)
      return fmt::format("{} and {} more", text, names.size() - kMostNamed);
    text += (text.empty() ? "" : ", ") + in_quotes(name);
  }
  return text;
}

RunTable read_runs(const std::filesystem::path& file, const RunSelection& selection) {
  return parse_runs(read_text(file), file.string(), selection);
}

RunTable parse_runs(std::string_view text, const std::string& file, const RunSelection& selection) {
  if (text.starts_with("PK\x03\x04") || text.starts_with("\xD0\xCF\x11\xE0")) {
    throw InputError({file}, "this is a workbook or an archive", "save the table as CSV");
  }
  Log log(text, file);
  std::vector<TimedRun> runs =
      is_extra_p(log) ? read_extra_p(log, selection) : read_run_sheet(log, selection);
  return {file, std::move(runs), log.notes()};
}

}  // namespace hlogn
