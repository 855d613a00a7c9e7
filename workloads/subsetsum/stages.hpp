// The loops of the two-list method (Horowitz and Sahni, 1974). Each half of the items gives a
// sorted list of all its sums, and a solution is an entry of each that add up to the target.
#pragma once

#include <hlogn/loops/body.hpp>

namespace hlogn::workloads::subsetsum {

using Sum = std::int64_t;

/// The first index from `low` up to `high` at which `list` is at least `value`.
HLOGN_HOST_DEVICE inline std::int64_t first_at_least(const Sum* list, std::int64_t low,
                                                     std::int64_t high, Sum value) {
  while (low < high) {
    const std::int64_t middle = (low + high) / 2;
    list[middle] < value ? low = middle + 1 : high = middle;
  }
  return low;
}

/// Generation: merges a list with itself raised by one more item.
struct Generate {
  static constexpr std::int64_t each = 8;
  std::int64_t size;
  Sum item;

  HLOGN_HOST_DEVICE void merge(std::int64_t from, std::int64_t to, const Sum* list,
                               Sum* merged) const {
    // How many of the entries before `from` lack the item. Those come first among equals, so the
    // others are never used up before them.
    std::int64_t plain = from > size ? from - size : 0;
    for (std::int64_t high = from < size ? from : size; plain < high;) {
      const std::int64_t middle = (plain + high) / 2;
      list[middle] <= list[from - middle - 1] + item ? plain = middle + 1 : high = middle;
    }
    for (std::int64_t at = from; at < to && at < 2 * size; ++at) {
      const Sum with = list[at - plain] + item;
      const Sum without = plain < size ? list[plain] : with + 1;
      merged[at] = without <= with ? without : with;
      plain += without <= with;
    }
  }

  /// A CPU looks for its place once, and a GPU's thread for each few entries.
  void cpu(loops::Range range, const Sum* list, Sum* merged) const {
    merge(range.begin * each, range.end * each, list, merged);
  }
  HLOGN_HOST_DEVICE void operator()(std::int64_t i, const Sum* list, Sum* merged) const {
    merge(i * each, (i + 1) * each, list, merged);
  }
};

/// The part of the second list that may complete one block of the first.
struct Window {
  std::int64_t begin;
  std::int64_t end;
};

struct Lists {
  static constexpr std::int64_t block = 64;
  std::int64_t first_size;
  std::int64_t second_size;
  Sum target;

  [[nodiscard]] HLOGN_HOST_DEVICE std::int64_t end_of(std::int64_t b) const {
    return (b + 1) * block < first_size ? (b + 1) * block : first_size;
  }
};

/// Pruning: of all pairs of blocks, only those along one staircase can hold a solution.
struct Prune {
  Lists lists;

  HLOGN_HOST_DEVICE void operator()(std::int64_t b, const Sum* first, const Sum* second,
                                    Window* windows) const {
    const Sum least = lists.target - first[lists.end_of(b) - 1];
    const Sum most = lists.target - first[b * Lists::block];
    const std::int64_t begin = first_at_least(second, 0, lists.second_size, least);
    windows[b] = {begin, first_at_least(second, begin, lists.second_size, most + 1)};
  }
};

/// Search: up the block and down its window. It finds the least entry of the first list that
/// solves.
struct Search {
  Lists lists;

  HLOGN_HOST_DEVICE void operator()(std::int64_t b, const Sum* first, const Sum* second,
                                    const Window* windows, Sum& found) const {
    const std::int64_t begin = windows[b].begin;
    std::int64_t end = windows[b].end;
    const bool wide = end - begin > 16 * Lists::block;
    for (std::int64_t i = b * Lists::block; i < lists.end_of(b) && begin < end; ++i) {
      const Sum needed = lists.target - first[i];
      if (wide) end = first_at_least(second, begin, end, needed + 1);
      while (begin < end && second[end - 1] > needed) --end;
      if (begin < end && second[end - 1] == needed && first[i] < found) found = first[i];
    }
  }
};

}  // namespace hlogn::workloads::subsetsum
