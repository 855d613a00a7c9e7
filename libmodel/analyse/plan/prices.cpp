#include "analyse/plan/prices.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <hlogn/catalogue.hpp>
#include <hlogn/units.hpp>

namespace hlogn {
namespace {

// All assumed.
/// An idle node's part of its full power.
constexpr double kIdlePower = 0.35;
/// Where nothing says how many nodes a rack holds: its watts, and its most nodes.
constexpr double kUsualRackWatts = 30e3;
constexpr double kMostInRack = 80;
/// Processors that the catalogue does not know; and memory, NICs, fans and losses beside them.
constexpr double kWattsOfCore = 5;
constexpr double kWattsOfGpu = 500;
constexpr double kNodeOverProcessors = 1.25;
constexpr double kWattsOfBoard = 100;
/// No node draws less than this part of what its processors suggest, and no switch fewer watts.
constexpr double kLeastOfGuess = 0.01;
constexpr double kLeastSwitchWatts = 5;

double guess_power(const NodeGroup& group) {
  const CatalogueEntry* cpu = find_hardware(Hardware::Cpu, group.cpu.model).entry;
  const CatalogueEntry* gpu = find_hardware(Hardware::Gpu, group.gpu.model).entry;
  const double of_core =
      cpu != nullptr && cpu->spec.power ? cpu->spec.power->value / cpu->cores : kWattsOfCore;
  const double of_gpu = gpu != nullptr && gpu->spec.power ? gpu->spec.power->value : kWattsOfGpu;
  return kNodeOverProcessors * (group.cores * of_core + group.gpus * of_gpu) + kWattsOfBoard;
}

/// A plain number is watts, but offers give kilowatts.
void require_watts(const Machine& machine, std::string_view of, double power, double least) {
  if (power == 0 || power >= least) return;
  throw InputError(
      fmt::format(R"({} of {} has a "power" of only {:g} W)", of, in_quotes(machine.name), power),
      fmt::format(R"(give it with its unit, such as "{:g} kW")", power));
}

std::optional<double> over(const std::optional<double>& amount, double divisor) {
  return amount ? std::optional(*amount / divisor) : std::nullopt;
}

bool is_rented(const NodeGroup& group) { return group.price_per_hour > 0; }

}  // namespace

Prices::Prices(const Machine& machine, std::span<const Machine> rivals)
    : costs_(machine.costs),
      switch_price_(over(costs_.switch_price, costs_.switch_nodes)),
      switch_power_(over(costs_.switch_power, costs_.switch_nodes)) {
  require_watts(machine, "a switch", costs_.switch_power.value_or(0), kLeastSwitchWatts);
  for (const NodeGroup& group : machine.groups) {
    Node& node =
        nodes_.emplace_back(group.price, group.price_per_hour, group.power, group.per_rack);
    if (is_rented(group)) continue;
    require_watts(machine, "a node", group.power, kLeastOfGuess * guess_power(group));
    offered_ += group.count;
    const std::string which =
        machine.groups.size() > 1 ? "the nodes of " + in_quotes(group.name) : "its nodes";
    if (group.price == 0) {
      unpriced_.push_back(group.name);
      missing_.push_back(fmt::format(R"({} have no "price", so its cost is not known)", which));
    }
    if (group.power == 0) {
      node.power = guess_power(group);
      missing_.push_back(
          fmt::format(R"({} have no "power", so {} is assumed for each, from its processors)",
                      which, format_quantity(node.power, Dimension::Power)));
    }
  }
  if (!all_rented() && unpriced_.empty()) borrow(rivals);
}

void Prices::borrow(std::span<const Machine> rivals) {
  std::vector<const char*> unstated;
  const auto fill = [&](std::optional<double>& own, const char* what, auto stated_by) {
    if (own) return;
    const Machine* dearest = nullptr;
    for (const Machine& rival : rivals) {
      if (std::ranges::all_of(rival.groups, is_rented) || !(stated_by(rival.costs) > own) ||
          stated_by(rival.costs) == 0) {
        continue;
      }
      own = stated_by(rival.costs);
      dearest = &rival;
    }
    if (dearest == nullptr) return unstated.push_back(what);
    missing_.push_back(fmt::format(
        "it gives no {}, so that of {} is assumed; give 0 if its nodes' figures hold it", what,
        in_quotes(dearest->name)));
  };
  fill(switch_price_, "price of switches",
       [](const Costs& costs) { return over(costs.switch_price, costs.switch_nodes); });
  fill(switch_power_, "power of switches",
       [](const Costs& costs) { return over(costs.switch_power, costs.switch_nodes); });
  fill(costs_.rack, "price of racks", [](const Costs& costs) { return costs.rack; });
  fill(costs_.fixed, "fixed sum", [](const Costs& costs) { return costs.fixed; });
  fill(costs_.support, "price of support", [](const Costs& costs) { return costs.support; });
  if (unstated.empty()) return;
  missing_.push_back(fmt::format(
      R"(its "costs" give no {}; they count only as far as its nodes' figures hold them)",
      fmt::join(unstated, ", ")));
}

bool Prices::all_rented() const {
  return std::ranges::all_of(nodes_, [](const Node& node) { return node.per_hour > 0; });
}

Prices Prices::times(double factor) const {
  Prices other = *this;
  other.factor_ *= factor;
  return other;
}

/// Who rents a part of a cluster pays that part of what it has only once.
Bill::Parts Prices::purchase(double of_nodes, double bought, double switches, double racks,
                             const Tariff& tariff) const {
  const auto priced = [&](const std::optional<double>& each, double count) {
    return each ? std::optional(*each * count * factor_) : std::nullopt;
  };
  return {.nodes = of_nodes * factor_,
          .switches = priced(switch_price_, switches),
          .racks = priced(costs_.rack, racks),
          .fixed = priced(costs_.fixed, tariff.rent ? bought / offered_ : 1)};
}

Bill Prices::bill(const NodeCounts& counts, double seconds, const Tariff& tariff,
                  bool for_life) const {
  const double hours = seconds / kSecondsPerHour;
  const double life = tariff.lifetime_seconds() / kSecondsPerHour;
  const double rack_watts = tariff.rack_kw ? 1e3 * *tariff.rack_kw : kUsualRackWatts;
  Bill bill;
  double bought = 0;
  double of_nodes = 0;
  double watts = 0;
  double hourly = 0;
  for (std::size_t g = 0; g < nodes_.size(); ++g) {
    const Node& node = nodes_[g];
    const auto count = static_cast<double>(counts[g]);
    bill.node_hours += count * hours;
    hourly += count * node.per_hour * factor_;
    if (node.per_hour > 0) continue;
    bought += count;
    of_nodes += count * node.price;
    watts += count * node.power;
    const double by_power = std::max(std::floor(rack_watts / node.power), 1.0);
    const double by_room = node.per_rack > 0 ? node.per_rack : kMostInRack;
    bill.racks +=
        count / (node.per_rack > 0 && !tariff.rack_kw ? by_room : std::min(by_room, by_power));
  }
  const auto whole = [&](double count) { return tariff.rent ? count : std::ceil(count - 1e-9); };
  // The nodes that the switches have room for.
  const double ports = whole(bought / costs_.switch_nodes) * costs_.switch_nodes;
  const double of_switches = ports * switch_power_.value_or(0);
  bill.racks = whole(bill.racks);
  bill.kw = (watts + of_switches) / 1e3;
  const double usual_kw = (watts * std::lerp(kIdlePower, 1.0, tariff.load) + of_switches) / 1e3;
  bill.kwh = bill.kw * hours;
  bill.site_kwh = tariff.pue * (tariff.rent ? bill.kwh : usual_kw * life);
  if (!unpriced_.empty()) return bill;

  Bill::Parts& parts = bill.parts;
  bill.purchase = 0;
  if (bought > 0) {
    parts = purchase(of_nodes, bought, ports, bill.racks, tariff);
    double used = 0;
    for (std::optional<double>* part :
         {&parts.nodes, &parts.switches, &parts.racks, &parts.fixed}) {
      *bill.purchase += part->value_or(0);
      if (*part && tariff.rent) **part *= hours / life;
      used += part->value_or(0);
    }
    if (costs_.support) parts.support = *costs_.support * tariff.lifetime_years * used;
    parts.energy = bill.site_kwh * tariff.price_per_kwh;
  }
  if (hourly > 0) parts.rental = hourly * (for_life && !tariff.rent ? life * tariff.load : hours);
  bill.cost = 0;
  for (const auto& part : {parts.nodes, parts.switches, parts.racks, parts.fixed, parts.support,
                           parts.energy, parts.rental}) {
    *bill.cost += part.value_or(0);
  }
  return bill;
}

Bill bill_for(const Machine& machine, std::int64_t nodes, double seconds, const Tariff& tariff) {
  const double growth = std::max(1.0, 1.0 * nodes / machine.nodes());
  NodeCounts counts;
  std::int64_t owned = 0;
  std::int64_t placed = 0;
  for (const NodeGroup& group : machine.groups) {
    owned += group.count;
    placed +=
        counts.emplace_back(std::min<std::int64_t>(std::llround(owned * growth), nodes) - placed);
  }
  return Prices(machine).bill(counts, seconds, tariff, false);
}

}  // namespace hlogn
