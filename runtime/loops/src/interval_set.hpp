#pragma once

#include <map>
#include <vector>

#include <hlogn/index_range.hpp>

namespace hlogn::loops {

/// A set of indices, kept as ranges that do not touch.
class IntervalSet {
 public:
  [[nodiscard]] bool empty() const { return ends_.empty(); }

  /// The parts of `range` that are in the set, in order.
  [[nodiscard]] std::vector<IndexRange> within(IndexRange range) const {
    std::vector<IndexRange> parts;
    auto at = ends_.upper_bound(range.begin);
    if (at != ends_.begin()) --at;
    for (; at != ends_.end() && at->first < range.end; ++at) {
      const IndexRange part = range.within({at->first, at->second});
      if (!part.empty()) parts.push_back(part);
    }
    return parts;
  }

  /// Removes those parts, and returns them.
  std::vector<IndexRange> take(IndexRange range) {
    std::vector<IndexRange> parts = within(range);
    for (const IndexRange part : parts) {
      const auto holder = std::prev(ends_.upper_bound(part.begin));
      if (part.end < holder->second) ends_.emplace(part.end, holder->second);
      holder->second = part.begin;
      if (holder->first == part.begin) ends_.erase(holder);
    }
    return parts;
  }

  void add(IndexRange range) {
    if (range.empty()) return;
    auto at = ends_.upper_bound(range.begin);
    if (at != ends_.begin() && std::prev(at)->second >= range.begin) --at;
    for (; at != ends_.end() && at->first <= range.end; at = ends_.erase(at)) {
      range = {std::min(range.begin, at->first), std::max(range.end, at->second)};
    }
    ends_.emplace(range.begin, range.end);
  }

 private:
  /// By their beginnings.
  std::map<std::int64_t, std::int64_t> ends_;
};

}  // namespace hlogn::loops
