#include "read/table/heading.hpp"

#include <cmath>

#include <hlogn/units.hpp>

namespace hlogn {
namespace {

constexpr std::size_t kLongestHeading = 80;

bool names_a_time(std::string_view word) {
  return word.ends_with("time") || word.ends_with("times") ||
         is_one_of(word, {"t", "wall", "wallclock", "elapsed", "duration", "latency", "total"});
}

std::string with_slashes(std::string_view text) {
  std::string out(text);
  for (const auto* word : {" per ", "_per_", "-per-", " Per ", " PER ", " a ", " / ", " /", "/ "}) {
    if (contains(out, word)) out = replaced(out, word, "/");
  }
  return out;
}

/// Takes "1000", "x10^3", "1e-3" or "thousands of" off the front. Only a power of ten counts.
double take_multiplier(std::string& text) {
  for (const auto& [word, value] : {std::pair{"thousand", 1e3}, std::pair{"million", 1e6}}) {
    if (!lower_case(text).starts_with(word)) continue;
    const Words words = words_of(text);
    const std::size_t next = words.size() > 1 && words[1] == "of" ? 2 : 1;
    text = next < words.size() ? std::string(words[next].begin(), words.back().end()) : "";
    return value;
  }
  std::string plain(trim(replaced(text, "×", "x")));
  plain.erase(0, plain.find_first_not_of("x* "));
  if (!plain.starts_with('1') && !plain.starts_with('0')) return 1;
  for (const auto& [from, to] : {std::pair{"10^", "1e"},
                                 {"10**", "1e"},
                                 {"10⁻", "1e-"},
                                 {"10³", "1e3"},
                                 {"10²", "1e2"},
                                 {"10⁶", "1e6"},
                                 {"³", "3"},
                                 {"⁶", "6"},
                                 {",000", "000"},
                                 {" 000", "000"}}) {
    plain = replaced(plain, from, to);
  }
  const std::size_t end = std::min(plain.find_first_not_of("0123456789.eE+-"), plain.size());
  const double value = parse_number(plain.substr(0, end)).value_or(0);
  // "1.000" may be a thousand.
  if (!(value > 0) || value == 1 ||
      std::abs(std::log10(value) - std::round(std::log10(value))) > 1e-9) {
    return 1;
  }
  text = trim(plain.substr(end));
  return value;
}

Unit clock_unit(std::string_view text) {
  Unit unit{Unit::Kind::Time, std::string(text)};
  for (std::string_view part : words_of(text.substr(0, text.find(" or ")), ":-[]")) {
    const std::string name = lower_case(trim(part.substr(0, part.find('.'))));
    const bool doubled = name.size() == 2 && name[0] == name[1];
    const auto seconds = seconds_in(doubled ? name.substr(1) : name);
    if (!seconds || *seconds < 1 || (!unit.clock.empty() && *seconds >= unit.clock.back()))
      return {};
    unit.clock.push_back(*seconds);
  }
  return unit.clock.size() > 1 ? unit : Unit{};
}

/// "ms/step" and "hours/ns" are times; "steps/s" and "ns/day" are rates.
Unit ratio_unit(std::string_view text) {
  const Words parts = words_of(text, "/");
  if (parts.size() < 2 || parts.size() > 3) return {};
  const std::string top = lower_case(parts[0]);
  const std::string per = parts.size() > 2 ? squeezed(parts[2]) : "";
  const bool simulated = top.starts_with("sim") || top.starts_with("model");
  if (!simulated && top.find_first_of(" _") != kNowhere) return {};
  const auto above = seconds_in(top);
  const auto below = seconds_in(parts[1]);
  // Nobody waits for nanoseconds a day, and nobody simulates seconds a step.
  const bool of_progress =
      above && below && *below >= 1 && (*above < 1e-3 || *above >= kSecondsPerDay);
  if (above && !of_progress) {
    if (parts.size() > 2) return {};
    return {Unit::Kind::Time, std::string(parts[0]), 1, *above, {}, squeezed(parts[1])};
  }
  if (!below || names_a_time(top) || !is_letter(top[0])) return {};
  return {Unit::Kind::Rate, std::string(parts[0].begin(), parts[1].end()), 1, *below, {}, per};
}

Unit named_unit(std::string_view text) {
  const std::string name = lower_case(text.substr(0, text.find('/')));
  const std::string per = squeezed(text.substr(name.size()));
  if (name == "sypd") return {Unit::Kind::Rate, "years/day", 1, kSecondsPerDay};
  if (name.ends_with("flops") || name.ends_with("lups") || is_one_of(name, {"fps", "mflop"})) {
    if (name.find_first_of(" _") != kNowhere || per == "s") return {};
    return {Unit::Kind::Rate, std::string(text.substr(0, name.size())), 1, 1, {}, per};
  }
  if (contains(text, "/")) return {};
  if (text == "%") return {Unit::Kind::Percent};
  if (const auto seconds = text == "M" ? std::nullopt : seconds_in(text)) {
    return {Unit::Kind::Time, std::string(text), 1, *seconds};
  }
  if (!is_letter(text[0]) || !has_unit("1 " + std::string(text))) return {};
  return {name.ends_with("ps") ? Unit::Kind::Rate : Unit::Kind::Size, std::string(text)};
}

void add_words(std::string_view text, std::vector<std::string>& words) {
  int previous = 0;
  for (const char c : lower_case(text)) {
    const int kind = is_digit(c) ? 1 : is_letter(c) ? 2 : 0;
    if (c == '/') words.emplace_back("per");
    if (c == '%') words.emplace_back("percent");
    if (kind != 0 && kind != previous) words.emplace_back();
    if (kind != 0) words.back() += c;
    previous = kind;
  }
}

/// The longest end of the text that is a unit; the text keeps the rest.
Unit take_unit(std::string_view& text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (at > 0 && !contains(" _,/.-", text.substr(at - 1, 1))) continue;
    const std::string_view tail = text.substr(at);
    if (tail.size() == 1 && (at == 0 || !is_one_of(tail, {"s", "h", "B", "%"}))) continue;
    Unit unit = parse_unit(tail);
    if (unit.kind == Unit::Kind::None || unit.kind == Unit::Kind::Number) continue;
    text = trim(text.substr(0, at), " _,/.-");
    return unit;
  }
  return {};
}

Heading heading_of(std::string_view typed, bool min_is_least) {
  if (typed.size() > kLongestHeading) return {};
  std::string text = with_slashes(replaced(typed, "\n", " "));
  Heading heading;
  std::string remarks;
  double multiplier = 1;
  for (auto open = text.find_first_of("(["); open != kNowhere; open = text.find_first_of("([")) {
    const auto close = std::min(text.find(text[open] == '(' ? ')' : ']', open), text.size());
    const std::string inside = replaced(text.substr(open + 1, close - open - 1), ",000", "000");
    for (const std::string_view part : words_of(inside, ",;")) {
      const Unit unit = min_is_least && squeezed(part) == "min" ? Unit{} : parse_unit(part);
      if (unit.kind == Unit::Kind::Number) {
        multiplier *= unit.multiplier;
      } else if (unit.kind != Unit::Kind::None && heading.unit.kind == Unit::Kind::None) {
        heading.unit = unit;
      } else {
        remarks.append(" ").append(part);
      }
    }
    text.replace(open, close + 1 - open, " ");
  }
  std::string_view name = trim(text, " \t#:.");
  if (heading.unit.kind == Unit::Kind::None &&
      !(min_is_least && lower_case(name).ends_with("min"))) {
    heading.unit = take_unit(name);
  }
  if (multiplier != 1 && heading.unit.kind == Unit::Kind::None) {
    heading.unit.kind = Unit::Kind::Number;
  }
  heading.unit.multiplier *= multiplier;
  add_words(std::string(name) + remarks, heading.words);
  return heading;
}

}  // namespace

