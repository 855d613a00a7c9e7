#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "radiation/profiles.hpp"

namespace hlogn::workloads::radiation {
namespace {

constexpr double surface_pressure = 101325;
constexpr double surface_temperature = 288.15;
constexpr double top_pressure = 2;

/// Falls from the surface's in straight lines of height, each with its own lapse rate.
double temperature_at(double pressure) {
  struct Base {
    double pressure, temperature, kelvin_per_metre;
  };
  constexpr Base bases[] = {{3.9564, 214.65, -2e-3},
                            {66.939, 270.65, -2.8e-3},
                            {110.91, 270.65, 0},
                            {868.02, 228.65, 2.8e-3},
                            {5474.9, 216.65, 1e-3},
                            {22632, 216.65, 0},
                            {surface_pressure, surface_temperature, -6.5e-3}};
  constexpr double metres_per_kelvin = 287.053 / 9.80665;
  const Base* base = bases;
  while (base->pressure < std::min(pressure, surface_pressure)) ++base;
  return base->temperature *
         std::pow(pressure / base->pressure, -metres_per_kelvin * base->kelvin_per_metre);
}

/// The standard is dry. These are assumed: a relative humidity that falls from 77% in step with
/// pressure, an ozone layer of about 300 Dobson units, and round figures for recent years.
double mixing_ratio(std::string_view gas, double pressure) {
  if (gas == "h2o") {
    constexpr double stratosphere = 4e-6;
    if (pressure < 1e4) return stratosphere;
    const double celsius = temperature_at(pressure) - 273.15;
    const double saturation = 611.2 * std::exp(17.62 * celsius / (243.12 + celsius));
    const double vapour = 0.77 * pressure / surface_pressure * saturation;
    return std::max(vapour / (pressure - vapour), stratosphere);
  }
  if (gas == "o3") return 3e-8 + 8e-6 * std::exp(-std::pow(std::log(pressure / 600) / 1.75, 2));
  constexpr std::pair<std::string_view, double> well_mixed[] = {
      {"dry air", 1},  {"n2", 0.781}, {"o2", 0.209},      {"co2", 420e-6},   {"ch4", 1.9e-6},
      {"n2o", 335e-9}, {"co", 1e-7},  {"cfc11", 220e-12}, {"cfc12", 490e-12}};
  for (const auto& [name, ratio] : well_mixed) {
    if (name == gas) return ratio;
  }
  return 0;
}

}  // namespace

Profiles standard_atmosphere(int layers, const Coefficients& coefficients,
                             const ProfileOptions& options) {
  Profiles profiles(layers);
  for (const std::string& gas : coefficients.gases) profiles.add_gas(gas != "h2o" && gas != "o3");
  profiles.grid = {{"column", 1}};
  const Layout& at = profiles.layout;
  std::vector<double>& column = profiles.values;
  column.resize(at.inputs);

  for (int k = 0; k <= layers; ++k) {
    // Even steps in the fourth root of pressure put a third of the layers in the troposphere.
    const double root = std::lerp(std::pow(top_pressure / surface_pressure, 0.25), 1.0,
                                  static_cast<double>(k) / layers);
    const double pressure = column[at.level_pressure() + k] = surface_pressure * std::pow(root, 4);
    column[at.level_temperature() + k] = temperature_at(pressure);
  }
  for (int k = 0; k < layers; ++k) {
    const double pressure = column[at.layer_pressure() + k] =
        (column[at.level_pressure() + k] + column[at.level_pressure() + k + 1]) / 2;
    column[at.layer_temperature() + k] = temperature_at(pressure);
    for (std::size_t gas = 0; gas < profiles.gases.size(); ++gas) {
      const std::string& name = coefficients.gases[gas];
      column[profiles.gases[gas].at(k)] = options.omits(name) ? 0 : mixing_ratio(name, pressure);
    }
  }
  column[at.surface_temperature()] = surface_temperature;
  column[at.emissivity()] = 1;
  return profiles;
}

}  // namespace hlogn::workloads::radiation
