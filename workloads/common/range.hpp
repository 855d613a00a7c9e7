#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace hlogn::workloads {

[[nodiscard]] constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) {
  return (a + b - 1) / b;
}

/// The indices from `begin` up to, but not including, `end`.
struct Range {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return end == begin; }
  [[nodiscard]] bool contains(std::int64_t index) const { return begin <= index && index < end; }

  /// One of `parts` equal pieces; the first pieces take one more each if there is a remainder.
  [[nodiscard]] Range part(std::int64_t index, std::int64_t parts) const {
    const auto start = [&](std::int64_t i) {
      return begin + i * (size() / parts) + std::min(i, size() % parts);
    };
    return {start(index), start(index + 1)};
  }

  /// The piece between two fractions of the way along. Neighbouring pieces meet exactly.
  [[nodiscard]] Range between(double from, double to) const {
    return {begin + std::llround(from * size()), begin + std::llround(to * size())};
  }

  bool operator==(const Range&) const = default;
};

}  // namespace hlogn::workloads
