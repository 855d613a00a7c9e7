// The figures that a vendor's logs hold.
#pragma once

#include "contract/expectations.hpp"

namespace hlogn {

/// One log's figure for one test.
struct LoggedResult {
  std::string test;
  Dimension dimension = Dimension::Time;
  /// 0 if the run gave none.
  double value = 0;
  /// The row that gave it, with its group.
  Measurement row;
  /// Why the run does not count, which fails it; and why it cannot be judged, which does not.
  std::string fault;
  std::string obstacle;
  bool is_collective = false;
  /// Nothing says that its two ranks were on two nodes.
  bool assumes_two_nodes = false;
  /// It used only some of its nodes' GPUs, so no promise speaks of it.
  bool is_partial = false;
};

/// A file that was only `found` in a folder may be no log, and then gives nothing. Throws
/// InputError.
[[nodiscard]] std::vector<LoggedResult> results_in(const LogFile& log, bool found,
                                                   const Cluster& cluster,
                                                   const Expectations& expectations,
                                                   std::vector<std::string>& notes);

}  // namespace hlogn
