#pragma once

#include <cmath>
#include <numbers>
#include <string>

namespace hlogn {

/// A 90% interval reaches this many standard deviations to each side.
inline constexpr double kZ90 = 1.6448536269514722;

/// The chance that a standard normal variable lies below `z`; accurate far into the lower tail.
[[nodiscard]] inline double normal_below(double z) {
  return std::erfc(-z / std::numbers::sqrt2) / 2;
}

/// A value and its standard uncertainty, in the same unit. Sums treat errors as fully correlated,
/// which is right for repeated uses of one fitted parameter.
struct Estimate {
  double value = 0;
  double sigma = 0;

  [[nodiscard]] double relative() const { return value > 0 ? sigma / value : 0; }
  friend Estimate operator+(Estimate a, Estimate b) {
    return {a.value + b.value, a.sigma + b.sigma};
  }
  friend Estimate operator*(Estimate a, double k) { return {a.value * k, a.sigma * k}; }
  friend bool operator<(Estimate a, Estimate b) { return a.value < b.value; }
};

/// From the most to the least trustworthy.
enum class Provenance { Measured, Imported, Published, Assumed };

[[nodiscard]] const std::string& name_of(Provenance provenance);

/// Where a figure comes from. `source` is a file, a citation, or the reason for an assumption.
struct Origin {
  Provenance provenance = Provenance::Assumed;
  std::string source;
};

/// A figure that the user gave, or that the catalogue has for their hardware.
struct Figure {
  double value = 0;
  Origin origin;
  /// Assumed only in that nobody held it against its spec sheet, and so no guess.
  bool unchecked = false;
  bool from_catalogue = false;
};

}  // namespace hlogn
