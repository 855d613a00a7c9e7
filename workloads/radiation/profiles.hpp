// The state of the atmosphere in each column.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "radiation/coefficients.hpp"
#include "radiation/layout.hpp"
#include "radiation/netcdf_reader.hpp"

namespace hlogn::workloads::radiation {

inline constexpr int most_layers = 100000;

struct Profiles {
  Layout layout;
  std::vector<GasSlot> gases;      ///< One for each of Coefficients::gases.
  std::vector<double> values;      ///< layout.inputs for each column.
  std::vector<Dimension> grid;     ///< The dimensions that number the columns, the last fastest.
  bool surface_first = false;      ///< The order in the source. `values` always has the top first.
  std::vector<std::string> notes;  ///< What was assumed or changed, for the user.

  explicit Profiles(int layers) : layout{layers} { layout.inputs = layout.first_gas(); }

  /// Makes room in the layout for the next gas.
  void add_gas(bool well_mixed) {
    gases.push_back({layout.inputs, well_mixed ? 0 : 1});
    layout.inputs += well_mixed ? 1 : layout.layers;
  }

  [[nodiscard]] std::int64_t columns() const { return std::ssize(values) / layout.inputs; }
};

struct ProfileOptions {
  bool extrapolate = false;          ///< Accept temperatures and pressures beyond the tables.
  std::vector<std::string> without;  ///< Gases to leave out, such as "co2".

  [[nodiscard]] bool omits(const std::string& gas) const {
    return std::ranges::count(without, gas) > 0;
  }
};

/// Reads a file laid out like RFMIP's or CKDMIP's. Throws InputError for any value that the scheme
/// cannot take, with its variable and its column.
[[nodiscard]] Profiles read_profiles(const std::string& path, const Coefficients& coefficients,
                                     const ProfileOptions& options = {});

/// One column with the temperatures of the U.S. Standard Atmosphere of 1976, up to 2 Pa.
[[nodiscard]] Profiles standard_atmosphere(int layers, const Coefficients& coefficients,
                                           const ProfileOptions& options = {});

}  // namespace hlogn::workloads::radiation
