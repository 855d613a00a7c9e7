// Which ranks of a run do something else than the others.
#pragma once

#include <optional>
#include <set>

#include <hlogn/calibrate/profile.hpp>

namespace hlogn {

/// The classes of one run, by which those of the same program's other runs are found too.
class RankClasses {
 public:
  explicit RankClasses(const ProfiledRun& run);

  /// In the order of their first ranks.
  [[nodiscard]] std::size_t size() const { return first_is_apart_ ? 2 : sites_.size(); }
  /// For each of `by_rank`. Empty if the run lacks some class.
  [[nodiscard]] std::optional<std::vector<int>> of(const ProfiledRun& run) const;
  /// Whether they differ only in their computing, and so take like parts in all traffic.
  [[nodiscard]] bool share_sites() const { return first_is_apart_; }

 private:
  /// Those that each class calls.
  std::vector<std::set<std::string>> sites_;
  /// Rank 0 calls what the others do, but computes far less or more.
  bool first_is_apart_ = false;
};

}  // namespace hlogn
