// The solution of one column, in stages that a CPU's core or a GPU's block of threads runs.
#pragma once

#include <cstddef>

#include "radiation/physics.hpp"

namespace hlogn::workloads::radiation {

/// Call start(), add_strip() for each strip in order, then finish(). A Team has:
///   lanes        the g-points that one of its members takes at once, a divisor of strip_width
///   padding      the bytes between rows of the scratch memory, a multiple of 16
///   each(n, f)   calls f(i) for i below n, shared among the members
///   sync()       waits for all members
/// The result's bits do not depend on the Team.
template <class Real, class Team>
class Column {
 public:
  /// The memory that a column keeps from start() to finish().
  HLOGN_HOST_DEVICE static std::size_t state_bytes(const TableView<Real>& tables) {
    const Layout& at = tables.layout;
    const std::size_t reals = at.layers * tables.absorber_count + 2 * at.levels();
    return in_lines(at.layers * sizeof(Layer<Real>) + reals * sizeof(Real));
  }

  /// The memory that add_strip() needs while it runs.
  HLOGN_HOST_DEVICE static std::size_t scratch_bytes(const TableView<Real>& tables) {
    return in_lines(tables.layout.levels() *
                    ((row_size + 2) * sizeof(Real) + sizeof(Mixture<Real>)));
  }

  /// `in` is the column's own inputs. Both memories are aligned to 64 bytes.
  HLOGN_HOST_DEVICE Column(const TableView<Real>& tables, const Real* in, std::byte* state,
                           std::byte* scratch)
      : tables_(tables),
        in_(in),
        count_(tables.layout.layers),
        layers_(reinterpret_cast<Layer<Real>*>(state)),
        amounts_(reinterpret_cast<Real*>(layers_ + count_)),
        fluxes_(amounts_ + count_ * tables.absorber_count),
        rows_(reinterpret_cast<Real*>(scratch)),
        mixtures_(reinterpret_cast<Mixture<Real>*>(rows_ + (count_ + 1) * row_size)),
        planck_(reinterpret_cast<Real*>(mixtures_ + count_ + 1)) {}

  HLOGN_HOST_DEVICE void start() const {
    Team::each(count_, [&](int k) {
      layers_[k] = locate_layer(tables_, in_, k);
      for (int i = 0; i < tables_.absorber_count; ++i) {
        amounts_[k * tables_.absorber_count + i] =
            minor_amount(tables_, tables_.absorbers[i], in_, k, layers_[k].dry_air);
      }
    });
    Team::each(2 * (count_ + 1), [&](int i) { fluxes_[i] = 0; });
    Team::sync();
  }

  HLOGN_HOST_DEVICE void add_strip(int strip) const {
    Team::each(count_ + 1, [&](int k) { prepare(strip, k); });
    Team::sync();
    Team::each(count_ * parts, [&](unsigned i) { absorb(strip, i / parts, i % parts * lanes); });
    Team::sync();
    Team::each(count_ * parts, [&](unsigned i) { radiate(i / parts, i % parts * lanes); });
    Team::sync();
    Team::each(parts, [&](int part) { sweep(part * lanes); });
    Team::sync();
    Team::each(2 * count_ + 1, [&](int i) {
      // Nothing comes down at the top, so row k holds what comes down at level k + 1.
      const bool upward = i <= count_;
      const Real* points = row(upward ? i : i - count_ - 1, upward ? up : down);
      fluxes_[upward ? i : i + 1] += sum_pairwise<strip_width>(aligned<lanes>(points));
    });
  }

  /// `out` is the column's own outputs.
  HLOGN_HOST_DEVICE void finish(Real* out) const {
    const Layout& at = tables_.layout;
    const auto net = [&](int k) { return fluxes_[at.flux_up() + k] - fluxes_[at.flux_down() + k]; };
    const Real* pressure = in_ + at.level_pressure();
    Team::sync();
    Team::each(2 * at.levels(), [&](int i) { out[i] = fluxes_[i]; });
    Team::each(count_, [&](int k) {
      out[at.heating() + k] = heating_rate(net(k), net(k + 1), pressure[k + 1] - pressure[k]);
    });
    Team::sync();
  }

 private:
  static constexpr int lanes = Team::lanes;
  static constexpr int parts = strip_width / lanes;
  static constexpr int row_size = 4 * strip_width + Team::padding / sizeof(Real);

  /// A layer's row. The optical depth becomes the transmittance, and emissions become fluxes.
  enum Field { depth, root, down, up };

  HLOGN_HOST_DEVICE static std::size_t in_lines(std::size_t bytes) {
    return (bytes + 63) / 64 * 64;
  }

  [[nodiscard]] HLOGN_HOST_DEVICE Real* row(int k, Field field, int lane = 0) const {
    return rows_ + k * row_size + field * strip_width + lane;
  }

