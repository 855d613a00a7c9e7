#include "read/applications/section.hpp"

#include <functional>
#include <numeric>

#include <hlogn/units.hpp>

namespace hlogn {
namespace {

constexpr std::string_view kPunctuation = " \t\r\f,;:=()|%";

std::optional<double> plausible_figure(std::string_view word) {
  constexpr double kLargest = 1e18;
  const std::optional<double> number = parse_number(word);
  if (!number) return std::nullopt;
  return *number > 0 && *number <= kLargest ? *number : 0;
}

double first_figure(const Section& section, Names labels,
                    double (*read)(std::string_view, std::string_view)) {
  for (const std::string_view label : labels) {
    for (const std::string_view line : section.lines()) {
      if (const double figure = read(line, label); figure > 0) return figure;
    }
  }
  return 0;
}

}  // namespace

std::vector<double> figures_in(std::string_view text) {
  std::vector<double> figures;
  for (const std::string_view word : words_of(text, kPunctuation)) {
    if (const auto figure = plausible_figure(word)) figures.push_back(*figure);
  }
  return figures;
}

double figure_after(std::string_view line, std::string_view label) {
  const std::string_view rest = text_after(line, label);
  if (rest.empty()) return 0;
  return plausible_figure(rest.substr(0, rest.find_first_of(kPunctuation))).value_or(0);
}

double figure_before(std::string_view line, std::string_view label) {
  const auto at = line.find(label);
  if (at == kNowhere) return 0;
  const std::string_view before = trim(line.substr(0, at));
  return plausible_figure(before.substr(before.find_last_of(kPunctuation) + 1)).value_or(0);
}

double product_in(std::string_view text, std::size_t count) {
  const std::vector<double> figures = figures_in(text);
  if (figures.size() < count) return 0;
  return std::accumulate(figures.begin(), figures.begin() + count, 1.0, std::multiplies{});
}

bool has_line_starting(const Log& log, Names starts) {
  return std::ranges::any_of(log.lines, [&](std::string_view line) {
    return std::ranges::any_of(starts, [&](auto start) { return line.starts_with(start); });
  });
}

std::size_t Section::find(Names parts) const {
  for (std::size_t i = first; i < end; ++i) {
    if (contains_any(log->lines[i], parts)) return i;
  }
  return kNowhere;
}

std::size_t Section::find_last(Names parts) const {
  for (std::size_t i = end; i-- > first;) {
    if (contains_any(log->lines[i], parts)) return i;
  }
  return kNowhere;
}

double Section::figure(Names labels) const { return first_figure(*this, labels, figure_after); }

double Section::figure_before(Names labels) const {
  return first_figure(*this, labels, hlogn::figure_before);
}

double Section::setting(Names labels) const {
  return first_figure(*this, labels, [](std::string_view line, std::string_view label) {
    return line.starts_with(label) ? figure_after(line, label) : 0;
  });
}

std::vector<Section> sections_of(Log& log, const Words& starts) {
  std::vector<Section> sections{{&log, 0, log.lines.size()}};
  const auto start =
      std::ranges::find_if(starts, [&](std::string_view text) { return log.mentions({text}); });
  if (start == starts.end()) return sections;
  // Where it starts a line, any other line only quotes it.
  const bool starts_lines = has_line_starting(log, {*start});
  bool started = false;
  for (std::size_t i = 0; i < log.lines.size(); ++i) {
    if (!(starts_lines ? log.lines[i].starts_with(*start) : contains(log.lines[i], *start)))
      continue;
    if (started) {
      sections.back().end = i;
      sections.push_back({&log, i, log.lines.size()});
    }
    started = true;
  }
  return sections;
}

}  // namespace hlogn
