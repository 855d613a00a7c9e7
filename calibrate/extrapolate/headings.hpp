#pragma once

#include <optional>
#include <string_view>

namespace hlogn {

/// What a column of a table of runs holds.
enum class Role {
  Nodes,
  Gpus,
  Ranks,
  RanksPerNode,
  Seconds,
  Compute,
  Communication,
  Startup,
  Size,
  Steps,
  State,
  ExitCode,
  JobId,
  Name
};

struct Heading {
  Role role = Role::Nodes;
  /// Of two columns with one role, that with the lower precedence is read.
  int precedence = 0;
  /// The seconds of a bare number; and of the last part of "12:30", if the heading tells.
  double unit = 1;
  std::optional<double> clock_unit;
  /// "run 2" and "time_3" are repeats side by side.
  bool numbered = false;
};

/// From "Wall time (min)", "# of nodes", "NNodes" and the like; empty for any other column.
[[nodiscard]] std::optional<Heading> read_run_heading(std::string_view text);

}  // namespace hlogn
