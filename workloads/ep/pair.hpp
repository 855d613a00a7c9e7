// EP's arithmetic for one pair: the same code, free of branches and library calls, for a CPU's
// vector lane and for a GPU's thread.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "common/random.hpp"
#include "ep/problem.hpp"

namespace hlogn::workloads::ep {

/// The generator's state for the first number of a pair.
HLOGN_HOST_DEVICE inline std::uint64_t state_of_pair(std::int64_t pair) {
  return random_product(seed, random_leap(2 * pair + 1));
}

/// The number in (-1, 1) that a state stands for.
HLOGN_HOST_DEVICE inline double centred(std::uint64_t state) {
  return 2 * random_fraction(state) - 1;
}

/// Advances a centred number by a random_leap, exactly. The multiplier is odd, so the step is
/// v * leap less the nearest even number, and a fused multiply-add keeps all 92 bits of that
/// product until the subtraction.
HLOGN_HOST_DEVICE inline double advance(double v, double leap) {
  constexpr double rounder = 0x1.8p53;  // Neighbouring doubles are 2 apart here.
  return fma(v, leap, rounder - fma(v, leap, rounder));
}

template <class To, class From>
HLOGN_HOST_DEVICE To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

/// The ten counts, in six bits each of one word. Unpack it after at most `packed_limit` pairs.
using PackedCounts = std::uint64_t;
inline constexpr int packed_bits = 6;
inline constexpr int packed_limit = (1 << packed_bits) - 1;

HLOGN_HOST_DEVICE inline unsigned unpack(PackedCounts counts, int annulus) {
  return counts >> (packed_bits * annulus) & packed_limit;
}

/// t = x^2 + y^2, taken apart for its logarithm: t = 2^exponent (1 + s) / (1 - s), |s| < 0.172.
struct Reduced {
  double exponent;
  double s;
  double inverse_t;
};

HLOGN_HOST_DEVICE inline Reduced reduce(double t) {
  // t = m 2^e, with m between sqrt(1/2) and sqrt(2).
  constexpr std::uint64_t one = 0x3ff0000000000000;
  constexpr std::uint64_t root_half = 0x3fe6a09e00000000;
  constexpr std::uint64_t two_to_52 = 0x4330000000000000;
  const auto bits = same_bits<std::uint64_t>(t);
  const std::uint64_t biased = (bits + (one - root_half)) >> 52;
  const auto m = same_bits<double>(bits + one - (biased << 52));
  // One division serves both quotients.
  const double reciprocal = 1 / ((m + 1) * t);
  return {.exponent = same_bits<double>(biased | two_to_52) - (0x1p52 + 1023),
          .s = (m - 1) * t * reciprocal,
          .inverse_t = (m + 1) * reciprocal};
}

/// The polar method's factor, sqrt(|2 ln t| / t), to a few units in the last place.
HLOGN_HOST_DEVICE inline double polar_factor(const Reduced& t) {
  // ln((1 + s) / (1 - s)) = 2 (s + s^3/3 + s^5/5 + ...), and ten terms reach 2^-55. Alternate
  // terms form two chains, which run side by side.
  const double u = t.s * t.s;
  const double w = u * u;
  const double even = 4.0 + w * (4.0 / 5 + w * (4.0 / 9 + w * (4.0 / 13 + w * (4.0 / 17))));
  const double odd = 4.0 / 3 + w * (4.0 / 7 + w * (4.0 / 11 + w * (4.0 / 15 + w * (4.0 / 19))));
  constexpr double two_ln_2 = 1.3862943611198906;
  return sqrt(fabs(t.exponent * two_ln_2 + t.s * (even + u * odd)) * t.inverse_t);
}

/// Adds the Gaussian deviates of the centred pair (x, y), if it lies in the unit circle.
HLOGN_HOST_DEVICE inline void tally_pair(double x, double y, double t, double factor, double& sum_x,
                                         double& sum_y, PackedCounts& counts) {
  const bool accepted = t <= 1;
  const double scale = accepted ? factor : 0;
  const double gauss_x = fabs(x) * scale;
  const double gauss_y = fabs(y) * scale;
  const int annulus = static_cast<int>(gauss_x > gauss_y ? gauss_x : gauss_y);
  sum_x += gauss_x;
  sum_y += gauss_y;
  counts += PackedCounts{accepted} << static_cast<PackedCounts>(packed_bits * annulus);
}

}  // namespace hlogn::workloads::ep
