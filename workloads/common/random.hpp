// The NAS generator, x <- 5^13 x mod 2^46. Unsigned products wrap at 2^64, a multiple of the
// modulus, so they lose nothing that matters.
#pragma once

#include <cstdint>

#include "common/host_device.hpp"

namespace hlogn::workloads {

inline constexpr int random_bits = 46;
inline constexpr std::uint64_t random_multiplier = 1220703125;

HLOGN_HOST_DEVICE constexpr std::uint64_t random_product(std::uint64_t a, std::uint64_t b) {
  return a * b & ((std::uint64_t{1} << random_bits) - 1);
}

/// The multiplier that advances a state by `steps` at once.
HLOGN_HOST_DEVICE constexpr std::uint64_t random_leap(std::uint64_t steps) {
  std::uint64_t leap = 1;
  for (std::uint64_t square = random_multiplier; steps > 0; steps /= 2) {
    if (steps % 2 == 1) leap = random_product(leap, square);
    square = random_product(square, square);
  }
  return leap;
}

/// The number in (0, 1) that a state stands for.
HLOGN_HOST_DEVICE constexpr double random_fraction(std::uint64_t state) {
  return 0x1p-46 * static_cast<double>(static_cast<std::int64_t>(state));
}

}  // namespace hlogn::workloads
