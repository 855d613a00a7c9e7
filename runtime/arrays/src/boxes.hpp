// Cutting boxes up.
#pragma once

#include <array>

#include <hlogn/arrays/distribution.hpp>

namespace hlogn::arrays::detail {

using Triple = std::array<Index, 3>;

/// Part of a box, in elements.
struct Region {
  Triple first{};
  Triple counts{};

  [[nodiscard]] Index size() const { return counts[0] * counts[1] * counts[2]; }
  [[nodiscard]] bool overlaps(const Region& other) const {
    const auto on = [&](int a) {
      return first[a] < other.first[a] + other.counts[a] && other.first[a] < first[a] + counts[a];
    };
    return on(2) && on(1) && on(0);
  }
  /// A part of this one, which is given from this one's corner.
  [[nodiscard]] Region part(const Region& inner) const {
    return {{first[0] + inner.first[0], first[1] + inner.first[1], first[2] + inner.first[2]},
            inner.counts};
  }
};

[[nodiscard]] inline Triple counts_of(const Patch& patch) {
  return {patch.ranges[0].size(), patch.ranges[1].size(), patch.ranges[2].size()};
}

[[nodiscard]] inline Box dense(std::byte* data, Memory memory, const Triple& counts, Type type) {
  return {.data = data,
          .planes = counts[0],
          .rows = counts[1],
          .columns = counts[2] * size_of(type),
          .memory = memory};
}

[[nodiscard]] inline Box cut(Box box, const Region& region, Type type) {
  box.data = &box(region.first[0], region.first[1], region.first[2] * size_of(type));
  box.planes = region.counts[0];
  box.rows = region.counts[1];
  box.columns = region.counts[2] * size_of(type);
  return box;
}

/// A box that is not empty, in pieces of at most so many elements: whole planes if they fit, else
/// whole rows.
class Chunks {
 public:
  Chunks(const Triple& counts, Index most) : counts_(counts) {
    for (int a = 2; a >= 0; --a) {
      step_[a] = std::clamp<Index>(most, 1, counts[a]);
      steps_[a] = divide_up(counts[a], step_[a]);
      most /= counts[a];
    }
  }

  [[nodiscard]] Index size() const { return steps_[0] * steps_[1] * steps_[2]; }
  /// The first is the largest.
  [[nodiscard]] Region operator[](Index number) const {
    Region region;
    for (int a = 2; a >= 0; number /= steps_[a--]) {
      region.first[a] = number % steps_[a] * step_[a];
      region.counts[a] = std::min(step_[a], counts_[a] - region.first[a]);
    }
    return region;
  }

 private:
  Triple counts_;
  Triple step_{};
  Triple steps_{};
};

/// Calls body(x, y, z) for each choice of one item from each list.
template <class List, class Body>
void for_each_combination(const std::array<List, 3>& lists, Body body) {
  for (const auto& x : lists[0]) {
    for (const auto& y : lists[1]) {
      for (const auto& z : lists[2]) body(x, y, z);
    }
  }
}

}  // namespace hlogn::arrays::detail
