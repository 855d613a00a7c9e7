// The lines of one start of a program, and the figures that stand beside labels in them.
#pragma once

#include "read/text/log.hpp"

namespace hlogn {

/// The numbers among the words of `text`, which are parted by blanks and punctuation. Those that
/// no time or count could be, as negative ones, are given as 0.
[[nodiscard]] std::vector<double> figures_in(std::string_view text);
/// The number that directly follows `label`, or 0.
[[nodiscard]] double figure_after(std::string_view line, std::string_view label);
/// The number that directly precedes `label`, or 0.
[[nodiscard]] double figure_before(std::string_view line, std::string_view label);
/// Of the first `count` numbers; 0 if there are fewer.
[[nodiscard]] double product_in(std::string_view text, std::size_t count);

/// Whether any line starts with one of these.
[[nodiscard]] bool has_line_starting(const Log& log, Names starts);

/// Indices are those of the log's lines.
struct Section {
  Log* log;
  std::size_t first;
  std::size_t end;

  [[nodiscard]] std::string_view operator[](std::size_t index) const {
    return index >= first && index < end ? log->lines[index] : "";
  }
  [[nodiscard]] std::span<const std::string_view> lines() const {
    return std::span(log->lines).subspan(first, end - first);
  }
  /// Empty for kNowhere.
  [[nodiscard]] Section from(std::size_t index) const {
    return {log, std::clamp(index, first, end), end};
  }
  [[nodiscard]] Section until(std::size_t index) const {
    return {log, first, std::clamp(index, first, end)};
  }

  /// The first or the last line that holds any of `parts`; kNowhere if none does.
  [[nodiscard]] std::size_t find(Names parts) const;
  [[nodiscard]] std::size_t find_last(Names parts) const;
  [[nodiscard]] bool has(Names parts) const { return find(parts) != kNowhere; }

  /// Of the first line that holds `label`.
  [[nodiscard]] std::string_view text(std::string_view label) const {
    return text_after((*this)[find({label})], label);
  }
  /// The first number other than 0 that follows one of `labels`, which are tried in turn; or 0.
  [[nodiscard]] double figure(Names labels) const;
  [[nodiscard]] double figure_before(Names labels) const;
  /// The same, for a label that starts its line.
  [[nodiscard]] double setting(Names labels) const;
};

/// One section for each start of the program. `starts` are texts of which it prints each once, near
/// its start; the first that the log has is used. What precedes belongs to the first section.
[[nodiscard]] std::vector<Section> sections_of(Log& log, const Words& starts);

}  // namespace hlogn
