// A program's traffic, by call sites, which can be followed from one profile to the next.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <hlogn/calibrate/profile.hpp>

namespace hlogn {

/// The messages or the collectives of one site; where their sizes differ widely, its large or its
/// small ones. The cost of a message is nearly linear within each of those two.
struct CallSite {
  /// In one run. Counts are those of the busiest rank.
  struct Seen {
    double count = 0;
    /// Of those, the part that goes to other ranks.
    double remote = 0;
    double bytes = 0;
    /// A half where its mirror site, which sends the other way, runs on other ranks at the same
    /// time.
    double alone = 1;
    /// Messages that a rank sends before it waits.
    double at_once = 1;
    /// The typical distance between the two ranks.
    double distance = 1;
    int members = 0;
    bool strided = false;
    /// A rank's mean, in the calls and computing beside them.
    double seconds = 0;
    double overlapped = 0;
    bool in_loop = false;
  };
  std::string label;
  /// Empty for messages between two ranks.
  std::string collective;
  bool is_nccl = false;
  /// One for each run.
  std::vector<Seen> seen;
};

[[nodiscard]] std::vector<CallSite> call_sites_of(std::span<const ProfiledRun* const> runs);

}  // namespace hlogn
