#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <hlogn/error.hpp>
#include <hlogn/measurements.hpp>

namespace hlogn {

/// A log as trimmed lines, without the rank labels of `srun -l` and `mpirun --tag-output`, and
/// what the importers have to say about it. The text must outlive it. Line indices start at 0.
class Log {
 public:
  Log(std::string_view whole, std::string name);
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;

  std::string_view text;
  std::string file;
  std::vector<std::string_view> lines;

  [[nodiscard]] Place place(std::size_t index) const { return {file, static_cast<int>(index + 1)}; }
  /// Whether the file ends, with no line end, in this word of the line, before it has all its
  /// `decimals`.
  [[nodiscard]] bool ends_within(std::size_t index, std::string_view word, int decimals) const;

  /// Adds the row read from this line, or drops it if its time or size cannot be right.
  void add(std::size_t index, Measurement row, Measurements& table);
  void drop(std::size_t index, std::string_view why);
  /// Drops a row for the `word` that stands in place of its figure.
  void drop_value(std::size_t index, std::string_view word);
  void warn(std::size_t index, std::string_view what);
  /// The warnings, then what was dropped. Each reason appears once, and the list is kept short.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  struct Remark {
    std::size_t first_index = 0;
    std::size_t count = 0;
  };
  using Remarks = std::map<std::string, Remark, std::less<>>;
  void list(const Remarks& remarks, std::string_view label, std::vector<std::string>& notes) const;

  /// Text from which labels or styling had to be cut.
  std::deque<std::string> mended_;
  Remarks warnings_;
  Remarks drops_;
};

inline constexpr std::string_view kCutShort = "the file ends in the middle of this row";
inline constexpr std::string_view kEmptyCollective = "a collective of no bytes sends nothing";
inline constexpr std::string_view kOneRank =
    "a run on one rank sends nothing; if more were meant, they were started as separate jobs";

using Words = std::vector<std::string_view>;

[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] Words words_of(std::string_view line);
[[nodiscard]] std::string lower_case(std::string_view text);
[[nodiscard]] inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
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

/// Whether a benchmark begins its output with this line, which so ends any table before it.
[[nodiscard]] bool is_banner(std::string_view line);

}  // namespace hlogn
