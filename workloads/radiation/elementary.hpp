// Functions made only of operations that IEEE 754 defines exactly. Unlike a library's, they
// vectorise, and they give the same bits on a CPU and a GPU.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "common/host_device.hpp"

namespace hlogn::workloads::radiation {

using std::fma;
using std::sqrt;

/// std::bit_cast, which device code cannot call.
template <class To, class From>
HLOGN_HOST_DEVICE To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <class Real>
HLOGN_HOST_DEVICE Real at_least(Real x, Real low) {
  return x > low ? x : low;
}

template <class Real>
HLOGN_HOST_DEVICE Real at_most(Real x, Real high) {
  return x < high ? x : high;
}

/// The sum of x^(n - First) / n! for n from First to Last, by Horner's rule.
template <int First, int Last, std::int64_t Factorial = 1, class Real>
HLOGN_HOST_DEVICE Real exp_series(Real x) {
  constexpr auto coefficient = static_cast<Real>(1.0 / Factorial);
  if constexpr (First == Last) {
    return coefficient;
  } else {
    return fma(exp_series<First + 1, Last, Factorial*(First + 1)>(x), x, coefficient);
  }
}

/// exp(-x) for x >= 0, within a few units of the last place of 1. It stops falling at exp(-40),
/// 4e-18, so that no product with it is subnormal.
template <class Real>
HLOGN_HOST_DEVICE Real decay(Real x) {
  constexpr bool wide = sizeof(Real) == 8;
  // Adding this rounds to a whole number n, and leaves n plus the exponent's bias in the low bits.
  constexpr Real shift = wide ? 0x1.8p52 + 1023 : 0x1.8p23 + 127;
  x = at_most(x, Real(40));
  const Real shifted = fma(x, Real(-1.4426950408889634), shift);
  const Real rest = fma(shifted - shift, Real(-0.6931471805599453), -x);
  if constexpr (wide) {
    const std::uint64_t power = same_bits<std::uint64_t>(shifted) << 52;
    return exp_series<0, 12>(rest) * same_bits<double>(power);
  } else {
    const std::uint32_t power = same_bits<std::uint32_t>(shifted) << 23;
    return exp_series<0, 7>(rest) * same_bits<float>(power);
  }
}

/// The natural logarithm of a positive, normal x.
HLOGN_HOST_DEVICE inline double logarithm(double x) {
  // x = m 2^e with m between sqrt(1/2) and sqrt(2), and ln m = 2 atanh(s).
  const auto bits = same_bits<std::int64_t>(x);
  const std::int64_t e = (bits - same_bits<std::int64_t>(0.7071067811865476)) >> 52;
  const auto m = same_bits<double>(bits - (e << 52));
  const double s = (m - 1) / (m + 1);
  double series = 0;
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
  for (int odd = 19; odd > 0; odd -= 2) series = fma(series, s * s, 2.0 / odd);
  return fma(series, s, static_cast<int>(e) * 0.6931471805599453);
}

}  // namespace hlogn::workloads::radiation
