// What nodes cost over their lifetime.
#pragma once

#include <cstdint>
#include <optional>

#include <hlogn/machine.hpp>
#include <hlogn/units.hpp>

namespace hlogn {

/// The site's side of the cost. The defaults are assumed.
struct Tariff {
  /// Pay for the time used, as its part of the nodes' lifetime, and not for the nodes themselves.
  bool rent = false;
  double lifetime_years = 5;
  double price_per_kwh = 0.2;
  /// The site's power over that of the computers.
  double pue = 1.3;
  /// The part of their lifetime for which nodes are busy.
  double load = 0.85;
  /// The most that a rack may draw.
  std::optional<double> rack_kw;

  [[nodiscard]] double lifetime_seconds() const { return lifetime_years * kSecondsPerYear; }
};

struct Bill {
  /// Each is empty if it is not known, or does not apply.
  struct Parts {
    std::optional<double> nodes;
    std::optional<double> switches;
    std::optional<double> racks;
    std::optional<double> fixed;
    std::optional<double> support;
    std::optional<double> energy;
    std::optional<double> rental;
  };
  double node_hours = 0;
  /// What the nodes and switches take for the jobs; and the whole site, over the time that is paid
  /// for.
  double kwh = 0;
  double site_kwh = 0;
  /// The sum of the parts, and of the first four. Empty if a node has no price.
  std::optional<double> cost;
  std::optional<double> purchase;
  Parts parts;
  /// Of the nodes that are bought, and their switches, at full load.
  double kw = 0;
  double racks = 0;
};

/// For holding the Machine's first `nodes` for this long.
[[nodiscard]] Bill bill_for(const Machine& machine, std::int64_t nodes, double seconds,
                            const Tariff& tariff);

}  // namespace hlogn
