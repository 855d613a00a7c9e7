#include "import/csv_cells.hpp"

#include <algorithm>

#include "import/log.hpp"

namespace hlogn {
namespace {

constexpr auto kNone = std::string_view::npos;

/// A cell's number, and what follows it: an exponent, a unit or both.
struct Number {
  std::string sign;
  std::string digits;
  std::string rest;

  /// Its decimal mark if that is beyond doubt, else '?' for "1,024" or "1.024", and 0 for "1024".
  [[nodiscard]] char mark() const {
    const auto last = digits.find_last_of(".,");
    if (last == kNone) return 0;
    const auto first = digits.find_first_of(".,");
    if (first != last) return digits[first] != digits[last] ? digits[last] : other(digits[last]);
    const bool groups = last >= 1 && last <= 3 && digits[0] != '0' && digits.size() == last + 4 &&
                        !rest.starts_with('e') && !rest.starts_with('E');
    return groups ? '?' : digits[last];
  }

  [[nodiscard]] char separator() const { return digits[digits.find_last_of(".,")]; }
  static char other(char mark) { return mark == '.' ? ',' : '.'; }
};

Number number_of(std::string_view cell) {
  std::string text;
  while (!cell.empty()) {
    // Blanks and apostrophes group digits in some locales.
    const Words gaps{" ", "'", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89", "\xE2\x80\x99"};
    const auto gap = std::ranges::find_if(gaps, [&](auto g) { return cell.starts_with(g); });
    if (gap == gaps.end()) text += cell[0];
    cell.remove_prefix(gap == gaps.end() ? 1 : gap->size());
  }
  const std::size_t start = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  const std::size_t end = std::min(text.find_first_not_of("0123456789.,", start), text.size());
  return {text.substr(0, start), text.substr(start, end - start), text.substr(end)};
}

/// Whether every `separator` has three digits after it.
bool is_grouped(std::string_view digits, char separator) {
  for (auto at = digits.find(separator); at != kNone; at = digits.find(separator, at + 1)) {
    if (std::min(digits.find_first_of(".,", at + 1), digits.size()) != at + 4) return false;
  }
  return true;
}

}  // namespace

std::vector<CsvRow> split_csv(std::string_view text, char delimiter) {
  std::vector<CsvRow> rows;
  CsvRow row;
  std::string cell;
  std::size_t line = 0;
  bool quoted = false;
  bool blank = true;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    const char c = i < text.size() ? text[i] : '\n';
    line += c == '\n' ? 1 : 0;
    if (c == '"' && quoted && text.substr(i, 2) == "\"\"") {
      cell += text[i++];
    } else if (c == '"' && (quoted || blank)) {
      quoted = !quoted;
      blank = false;
    } else if ((quoted && i < text.size()) || (c != delimiter && c != '\n')) {
      cell += c;
      blank = blank && c == ' ';
    } else {
      row.cells.emplace_back(trim(cell));
      cell.clear();
      blank = true;
      if (c != '\n') continue;
      if (row.cells.size() > 1 || !row.cells[0].empty()) rows.push_back(std::move(row));
      row = {line};
    }
  }
  return rows;
}

void CsvNumbers::learn(std::string_view cell, bool whole) {
  const Number number = number_of(cell);
  char mark = number.mark();
  if (mark == '?' && whole && number.rest.empty()) mark = Number::other(number.separator());
  has_points_ = has_points_ || mark == '.';
  has_commas_ = has_commas_ || mark == ',';
}

std::optional<std::string> CsvNumbers::plain(std::string_view cell, bool whole,
                                             const Place& place) const {
  Number number = number_of(cell);
  if (number.digits.empty()) return std::nullopt;
  char mark = number.mark();
  if (mark == '?' && has_points_ != has_commas_) {
    mark = has_points_ ? '.' : ',';
  } else if (mark == '?' && whole && number.rest.empty()) {
    mark = Number::other(number.separator());
  } else if (mark == '?' && number.separator() == '.' && delimiter_ != ';') {
    mark = '.';
  } else if (mark == '?') {
    throw InputError(place, in_quotes(cell) + " may have a decimal mark or a thousands separator",
                     "write it with four decimals, or with no separator");
  }
  if (mark != 0) {
    if (!is_grouped(number.digits, Number::other(mark))) return std::nullopt;
    std::erase(number.digits, Number::other(mark));
    std::ranges::replace(number.digits, ',', '.');
  }
  return number.sign + number.digits + number.rest;
}

}  // namespace hlogn
