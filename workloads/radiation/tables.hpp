#pragma once

#include <span>
#include <vector>

#include "common/page_array.hpp"
#include "radiation/coefficients.hpp"
#include "radiation/profiles.hpp"
#include "radiation/table_view.hpp"

namespace hlogn::workloads::radiation {

/// The owner of the arrays that TableView describes, for `float` or `double`.
template <class Real>
class Tables {
 public:
  /// Of `profiles`, only the arrangement of a column matters.
  Tables(const Coefficients& coefficients, const Profiles& profiles);

  /// `place` is given each array as a span, and returns where the view should find it.
  template <class Placer>
  [[nodiscard]] TableView<Real> view(const Placer& place) const {
    TableView<Real> view = sizes_;
    view.strips = place(std::span(strips_));
    view.absorbers = place(std::span(absorbers_));
    view.absorber_of_minor = place(std::span(absorber_of_minor_));
    view.major = place(std::span<const Real>(major_.span()));
    view.minor = place(std::span<const Real>(minor_.span()));
    view.key_ratio = place(std::span(key_ratio_));
    view.planck = place(std::span(planck_));
    return view;
  }

  [[nodiscard]] TableView<Real> view() const {
    return view([](auto values) { return values.data(); });
  }

 private:
  TableView<Real> sizes_;
  std::vector<Strip> strips_;
  std::vector<Absorber> absorbers_;
  std::vector<int> absorber_of_minor_;
  PageArray<Real> major_;
  PageArray<Real> minor_;
  std::vector<Real> key_ratio_;
  std::vector<Real> planck_;
};

}  // namespace hlogn::workloads::radiation