  HLOGN_HOST_DEVICE static void copy(const Real* from, Real* to) {
    HLOGN_LANES
    for (int g = 0; g < lanes; ++g) to[g] = from[g];
  }
  HLOGN_HOST_DEVICE void load(int k, Field field, int lane, Real (&values)[lanes]) const {
    copy(aligned<lanes>(row(k, field, lane)), values);
  }
  HLOGN_HOST_DEVICE void store(int k, Field field, int lane, const Real (&values)[lanes]) const {
    copy(values, aligned<lanes>(row(k, field, lane)));
  }

  template <int Count>
  HLOGN_HOST_DEVICE static Real sum_pairwise(const Real* values) {
    if constexpr (Count == 1) {
      return values[0];
    } else {
      Real halves[Count / 2];
      HLOGN_LANES
      for (int i = 0; i < Count / 2; ++i) halves[i] = values[i] + values[i + Count / 2];
      return sum_pairwise<Count / 2>(halves);
    }
  }

  /// What the strip's points share at level k and in the layer, or the surface, below it.
  HLOGN_HOST_DEVICE void prepare(int strip, int k) const {
    const Layout& at = tables_.layout;
    const Real level = planck_flux(tables_, strip, in_[at.level_temperature() + k]);
    const Real below = planck_flux(tables_, strip, in_[at.layer_temperature() + k]);
    if (k < count_) mixtures_[k] = mix_key_gases(tables_, strip, layers_[k], in_, k);
    planck_[2 * k] = level;
    planck_[2 * k + 1] = below;
  }

  HLOGN_HOST_DEVICE void absorb(int strip, int k, int lane) const {
    Real depths[lanes], roots[lanes];
    gas_optics(tables_, strip, lane, layers_[k], mixtures_[k],
               amounts_ + k * tables_.absorber_count, depths, roots);
    store(k, depth, lane, depths);
    store(k, root, lane, roots);
  }

  /// A level's Planck fraction is the geometric mean of those of its layers.
  HLOGN_HOST_DEVICE void radiate(int k, int lane) const {
    Real depths[lanes], above[lanes], own[lanes], below[lanes], downs[lanes], ups[lanes];
    load(k, depth, lane, depths);
    load(k > 0 ? k - 1 : k, root, lane, above);
    load(k, root, lane, own);
    load(k + 1 < count_ ? k + 1 : k, root, lane, below);
    const Real top = planck_[2 * k], middle = planck_[2 * k + 1], bottom = planck_[2 * k + 2];
    HLOGN_LANES
    for (int g = 0; g < lanes; ++g) {
      emit(depths[g], above[g] * own[g] * top, own[g] * own[g] * middle, own[g] * below[g] * bottom,
           downs[g], ups[g]);
    }
    store(k, depth, lane, depths);
    store(k, down, lane, downs);
    store(k, up, lane, ups);
  }

  /// Carries `flux` through `Layers` layers from k on, leaving it in each one's row. All are read
  /// before any is written, so that the reads overlap.
  template <int Layers, int Step>
  HLOGN_HOST_DEVICE void pass(int k, int lane, Real (&flux)[lanes]) const {
    Real transmittance[lanes], emitted[lanes];
    load(k, depth, lane, transmittance);
    load(k, Step > 0 ? down : up, lane, emitted);
    HLOGN_LANES
    for (int g = 0; g < lanes; ++g) {
      flux[g] = emitted[g] = fma(transmittance[g], flux[g], emitted[g]);
    }
    if constexpr (Layers > 1) pass<Layers - 1, Step>(k + Step, lane, flux);
    store(k, Step > 0 ? down : up, lane, emitted);
  }

  template <int Step>
  HLOGN_HOST_DEVICE void cross(int k, int lane, Real (&flux)[lanes]) const {
    int left = count_;
    for (; left >= 4; left -= 4, k += 4 * Step) pass<4, Step>(k, lane, flux);
    for (; left > 0; --left, k += Step) pass<1, Step>(k, lane, flux);
  }

  HLOGN_HOST_DEVICE void sweep(int lane) const {
    const Real emissivity = in_[tables_.layout.emissivity()];
    const Real surface = emissivity * planck_[2 * count_ + 1];
    Real flux[lanes] = {}, roots[lanes];
    cross<1>(0, lane, flux);
    load(count_ - 1, root, lane, roots);
    HLOGN_LANES
    for (int g = 0; g < lanes; ++g) {
      flux[g] = fma(1 - emissivity, flux[g], roots[g] * roots[g] * surface);
    }
    store(count_, up, lane, flux);
    cross<-1>(count_ - 1, lane, flux);
  }

  const TableView<Real>& tables_;
  const Real* in_;
  int count_;  ///< Of layers.
  Layer<Real>* layers_;
  Real* amounts_;  ///< [layer][absorber]
  Real* fluxes_;   ///< Up, then down, as in the outputs.
  Real* rows_;
  Mixture<Real>* mixtures_;
  Real* planck_;  ///< Level 0, layer 0, level 1 and so on, down to the surface.
};

}  // namespace hlogn::workloads::radiation
