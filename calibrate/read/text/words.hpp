// Words and numbers in a line of a log.
#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hlogn {

using Words = std::vector<std::string_view>;
using Names = std::initializer_list<std::string_view>;

inline constexpr std::string_view kBlanks = " \t\r\f";
inline constexpr std::string_view kDigits = "0123456789";
inline constexpr auto kNowhere = std::string_view::npos;

[[nodiscard]] constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
/// Of any script.
[[nodiscard]] constexpr bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c & 0x80) != 0;
}
[[nodiscard]] constexpr bool is_blank(char c) { return kBlanks.find(c) != kNowhere; }

[[nodiscard]] std::string_view trim(std::string_view text, std::string_view of = kBlanks);
/// The pieces between any of the `separators`, without the empty ones.
[[nodiscard]] Words words_of(std::string_view line, std::string_view separators = kBlanks);
[[nodiscard]] std::string lower_case(std::string_view text);
/// Its letters and digits alone, in lower case: "MPI_All-Reduce" gives "mpiallreduce".
[[nodiscard]] std::string squeezed(std::string_view text);
[[nodiscard]] std::string replaced(std::string_view text, std::string_view part,
                                   std::string_view by);

[[nodiscard]] inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != kNowhere;
}
[[nodiscard]] inline bool contains_any(std::string_view text, Names parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}
[[nodiscard]] inline bool is_one_of(std::string_view word, Names names) {
  return std::ranges::find(names, word) != names.end();
}
/// What follows `label`, without leading blanks, '=' or ':'. Empty if it is not there.
[[nodiscard]] std::string_view text_after(std::string_view line, std::string_view label);
/// The word that follows `label`, passing over any '=' or ':'. Empty if there is none.
[[nodiscard]] std::string_view word_after(std::string_view line, std::string_view label);

/// In a table of blanks a comma can only be a decimal one.
[[nodiscard]] std::optional<double> number_in(std::string_view word);
/// A number, or the "-nan" or "inf" that a program prints in its place.
[[nodiscard]] bool looks_like_number(std::string_view word);
/// Digits alone, few enough for a double to hold them exactly.
[[nodiscard]] bool is_digits(std::string_view word);
/// A count of ranks, threads or the like, up to `most`; 0 if the word is none.
[[nodiscard]] int count_in(std::string_view word, int most = 1 << 30);

/// Of a command that a job script echoed: the program's name without its folder, and then its
/// arguments. Empty unless a word of the line names a program for which `is_program` holds.
[[nodiscard]] Words echoed_command(std::string_view line, bool (*is_program)(std::string_view));
/// The value of the last of these options, given as "-W 8", "-W8" or "--window=8".
[[nodiscard]] std::optional<std::string_view> option_in(std::span<const std::string_view> command,
                                                        Names names);

/// Whether `name` is `pattern`, or fits its wildcards.
[[nodiscard]] bool matches(std::string_view pattern, std::string_view name);
/// The first few, in quotes.
[[nodiscard]] std::string some_of(const std::set<std::string>& names);

}  // namespace hlogn
