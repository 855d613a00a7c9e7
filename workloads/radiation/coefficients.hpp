// The contents of one of RRTMGP's long-wave coefficient files.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "common/range.hpp"

namespace hlogn::workloads::radiation {

// Gases are numbered by their place in Coefficients::gases. An array of two has the lower
// atmosphere first, then the upper.

struct Band {
  Range points;
  std::array<std::array<int, 2>, 2> key_gases{};
  /// The first key gas's reference amount over the second's, at each temperature node.
  std::array<std::vector<double>, 2> key_ratio;
  /// W/(m² sr), in even steps from the first temperature node to the last.
  std::vector<double> planck;
};

struct MinorEntry {
  int gas = 0;
  Range points;
  int start = 0;  ///< Of its points, on the last axis of MinorTable::absorption.
  bool by_density = false;
  std::optional<int> partner;
  bool by_complement = false;
};

struct MinorTable {
  std::vector<MinorEntry> entries;
  std::vector<double> absorption;  ///< [temperature][eta][the entries' points], cm² a molecule
};

struct Coefficients {
  std::vector<std::string> gases;  ///< Such as "co2". The first is dry air.
  int water = 0;
  std::vector<double> temperatures;  ///< K, rising in even steps.
  std::vector<double> pressures;     ///< Pa, falling by an even factor.
  double regime_pressure = 0;
  int eta_nodes = 0;
  int points = 0;
  std::vector<Band> bands;
  std::vector<double> absorption;       ///< [temperature][pressure row][eta][point], cm² a molecule
  std::vector<double> planck_fraction;  ///< The same shape.
  std::array<MinorTable, 2> minor;

  /// Whether the gas is a main absorber of some band.
  [[nodiscard]] bool is_key(int gas) const;
  /// Whether the gas has any effect.
  [[nodiscard]] bool uses(int gas) const;
};

/// `given`, or else $HLOGN_RRTMGP_COEFFICIENTS, or else the 256-point file under $CONDA_PREFIX.
/// Throws InputError if there is none.
[[nodiscard]] std::string find_coefficients(const std::optional<std::string>& given);

/// Throws InputError unless every shape, index and value is sound.
[[nodiscard]] Coefficients read_coefficients(const std::string& path);

}  // namespace hlogn::workloads::radiation
