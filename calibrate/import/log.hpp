#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <hlogn/measurements.hpp>

namespace hlogn {

/// A log as trimmed lines, without the rank prefixes of `srun -l` and `mpirun --tag-output`.
/// The text must outlive it.
struct Log {
  Log(std::string_view text, std::string file);

  std::string file;
  std::vector<std::string_view> lines;
  /// The last line has no line end, so may have been cut short.
  bool cut_short = false;

  [[nodiscard]] Origin origin() const { return {Provenance::Imported, file}; }
  /// Notes that the row on line `index` (from 0) was dropped.
  void drop(std::size_t index, std::string_view why, Measurements& table) const;
};

[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::vector<std::string_view> words_of(std::string_view line);
[[nodiscard]] inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Each importer adds the rows that it finds, and returns whether it saw its format at all.
bool import_osu(const Log& log, Measurements& table);
bool import_npb(const Log& log, Measurements& table);
bool import_own(const Log& log, Measurements& table);

}  // namespace hlogn
