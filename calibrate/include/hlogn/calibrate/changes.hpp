#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace hlogn {

struct Change {
  /// "network: time at 64 KiB", "n3: link_bandwidth".
  std::string name;
  /// "s", "B/s", "flop/s", or "" for a count.
  std::string unit;
  double before = 0;
  double after = 0;
  /// The relative change that noise alone could have made.
  double noise = 0;

  [[nodiscard]] bool worse() const { return (after > before) == (unit == "s"); }
};

struct Changes {
  /// How many figures the two files share.
  int compared = 0;
  /// The largest first.
  std::vector<Change> changes;
  std::vector<std::string> only_before;
  std::vector<std::string> only_after;
};

/// What differs by more than the noise, and by more than the fraction `tolerance`, between two
/// Machines, two acceptance tests or two logs. Throws InputError if they share no figure.
[[nodiscard]] Changes find_changes(const std::filesystem::path& before,
                                   const std::filesystem::path& after, double tolerance);

}  // namespace hlogn
