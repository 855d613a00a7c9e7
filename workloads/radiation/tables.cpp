#include "radiation/tables.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace hlogn::workloads::radiation {
namespace {

constexpr double avogadro = 6.02214076e23;
/// The secant of the one path that stands for a hemisphere.
constexpr double diffusivity = 1 / 0.6096748751;
constexpr double per_slanted_mole = avogadro * diffusivity;

template <class Real>
Axis<Real> axis_between(double first, double last, int nodes) {
  return {static_cast<Real>(first), static_cast<Real>((nodes - 1) / (last - first)), nodes};
}

Absorber absorber_of(const MinorEntry& entry, const std::vector<GasSlot>& gases) {
  using Scaling = Absorber::Scaling;
  if (!entry.by_density) return {gases[entry.gas]};
  if (!entry.partner) return {gases[entry.gas], Scaling::density};
  return {gases[entry.gas], entry.by_complement ? Scaling::all_but_partner : Scaling::partner,
          gases[*entry.partner]};
}

/// Appends the strip's part of a minor entry, with zeros at the points that it does not cover.
void append_minor(const MinorTable& table, const MinorEntry& entry, Range points, int plane,
                  std::vector<double>& to) {
  const std::size_t length = table.absorption.size() / plane;
  for (int node = 0; node < plane; ++node) {
    for (std::int64_t g = points.begin; g < points.begin + strip_width; ++g) {
      const bool covered = points.contains(g) && entry.points.contains(g);
      const std::size_t at = node * length + entry.start + g - entry.points.begin;
      to.push_back(covered ? table.absorption[at] * per_slanted_mole : 0);
    }
  }
}

/// Writes one strip of TableView::major over zeros, and returns its end.
template <class Real>
Real* fill_major(const Coefficients& from, Range points, Real* to) {
  const std::size_t rows = from.pressures.size() + 1;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t t = 0; t < from.temperatures.size(); ++t) {
      for (int eta = 0; eta < from.eta_nodes; ++eta, to += 2 * strip_width) {
        const std::size_t at = ((t * rows + row) * from.eta_nodes + eta) * from.points;
        for (int g = 0; g < points.size(); ++g) {
          to[g] = from.absorption[at + points.begin + g] * per_slanted_mole;
          to[strip_width + g] = from.planck_fraction[at + points.begin + g];
        }
      }
    }
  }
  return to;
}

}  // namespace

template <class Real>
Tables<Real>::Tables(const Coefficients& coefficients, const Profiles& profiles) {
  const std::vector<double>& temperatures = coefficients.temperatures;
  const std::vector<double>& pressures = coefficients.pressures;
  sizes_ = {
      .layout = profiles.layout,
      .water = profiles.gases[coefficients.water],
      .temperature =
          axis_between<Real>(temperatures.front(), temperatures.back(), temperatures.size()),
      .planck_temperature = axis_between<Real>(temperatures.front(), temperatures.back(),
                                               coefficients.bands.front().planck.size()),
      .log_pressure = axis_between<double>(std::log(pressures.front()), std::log(pressures.back()),
                                           pressures.size()),
      .regime_pressure = static_cast<Real>(coefficients.regime_pressure),
      .eta_nodes = coefficients.eta_nodes,
  };

  std::vector<Range> points_of_strip;
  std::vector<double> minor;
  for (const Band& band : coefficients.bands) {
    for (std::int64_t first = band.points.begin; first < band.points.end; first += strip_width) {
      const Range points{first, std::min(first + strip_width, band.points.end)};
      points_of_strip.push_back(points);
      for (const double radiance : band.planck) planck_.push_back(std::numbers::pi * radiance);
      Strip& strip = strips_.emplace_back();
      for (int r = 0; r < 2; ++r) {
        StripRegime& regime = strip.regime[r];
        for (int i = 0; i < 2; ++i) regime.key[i] = profiles.gases[band.key_gases[r][i]];
        key_ratio_.insert(key_ratio_.end(), band.key_ratio[r].begin(), band.key_ratio[r].end());
        regime.first_minor = absorber_of_minor_.size();
        for (const MinorEntry& entry : coefficients.minor[r].entries) {
          if (entry.points.end <= points.begin || points.end <= entry.points.begin) continue;
          const Absorber absorber = absorber_of(entry, profiles.gases);
          const auto index = std::ranges::find(absorbers_, absorber) - absorbers_.begin();
          if (index == std::ssize(absorbers_)) absorbers_.push_back(absorber);
          absorber_of_minor_.push_back(index);
          append_minor(coefficients.minor[r], entry, points, sizes_.plane(), minor);
        }
        regime.end_minor = absorber_of_minor_.size();
      }
    }
  }
  sizes_.strip_count = strips_.size();
  sizes_.absorber_count = absorbers_.size();

  minor_ = PageArray<Real>(minor.size());
  std::ranges::copy(minor, minor_.data());
  major_ =
      PageArray<Real>(strips_.size() * sizes_.pressure_rows() * sizes_.plane() * 2 * strip_width);
  Real* next = major_.data();
  for (const Range points : points_of_strip) next = fill_major(coefficients, points, next);
}

template class Tables<float>;
template class Tables<double>;

}  // namespace hlogn::workloads::radiation
