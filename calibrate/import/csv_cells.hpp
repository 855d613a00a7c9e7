// The cells and the numbers of a CSV file, whatever the locale that saved it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <hlogn/error.hpp>

namespace hlogn {

struct CsvRow {
  /// Of its first line, from 0.
  std::size_t index = 0;
  /// Trimmed and without their quotes. There is at least one.
  std::vector<std::string> cells;
};

[[nodiscard]] std::vector<CsvRow> split_csv(std::string_view text, char delimiter);

/// Tells "1,024" the size from "1,024" the time, by how the file writes its other numbers.
class CsvNumbers {
 public:
  explicit CsvNumbers(char delimiter) : delimiter_(delimiter) {}

  /// Show it every numeric cell first. `whole` is for a column that has no fractions.
  void learn(std::string_view cell, bool whole);
  /// The cell with a decimal point and no thousands separators; empty unless it starts with a
  /// number. Throws InputError if it can be read in two ways.
  [[nodiscard]] std::optional<std::string> plain(std::string_view cell, bool whole,
                                                 const Place& place) const;

 private:
  char delimiter_;
  bool has_points_ = false;
  bool has_commas_ = false;
};

}  // namespace hlogn
