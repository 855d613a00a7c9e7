#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <hlogn/error.hpp>

namespace hlogn {

/// One run of the user's program.
struct TimedRun {
  std::int64_t nodes = 1;
  double seconds = 0;
  /// The whole problem, in any unit. These three are 0 if not known.
  double size = 0;
  double steps = 0;
  double ranks = 0;
  /// Parts of `seconds`, which do not overlap.
  std::optional<double> communication;
  std::optional<double> startup;
  int line = 0;
};

struct RunTable {
  std::string file;
  std::vector<TimedRun> runs;
  /// What was left out, and why.
  std::vector<std::string> notes;
};

/// Picks one program from a file that holds several. Both may have the shell's wildcards.
struct RunSelection {
  /// A job's or an application's name, or one of Extra-P's regions.
  std::string name;
  /// One of Extra-P's metrics.
  std::string metric;
};

/// Reads a table as a spreadsheet or `sacct` writes it, or Extra-P's text, JSON or JSON Lines.
/// Failed runs are left out with a note. Throws InputError.
[[nodiscard]] RunTable read_runs(const std::filesystem::path& file,
                                 const RunSelection& selection = {});
[[nodiscard]] RunTable parse_runs(std::string_view text, const std::string& file,
                                  const RunSelection& selection = {});

/// "90", "1.5 h", "1h30m", "1:30:00" or Slurm's "2-00:00:00", in seconds; empty for anything else.
[[nodiscard]] std::optional<double> parse_duration(std::string_view text);

}  // namespace hlogn
