// The coefficients in the form that the physics reads, on the host or on a GPU.
#pragma once

#include "radiation/layout.hpp"

namespace hlogn::workloads::radiation {

/// The g-points that are solved together. A band is cut into strips this wide, and the last is
/// filled up with points that neither absorb nor emit.
inline constexpr int strip_width = 16;

/// What a strip needs in one regime: the lower atmosphere (0) or the upper (1).
struct StripRegime {
  GasSlot key[2];  ///< The two main absorbers.
  int first_minor = 0;
  int end_minor = 0;
};

struct Strip {
  StripRegime regime[2];
};

/// A rule for a minor absorber's amount. Many bands share each.
struct Absorber {
  enum class Scaling { none, density, partner, all_but_partner };
  GasSlot gas;
  Scaling scaling = Scaling::none;  ///< Those by a partner gas are by density too.
  GasSlot partner;

  bool operator==(const Absorber&) const = default;
};

/// Evenly spaced nodes.
template <class Real>
struct Axis {
  Real first = 0;
  Real per_step = 0;  ///< The inverse of the spacing.
  int nodes = 0;
};

/// Absorption is in cm² a mole, along the slanted path: the units keep `float` far from its limits.
template <class Real>
struct TableView {
  Layout layout;
  GasSlot water;
  Axis<Real> temperature;
  Axis<Real> planck_temperature;
  Axis<double> log_pressure;
  Real regime_pressure = 0;  ///< The lower regime has higher pressures than this.
  int eta_nodes = 0;
  int strip_count = 0;
  int absorber_count = 0;

  const Strip* strips = nullptr;
  const Absorber* absorbers = nullptr;
  const int* absorber_of_minor = nullptr;
  /// [strip][pressure row][temperature][eta][absorption, Planck fraction][strip_width]
  const Real* major = nullptr;
  const Real* minor = nullptr;      ///< [minor][temperature][eta][strip_width]
  const Real* key_ratio = nullptr;  ///< [strip][regime][temperature]
  const Real* planck = nullptr;     ///< [strip][Planck temperature], the band's radiance times pi

  /// The nodes of one pressure row of `major`, and of one entry of `minor`.
  [[nodiscard]] HLOGN_HOST_DEVICE int plane() const { return temperature.nodes * eta_nodes; }
  /// The boundary between the regimes has a row in each.
  [[nodiscard]] HLOGN_HOST_DEVICE int pressure_rows() const { return log_pressure.nodes + 1; }
};

}  // namespace hlogn::workloads::radiation
