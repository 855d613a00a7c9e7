// The formulas of RRTMGP's clear-sky long-wave scheme (Pincus, Mlawer and Delamere 2019), for one
// layer. Every fused multiply-add is written out: compile with contraction off, and all processors
// give the same bits.
#pragma once

#include "radiation/elementary.hpp"
#include "radiation/lanes.hpp"
#include "radiation/table_view.hpp"

namespace hlogn::workloads::radiation {

inline constexpr double gravity = 9.80665;              // m/s²
inline constexpr double dry_air_molar_mass = 0.028964;  // kg/mol
inline constexpr double water_molar_mass = 0.018016;    // kg/mol
inline constexpr double heat_capacity = 1004.64;        // J/(kg K)

/// A place between two nodes. Beyond the ends of an axis, the fraction leaves [0, 1].
template <class Real>
struct Place {
  int node;
  Real fraction;
};

template <class Real>
HLOGN_HOST_DEVICE Place<Real> place_among(int nodes, Real position) {
  const int node = static_cast<int>(at_most(at_least(position, Real(0)), Real(nodes - 2)));
  return {node, position - static_cast<Real>(node)};
}

template <class Real>
HLOGN_HOST_DEVICE Place<Real> place_on(const Axis<Real>& axis, Real value) {
  return place_among(axis.nodes, (value - axis.first) * axis.per_step);
}

/// What all bands share of a layer.
template <class Real>
struct alignas(16) Layer {
  Real temperature_fraction;
  Real pressure_fraction;
  Real dry_air;  ///< mol/cm²
  short regime;
  short temperature_node;
  int pressure_row;
};

template <class Real>
HLOGN_HOST_DEVICE Layer<Real> locate_layer(const TableView<Real>& tables, const Real* in, int k) {
  const Layout& at = tables.layout;
  const Real pressure = in[at.layer_pressure() + k];
  const Real thickness = in[at.level_pressure() + k + 1] - in[at.level_pressure() + k];
  const Real molar_mass =
      fma(in[tables.water.at(k)], Real(water_molar_mass), Real(dry_air_molar_mass));
  const short regime = pressure > tables.regime_pressure ? 0 : 1;
  const Place<Real> t = place_on(tables.temperature, in[at.layer_temperature() + k]);
  const Place<double> p = place_on(tables.log_pressure, logarithm(pressure));
  return {t.fraction, static_cast<Real>(p.fraction), Real(1e-4 / gravity) * thickness / molar_mass,
          regime,     static_cast<short>(t.node),    p.node + regime};
}

/// In mol/cm², times hPa/K if it scales with density.
template <class Real>
HLOGN_HOST_DEVICE Real minor_amount(const TableView<Real>& tables, const Absorber& absorber,
                                    const Real* in, int k, Real dry_air) {
  using Scaling = Absorber::Scaling;
  const Layout& at = tables.layout;
  Real amount = in[absorber.gas.at(k)] * dry_air;
  if (absorber.scaling == Scaling::none) return amount;
  amount *= Real(0.01) * in[at.layer_pressure() + k] / in[at.layer_temperature() + k];
  if (absorber.scaling == Scaling::density) return amount;
  const Real share = in[absorber.partner.at(k)] / (1 + in[tables.water.at(k)]);
  return amount * (absorber.scaling == Scaling::partner ? share : 1 - share);
}

/// A band's two main absorbers in a layer, at the temperature nodes below and above the layer's.
template <class Real>
struct alignas(16) Mixture {
  Real amount[2];
  Real eta_fraction[2];
  int node[2];  ///< Within a plane of temperature and eta.
  int first_minor;
  int end_minor;
};

template <class Real>
HLOGN_HOST_DEVICE Mixture<Real> mix_key_gases(const TableView<Real>& tables, int strip,
                                              const Layer<Real>& layer, const Real* in, int k) {
  const StripRegime& regime = tables.strips[strip].regime[layer.regime];
  const Real* ratio = tables.key_ratio + (2 * strip + layer.regime) * tables.temperature.nodes;
  const Real first = in[regime.key[0].at(k)];
  const Real second = in[regime.key[1].at(k)];
  Mixture<Real> mixture{{}, {}, {}, regime.first_minor, regime.end_minor};
  for (int i = 0; i < 2; ++i) {
    const int node = layer.temperature_node + i;
    const Real both = fma(second, ratio[node], first);
    const Real eta = both > 0 ? first / both : Real(0.5);
    const Place<Real> place = place_among(tables.eta_nodes, eta * Real(tables.eta_nodes - 1));
    mixture.amount[i] = both * layer.dry_air;
    mixture.eta_fraction[i] = place.fraction;
    mixture.node[i] = node * tables.eta_nodes + place.node;
  }
  return mixture;
}

/// The flux that a black body emits in the strip's band.
template <class Real>
HLOGN_HOST_DEVICE Real planck_flux(const TableView<Real>& tables, int strip, Real temperature) {
  const Place<Real> place = place_on(tables.planck_temperature, temperature);
  const Real* flux = tables.planck + strip * tables.planck_temperature.nodes + place.node;
  return fma(place.fraction, flux[1] - flux[0], flux[0]);
}

/// A node of `major`. The next in eta follows it.
template <class Real>
HLOGN_HOST_DEVICE const Real* major_node(const TableView<Real>& tables, int strip, int row,
                                         int node) {
  return tables.major +
         ((strip * tables.pressure_rows() + row) * tables.plane() + node) * (2 * strip_width);
}

/// Adds `factor` times a bilinear interpolation in a table. Its nodes are `first`, `second`, and
/// those `Next` values after each.
template <int Next, int Lanes, class Real>
HLOGN_HOST_DEVICE void add_blend(const Real* first, const Real* second, const Real (&weight)[4],
                                 Real factor, Real (&sum)[Lanes]) {
  const auto a = fetch<Lanes>(first), b = fetch<Lanes>(first + Next);
  const auto c = fetch<Lanes>(second), d = fetch<Lanes>(second + Next);
  HLOGN_LANES
  for (int g = 0; g < Lanes; ++g) {
    const Real blend =
        fma(weight[3], d[g], fma(weight[2], c[g], fma(weight[1], b[g], weight[0] * a[g])));
    sum[g] = fma(factor, blend, sum[g]);
  }
}

/// Interpolates the optical depth, and the square root of the Planck fraction, of the strip's
/// points from `lane` on. `amounts` has one value for each of tables.absorbers.
template <int Lanes, class Real>
HLOGN_HOST_DEVICE void gas_optics(const TableView<Real>& tables, int strip, int lane,
                                  const Layer<Real>& layer, const Mixture<Real>& mixture,
                                  const Real* amounts, Real (&depth)[Lanes], Real (&root)[Lanes]) {
  constexpr int width = strip_width;
  const Real by_t[2] = {1 - layer.temperature_fraction, layer.temperature_fraction};
  const Real by_p[2] = {1 - layer.pressure_fraction, layer.pressure_fraction};
  const Real by_t_and_eta[4] = {
      by_t[0] * (1 - mixture.eta_fraction[0]), by_t[0] * mixture.eta_fraction[0],
      by_t[1] * (1 - mixture.eta_fraction[1]), by_t[1] * mixture.eta_fraction[1]};
  const Real by_amount[4] = {
      by_t_and_eta[0] * mixture.amount[0], by_t_and_eta[1] * mixture.amount[0],
      by_t_and_eta[2] * mixture.amount[1], by_t_and_eta[3] * mixture.amount[1]};
  Real fraction[Lanes];
  HLOGN_LANES
  for (int g = 0; g < Lanes; ++g) depth[g] = fraction[g] = 0;

  for (int j = 0; j < 2; ++j) {
    const Real* cold = major_node(tables, strip, layer.pressure_row + j, mixture.node[0]) + lane;
    const Real* warm = major_node(tables, strip, layer.pressure_row + j, mixture.node[1]) + lane;
    add_blend<2 * width>(cold, warm, by_amount, by_p[j], depth);
    add_blend<2 * width>(cold + width, warm + width, by_t_and_eta, by_p[j], fraction);
  }
  for (int minor = mixture.first_minor; minor < mixture.end_minor; ++minor) {
    const Real* entry = tables.minor + (minor * tables.plane() * width + lane);
    add_blend<width>(entry + mixture.node[0] * width, entry + mixture.node[1] * width, by_t_and_eta,
                     amounts[tables.absorber_of_minor[minor]], depth);
  }
  // Only extrapolation gives less than 0, and a GPU is slow to take the root of 0 itself.
  HLOGN_LANES
  for (int g = 0; g < Lanes; ++g) root[g] = sqrt(at_least(fraction[g], Real(1e-20)));
}

/// Turns a layer's optical depth into its transmittance, and gives what it emits from each face.
/// The source is given at its top, middle and bottom, and is linear in optical depth.
template <class Real>
HLOGN_HOST_DEVICE void emit(Real& depth, Real top, Real middle, Real bottom, Real& down, Real& up) {
  // The fourth root of the machine's epsilon: below it, the closed form cancels.
  constexpr Real thin = sizeof(Real) == 8 ? 0x1p-13 : 0.018581361;
  const Real d = at_least(depth, Real(0));
  const Real t = decay(d);
  const Real closed = (1 - t) / at_least(d, thin) - t;
  const Real series = d * fma(d, fma(d, Real(1.0 / 8), Real(-1.0 / 3)), Real(0.5));
  const Real slope = 2 * (d > thin ? closed : series);
  depth = t;
  down = fma(slope, middle - bottom, (1 - t) * bottom);
  up = fma(slope, middle - top, (1 - t) * top);
}

/// In K/s, from the upward net flux at the layer's top and bottom.
template <class Real>
HLOGN_HOST_DEVICE Real heating_rate(Real net_top, Real net_bottom, Real pressure_thickness) {
  return Real(gravity / heat_capacity) * (net_bottom - net_top) / pressure_thickness;
}

}  // namespace hlogn::workloads::radiation