std::optional<double> seconds_in(std::string_view unit) {
  static const std::vector<std::pair<Words, double>> kUnits{
      {{"fs"}, 1e-15},
      {{"ps"}, 1e-12},
      {{"ns", "nsec", "nanosecond"}, 1e-9},
      {{"us", "usec", "µ", "μ", "µsec", "μsec", "microsec", "microsecond"}, 1e-6},
      {{"ms", "msec", "millisec", "millisecond"}, 1e-3},
      {{"s", "sec", "second"}, 1},
      {{"m", "min", "minute"}, 60},
      {{"ks", "ksec", "kilosecond"}, 1e3},
      {{"h", "hr", "hour"}, kSecondsPerHour},
      {{"d", "day"}, kSecondsPerDay}};
  std::string word = lower_case(trim(unit, " ."));
  if (word.size() > 2 && word.ends_with('s')) word.pop_back();
  for (const auto& [names, seconds] : kUnits) {
    if (std::ranges::count(names, word) > 0) return seconds;
  }
  return std::nullopt;
}

Unit parse_unit(std::string_view typed) {
  if (typed.size() > kLongestHeading) return {};
  std::string text = with_slashes(trim(typed));
  if (lower_case(text).starts_with("in ")) text.erase(0, 3);
  const double multiplier = take_multiplier(text);
  if (text.empty()) return multiplier == 1 ? Unit{} : Unit{Unit::Kind::Number, "", multiplier};
  Unit unit = contains(text, ":") ? clock_unit(text) : named_unit(text);
  if (unit.kind == Unit::Kind::None) unit = ratio_unit(text);
  if (unit.kind != Unit::Kind::None) unit.multiplier = multiplier;
  return unit;
}

std::string Heading::name() const {
  std::string joined;
  for (const std::string& word : words) {
    if (!is_one_of(word, {"number", "num", "no", "nr", "n", "of", "count", "total", "in", "used",
                          "mean", "avg", "average", "median", "measured"})) {
      joined += word;
    }
  }
  return joined;
}

Heading parse_heading(std::string_view text) { return heading_of(text, false); }

std::vector<Heading> parse_headings(std::span<const std::string> cells) {
  std::set<std::string> all;
  for (const std::string& cell : cells) all.insert(squeezed(cell));
  std::vector<Heading> headings;
  for (const std::string& cell : cells) {
    std::string twin = squeezed(cell);
    const auto at = twin.rfind("min");
    headings.push_back(
        heading_of(cell, at != kNowhere && all.contains(twin.replace(at, 3, "max"))));
  }
  return headings;
}

Unit time_unit_in_prose(std::string_view line) {
  constexpr std::size_t kLongestLine = 200;
  const std::string text = lower_case(line.substr(0, kLongestLine));
  if (!contains_any(text, {"tim", "unit", "latenc", "duration", "elapsed", "wall", "all "}))
    return {};
  const Words words = words_of(text, " \t,;|\"=");
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool announced = words[i].starts_with('(') || words[i].starts_with('[') ||
                           (i > 0 && is_one_of(words[i - 1], {"in", "(in", "are", "unit", "units",
                                                              "unit:", "units:"}));
    if (!announced) continue;
    // A multiplier takes up to two words more.
    for (std::size_t end = std::min(i + 3, words.size()); end > i; --end) {
      Unit unit = parse_unit(trim({words[i].begin(), words[end - 1].end()}, "()[].:*"));
      if (unit.kind == Unit::Kind::Time) return unit;
    }
  }
  return {};
}

}  // namespace hlogn
