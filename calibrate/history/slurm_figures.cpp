#include "history/slurm_figures.hpp"

#include <charconv>
#include <chrono>
#include <cmath>

#include <hlogn/units.hpp>

#include "read/text/words.hpp"

namespace hlogn {
namespace {

/// The numbers of a date: those of its day, and those of its clock.
struct DateParts {
  std::array<int, 3> day{};
  std::array<std::size_t, 3> digits{};
  std::size_t of_day = 0;
  std::array<int, 3> clock{};
  std::size_t of_clock = 0;
  /// From a name; else 0.
  int month = 0;
  /// Seconds to add.
  int shift = 0;
};

void add_word(std::string_view text, DateParts& parts) {
  constexpr std::string_view kMonths = "janfebmaraprmayjunjulaugsepoctnovdec";
  if (text.size() < 2) return;
  const std::string word = lower_case(text.substr(0, 3));
  if (const auto at = kMonths.find(word); word.size() == 3 && at != kNowhere && at % 3 == 0) {
    parts.month = static_cast<int>(at / 3 + 1);
  } else if (word == "am" || word == "pm") {
    parts.clock[0] = parts.clock[0] % 12 + (word == "pm" ? 12 : 0);
  }
}

std::optional<DateParts> parts_of_date(std::string_view text) {
  DateParts parts;
  for (std::size_t at = 0; at < text.size();) {
    const char before = at > 0 ? text[at - 1] : ' ';
    std::size_t end = at + 1;
    const auto kind = is_digit(text[at]) ? is_digit : is_letter;
    while (kind(text[at]) && end < text.size() && kind(text[end])) ++end;
    const std::string_view word = text.substr(at, end - at);
    at = end;
    if (is_letter(word[0])) add_word(word, parts);
    if (!is_digit(word[0]) || (parts.of_clock == 3 && before == '.')) continue;
    int number = 0;
    if (word.size() > 4) return std::nullopt;
    std::from_chars(word.begin(), word.end(), number);
    if (parts.of_clock > 1 && parts.of_day + (parts.month > 0 ? 1 : 0) == 3 &&
        (before == '+' || before == '-')) {
      const int minutes = word.size() == 4
                              ? number / 100 * 60 + number % 100
                              : 60 * number + count_in(trim(text.substr(end), ":"), 59);
      parts.shift = (before == '+' ? -60 : 60) * minutes;
      break;
    }
    if (before == ':' || (end < text.size() && text[end] == ':')) {
      if (parts.of_clock == 3) return std::nullopt;
      parts.clock.at(parts.of_clock++) = number;
    } else {
      if (parts.of_day == 3) return std::nullopt;
      parts.digits.at(parts.of_day) = word.size();
      parts.day.at(parts.of_day++) = number;
    }
  }
  return parts;
}

std::uint32_t moment_of(int year, int month, int day, const DateParts& parts) {
  using namespace std::chrono;
  if (year < 100) year += year < 70 ? 2000 : 1900;
  if (year < 1971 || year > 2069 || month > 12 || day > 31) return 0;
  const year_month_day date = std::chrono::year(year) / month / day;
  const auto [hour, minute, second] = parts.clock;
  if (!date.ok() || hour > 24 || minute > 59 || second > 60) return 0;
  return static_cast<std::uint32_t>(86400LL * sys_days(date).time_since_epoch().count() +
                                    3600LL * hour + 60LL * minute + second + parts.shift);
}

}  // namespace

std::optional<SlurmDate> slurm_date(std::string_view text) {
  if (std::uint32_t moment = 0;
      text.size() >= 9 && text.size() <= 10 && is_digit(text[4]) &&
      std::from_chars(text.begin(), text.end(), moment).ptr == text.end()) {
    return moment > 0 && moment < 3'200'000'000 ? std::optional(SlurmDate{{moment, moment}})
                                                : std::nullopt;
  }
  const std::optional<DateParts> parts = parts_of_date(text);
  if (!parts || parts->of_day != (parts->month > 0 ? 2 : 3)) return std::nullopt;
  const auto [a, b, c] = parts->day;
  const bool year_first = parts->digits[0] == 4;
  SlurmDate date;
  if (parts->month > 0) {
    date.readings.fill(moment_of(year_first ? a : b, parts->month, year_first ? b : a, *parts));
  } else if (year_first) {
    date.readings.fill(moment_of(a, b, c, *parts));
  } else if (text[parts->digits[0]] == '.') {
    date.readings.fill(moment_of(c, b, a, *parts));
  } else {
    date.readings = {moment_of(c, a, b, *parts), moment_of(c, b, a, *parts)};
  }
  return date.readings[0] + date.readings[1] > 0 ? std::optional(date) : std::nullopt;
}

std::optional<double> slurm_seconds(std::string_view text) {
  double days = 0;
  double seconds = 0;
  int parts = 0;
  for (const char* at = text.begin();; ++at) {
    std::uint32_t number = 0;
    const auto [stop, error] = std::from_chars(at, text.end(), number);
    if (error != std::errc{}) return std::nullopt;
    at = stop;
    if (at != text.end() && *at == '-' && parts == 0) {
      days = number;
      continue;
    }
    seconds = 60 * seconds + number;
    ++parts;
    if (at == text.end() || (*at == '.' && is_digits({at + 1, text.end()}))) break;
    if (*at != ':') return std::nullopt;
  }
  if (parts > 3) return std::nullopt;
  // After days, the first number is the hours.
  return kSecondsPerDay * days + seconds * (days > 0 ? std::pow(60, 3 - parts) : 1);
}

std::optional<double> slurm_amount(std::string_view text) {
  if (text.empty()) return std::nullopt;
  // Most are whole numbers, which are read several times as fast.
  if (std::uint32_t whole = 0;
      text.size() < 10 && std::from_chars(text.begin(), text.end(), whole).ptr == text.end())
    return whole;
  double number = 0;
  const auto [stop, error] =
      std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  if (error != std::errc{} || !(number >= 0 && number < 1e18)) return std::nullopt;
  if (stop == text.end()) return number;
  const auto power = std::string_view("KMGTP").find(*stop);
  if (power == kNowhere || stop + 1 != text.end()) return std::nullopt;
  return std::min(std::ldexp(number, 10 * static_cast<int>(power + 1)), 1e18);
}

std::optional<double> slurm_resource(std::string_view list, std::string_view name) {
  for (auto at = list.find(name); at != kNowhere; at = list.find(name, at + 1)) {
    const std::size_t sign = at + name.size();
    if ((at > 0 && list[at - 1] != ',') || sign >= list.size() || list[sign] != '=') continue;
    return slurm_amount(list.substr(sign + 1, list.find(',', sign) - sign - 1));
  }
  return std::nullopt;
}

double slurm_gpus(std::string_view list) {
  // A sliced GPU has seven slices, and an A30 four. Sites choose the others, and these are usual.
  constexpr double kSlices = 7;
  constexpr double kShards = 8;
  constexpr double kPercent = 100;
  if (!contains(list, "gpu") && !contains(list, "gres/")) return 0;
  double whole = 0;
  double typed = 0;
  for (const std::string_view item : words_of(list, ",")) {
    if (!item.starts_with("gres/gpu:") && !item.starts_with("gpu:")) continue;
    const double count = slurm_amount(item.substr(item.find_last_of(":=") + 1)).value_or(0);
    // As in "a100_3g.20gb".
    const std::size_t at = item.find("g.");
    const bool sliced = at != kNowhere && is_digit(item[at - 1]);
    whole += count;
    const bool of_a30 = contains_any(item, {"1g.6gb", "2g.12gb", "4g.24gb"});
    typed += sliced ? count * (item[at - 1] - '0') / (of_a30 ? 4 : kSlices) : count;
  }
  const double untyped = std::max(slurm_resource(list, "gres/gpu").value_or(0) - whole, 0.0);
  if (typed + untyped > 0) return typed + untyped;
  const double part = slurm_resource(list, "gres/shard").value_or(0) / kShards +
                      slurm_resource(list, "gres/mps").value_or(0) / kPercent;
  return std::min(part, slurm_resource(list, "node").value_or(1));
}

}  // namespace hlogn
