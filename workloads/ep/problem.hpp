#pragma once

#include <array>
#include <cstdint>

#include "common/host_device.hpp"

namespace hlogn::workloads::ep {

/// A class of EP, with the official answers of NPB 3.4.2.
struct Problem {
  int log2_pairs;
  double sum_x;  ///< Of absolute values.
  double sum_y;
  double accepted;
};

/// In the order of class_names.
using Problems = std::array<Problem, 6>;
inline constexpr Problems official_problems = {{
    {24, 1.051299420395306e7, 1.051517131857535e7, 13176389},
    {25, 2.102505525182392e7, 2.103162209578822e7, 26354769},
    {28, 1.682235632304711e8, 1.682195123368299e8, 210832767},
    {30, 6.728927543423024e8, 6.728951822504275e8, 843345606},
    {32, 2.691444083862931e9, 2.691519118724585e9, 3373275903},
    {36, 4.306350280812112e10, 4.306347571859157e10, 53972171957},
}};

inline constexpr double tolerance = 1e-8;
inline constexpr std::uint64_t seed = 271828183;
inline constexpr int annuli = 10;

/// The answer for some of the pairs.
struct Tally {
  double sum_x = 0;
  double sum_y = 0;
  /// Accepted pairs by the whole part of max(|X|, |Y|). Doubles count exactly up to 2^53.
  double counts[annuli] = {};

  HLOGN_HOST_DEVICE Tally& operator+=(const Tally& other) {
    sum_x += other.sum_x;
    sum_y += other.sum_y;
    for (int i = 0; i < annuli; ++i) counts[i] += other.counts[i];
    return *this;
  }
};

}  // namespace hlogn::workloads::ep
