#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <hlogn/plan.hpp>
#include <hlogn/units.hpp>

#include "analyse/advice.hpp"
#include "analyse/plan/chances.hpp"
#include "analyse/plan/likeness.hpp"
#include "analyse/plan/outlook.hpp"
#include "analyse/plan/plan_notes.hpp"
#include "analyse/plan/tipping.hpp"

namespace hlogn {
namespace {

/// A winner that is less certain than this is too close to call.
constexpr double kClearWin = 0.9;
constexpr std::size_t kMostDemands = 16;

void check_plan(std::span<const Machine> machines, const Mix& mix, const PlanOptions& options) {
  if (machines.empty() || mix.jobs.empty()) {
    throw InputError("nothing to plan", "give a Machine and a job");
  }
  const auto require = [](const char* what, double value, double least, double most) {
    if (value >= least && value <= most) return;
    throw InputError(fmt::format("{} of {:g} is out of range", what, value),
                     fmt::format("give from {:g} to {:g}", least, most));
  };
  if (options.deadline && !(*options.deadline > 0)) {
    throw InputError("the deadline must be above zero", "give a time such as 12h");
  }
  const Tariff& tariff = options.tariff;
  require("a confidence", options.confidence, 0, 1);
  require("an efficiency", options.least_efficiency, 0, 1);
  for (const auto& limit :
       {options.budget, options.capital, options.most_kw, options.most_racks, tariff.rack_kw}) {
    require("a limit", limit.value_or(1), 1e-300, 1e300);
  }
  require("a lifetime", tariff.lifetime_years, 0.01, 100);
  require("a kWh's price", tariff.price_per_kwh, 0, 1e9);
  require("a PUE", tariff.pue, 1, 5);
  require("a load", tariff.load, 0.01, 1);
  require("a number of nodes", options.most_nodes.value_or(1), 1, kMaxNodes);
  require("a number of demands", options.demands.size(), 0, kMostDemands);
  for (const double demand : options.demands) require("a demand", demand, 0.01, 100);
  for (const Job& job : mix.jobs) {
    require("a number of runs", job.runs, 1, kMostRuns);
    if (job.recorded && !mix.period) {
      throw InputError("recorded jobs need the time over which they ran",
                       "plan with the whole mix, and not with a list of its jobs");
    }
  }
}

std::string currency_of(std::span<const Machine> machines, const PlanOptions& options) {
  std::string currency = options.currency;
  for (const Machine& machine : machines) {
    const std::string& own = machine.costs.currency;
    if (currency.empty()) currency = own;
    if (own.empty() || own == currency) continue;
    throw InputError(fmt::format("{} is priced in {}, and the plan in {}", in_quotes(machine.name),
                                 in_quotes(own), in_quotes(currency)),
                     "convert its prices, and correct its \"currency\"");
  }
  return currency;
}

Offer::Ratio relative_to(const Offer& today, const Offer& offer, bool alike) {
  const double value = today.seconds / offer.seconds;
  if (alike) return {value, beside_its_like(value).low, beside_its_like(value).high};
  const auto reach = [](double a, double b, double c, double d) {
    return std::exp(std::hypot(std::log(a / b), std::log(c / d)));
  };
  return {value, value / reach(offer.high, offer.seconds, today.seconds, today.low),
          value * reach(offer.seconds, offer.low, today.high, today.seconds)};
}

class Planner {
 public:
  Planner(std::span<const Machine> machines, const Mix& mix, const PlanOptions& options)
      : machines_(machines), mix_(mix), options_(options) {}

  Plan make() {
    plan_.currency = currency_of(machines_, options_);
    for (const Machine& machine : machines_) {
      partitions_.emplace_back(machine);
      contenders_.push_back(
          {&machine, nullptr, {options_, Prices(machine, machines_), mix_.period}});
    }
    check_prices();
    if (options_.today != nullptr) partitions_.emplace_back(*options_.today);
    assume_memory();
    find_homes();
    if (options_.today != nullptr) time_today(*options_.today);
    for (std::size_t m = 0; m < machines_.size(); ++m) consider(m);
    choose_winner();
    add_plan_notes(machines_, mix_, options_, plan_);
    return std::move(plan_);
  }

 private:
  void check_prices() {
    for (const Contender& contender : contenders_) {
      const std::vector<std::string>& unpriced = contender.terms.prices.unpriced();
      if (unpriced.empty()) continue;
      const Machine& machine = *contender.machine;
      if (options_.budget || options_.capital) {
        throw InputError(
            fmt::format("a budget needs prices, and the nodes of {}{} have none",
                        machine.groups.size() > 1 ? in_quotes(unpriced[0]) + " in " : "",
                        in_quotes(machine.name)),
            R"(give each group a "price" in the cluster file, and calibrate again)");
      }
      priced_ = false;
    }
    if (!priced_) plan_.notes.emplace_back("Without prices for all, node-hours stand in for cost.");
    for (Contender& contender : contenders_) contender.terms.priced = priced_;
    const auto rented = [](const Contender& it) { return it.terms.prices.all_rented(); };
    const char* limit = options_.capital      ? "capital"
                        : options_.most_kw    ? "kilowatts"
                        : options_.most_racks ? "racks"
                                              : nullptr;
    if (limit != nullptr && !options_.budget && !options_.deadline &&
        std::ranges::any_of(contenders_, rented) && !std::ranges::all_of(contenders_, rented)) {
      throw InputError(
          fmt::format("a cloud takes no {}, so that limit alone cannot compare it with a purchase",
                      limit),
          "give --budget, for the whole cost");
    }
  }

  /// Nodes of unknown memory would hold any job, and so beat those whose offer is complete.
  void assume_memory() {
    const auto needs = [](const Job& job) {
      return job.recorded ? job.recorded->memory > 0 : job.workload.memory.given();
    };
    unstated_memory_.resize(machines_.size());
    if (std::ranges::none_of(mix_.jobs, needs)) return;
    const Machine* leanest = nullptr;
    const auto for_a_core = [](const Machine& it) {
      return it.groups[0].memory / it.groups[0].cores;
    };
    for (const Partitions& all : partitions_) {
      for (const Machine& one : all.machines) {
        if (for_a_core(one) > 0 && (leanest == nullptr || for_a_core(one) < for_a_core(*leanest)))
          leanest = &one;
      }
    }
    for (std::size_t m = 0; m < machines_.size(); ++m) {
      for (Machine& one : partitions_[m].machines) {
        NodeGroup& group = one.groups[0];
        if (group.memory > 0) continue;
        if (leanest != nullptr) group.memory = for_a_core(*leanest) * group.cores;
        unstated_memory_[m].push_back(fmt::format(
            R"({} have no "memory", so {})",
            machines_[m].groups.size() > 1 ? "the nodes of " + in_quotes(group.name) : "its nodes",
            leanest == nullptr ? "every job is taken to fit"
                               : fmt::format("{} is assumed, as much for each core as {} has",
                                             format_quantity(group.memory, Dimension::Size),
                                             in_quotes(leanest->name))));
      }
    }
  }

  void find_homes() {
    homes_.real = options_.today != nullptr;
    for (const Job& job : mix_.jobs) {
      const Machine*& home = homes_.of_jobs.emplace_back();
      if (!job.recorded) continue;
      const std::vector<Machine>& first =
          (homes_.real ? partitions_.back() : partitions_.front()).machines;
      home = home_of(*job.recorded, first);
      if (home == nullptr && homes_.real) {
        throw InputError(fmt::format("the jobs {} ran on GPUs, and today's cluster {} has none",
                                     in_quotes(job.label()), in_quotes(options_.today->name)),
                         "add those nodes to its file");
      }
      for (std::size_t m = 1; home == nullptr && m < machines_.size(); ++m) {
        home = home_of(*job.recorded, partitions_[m].machines);
      }
      if (home == nullptr) home = first.data();
    }
  }

  void time_today(const Machine& today) {
    NodeCounts counts(today.groups.size());
    std::ranges::transform(today.groups, counts.begin(), &NodeGroup::count);
    const Capacity capacity(partitions_.back(), mix_, counts, homes_, carrier_);
    if (const std::string obstacle = capacity.obstacle_on(counts); !obstacle.empty()) {
      plan_.notes.push_back(
          fmt::format("No throughput is given, since on today's cluster {}.", obstacle));
      return;
    }
    Offer& offer = plan_.today.emplace();
    capacity.describe(counts, true, offer);
    offer.bill = Prices(today).bill(counts, offer.seconds, options_.tariff, true);
    plan_.todays_queue = queue_outlook(mix_, offer, options_.demands);
  }

  [[nodiscard]] std::optional<Offer> offer_of(std::size_t m, const std::optional<Sized>& size,
                                              bool with_jobs = true) const {
    if (!size || size->time.seconds > options_.tariff.lifetime_seconds()) return std::nullopt;
    Offer offer{m};
    capacities_[m].describe(size->counts, with_jobs, offer);
    offer.bill = size->bill;
    offer.chance = size->chance;
    offer.acceptable = size->acceptable;
    if (const auto& today = plan_.today) {
      offer.throughput =
          relative_to(*today, offer, same_hardware(*options_.today, *today, machines_[m], offer));
    }
    return offer;
  }

  void consider(std::size_t m) {
    const Machine& machine = machines_[m];
    Contender& contender = contenders_[m];
    const PlanTerms& terms = contender.terms;
    const NodeCounts caps = terms.caps(machine);
    // The offer's own size is shown too, unless the user rules it out.
    NodeCounts most = caps;
    for (std::size_t g = 0; g < most.size() && !options_.most_nodes; ++g) {
      most[g] = std::max(most[g], machine.groups[g].count);
    }
    Capacity& capacity = capacities_.emplace_back(partitions_[m], mix_, most, homes_, carrier_);
    require_fixed_problems();
    Sizer& sizer = sizers_.emplace_back(machine, capacity, terms);
    contender.sizer = &sizer;
    const Choice choice = sizer.choose(terms);
    recommended_.push_back(choice.recommended);

    Plan::Candidate& candidate = plan_.candidates.emplace_back();
    candidate.rented = terms.prices.all_rented();
    candidate.missing = terms.prices.missing();
    std::ranges::copy(unstated_memory_[m], std::back_inserter(candidate.missing));
    candidate.cheapest = offer_of(m, choice.cheapest);
    candidate.fastest = offer_of(m, choice.fastest ? choice.fastest : choice.nearest_miss);
    candidate.recommended = offer_of(m, choice.recommended);
    if (machine.nodes() <= options_.most_nodes.value_or(machine.nodes())) {
      candidate.as_offered = offer_of(m, sizer.assess(sizer.offered(), terms));
    }
    for (const Sized& size : choice.frontier)
      candidate.frontier.push_back(*offer_of(m, size, false));
    for (const auto* offer : {&candidate.as_offered, &candidate.fastest, &candidate.recommended}) {
      if (*offer) candidate.evidence = evidence_for(machine, mix_, **offer);
    }
    if (!choice.recommended) {
      const bool runs_at_all = capacity.obstacle_on(most).empty();
      candidate.obstacle = choice.nearest_miss ? why_unacceptable(*choice.nearest_miss, terms)
                           : runs_at_all
                               ? "whatever can run the jobs is over " + first_limit(sizer, terms)
                               : capacity.obstacle_on(most);
      return;
    }
    contender.merit = choice.recommended->merit(terms);
    candidate.limited_by = sizer.limit_on(choice.recommended->counts, terms);
    candidate.queue = queue_outlook(mix_, *candidate.recommended, options_.demands);
  }

  /// A problem that fills the memory would be done soonest on the smallest node.
  void require_fixed_problems() const {
    for (std::size_t j = 0; j < mix_.jobs.size(); ++j) {
      std::pair<double, double> flops{HUGE_VAL, 0};
      for (const Capacity& capacity : capacities_) capacity.span_flops(j, flops);
      if (flops.second <= 1.01 * flops.first) continue;
      throw InputError(
          fmt::format("the problem of {} grows with the nodes, so its times cannot be compared",
                      in_quotes(mix_.jobs[j].label())),
          "fix its size, as with n for hpl, or compare rates with hlogn predict");
    }
  }

  static std::string first_limit(const Sizer& sizer, const PlanTerms& terms) {
    const char* broken = terms.broken_by(sizer.offered());
    const std::string limit = broken == nullptr ? "nodes" : broken;
    return limit == "budget" || limit == "capital" ? "the " + limit : "the limit on " + limit;
  }

  void keep_best_of_all(const Plan::Candidate& candidate) {
    const auto price = [&](const Offer& it) {
      return priced_ ? *it.bill.cost : it.bill.node_hours;
    };
    if (!plan_.cheapest || price(*candidate.cheapest) < price(*plan_.cheapest)) {
      plan_.cheapest = candidate.cheapest;
    }
    if (!plan_.fastest || candidate.fastest->seconds < plan_.fastest->seconds) {
      plan_.fastest = candidate.fastest;
    }
  }

  /// The cost of holding it for the lifetime, for each pass through the mix.
  [[nodiscard]] double cost_of_work(std::size_t m) const {
    const Sized& size = *recommended_[m];
    Tariff tariff = options_.tariff;
    tariff.rent = false;
    return *contenders_[m].terms.prices.bill(size.counts, 0, tariff, true).cost * size.time.seconds;
  }

  void choose_winner() {
    std::vector<std::size_t> order;
    for (std::size_t m = 0; m < machines_.size(); ++m) {
      if (!recommended_[m]) continue;
      order.push_back(m);
      keep_best_of_all(plan_.candidates[m]);
    }
    if (order.empty()) return;
    std::ranges::stable_sort(order, {}, [&](std::size_t m) { return contenders_[m].merit; });
    plan_.recommended = plan_.candidates[order[0]].recommended;
    plan_.evidence = plan_.candidates[order[0]].evidence;
    if (priced_)
      plan_.best_value = std::ranges::min(order, {}, [&](auto m) { return cost_of_work(m); });
    if (machines_.size() > 1) plan_.tipping_points = find_tipping_points(contenders_, order[0]);
    if (order.size() > 1) weigh_chances(order);
  }

  /// A cost is as uncertain as the time: slower nodes need more of them, or are held for longer.
  void weigh_chances(const std::vector<std::size_t>& order) {
    std::vector<MixTime> merits;
    std::vector<std::size_t> like;
    for (const std::size_t m : order) {
      const auto is_like = [&](std::size_t other) {
        return other == m || same_hardware(machines_[m], *plan_.candidates[m].recommended,
                                           machines_[other], *plan_.candidates[other].recommended);
      };
      like.push_back(std::ranges::find_if(order, is_like) - order.begin());
      const MixTime& time = recommended_[m]->time;
      const double merit = contenders_[m].merit;
      merits.push_back({merit, merit * time.low / time.seconds, merit * time.high / time.seconds});
    }
    plan_.evidence = std::max(*plan_.evidence, plan_.candidates[order[1]].evidence);
    const std::vector<double> chances = chances_of_least(merits, like, *plan_.evidence);
    for (std::size_t i = 0; i < order.size(); ++i)
      plan_.candidates[order[i]].chance_best = chances[i];
    plan_.certainty = chances[0];
    plan_.too_close = chances[0] < kClearWin;
    for (std::size_t i = 0; i < 2 && plan_.too_close; ++i) {
      const Machine& machine = machines_[order[i]];
      const Offer& offer = *plan_.candidates[order[i]].recommended;
      plan_.ask_for.push_back(machine.name + ": " + log_to_ask_for(machine, mix_.jobs, offer));
    }
  }

  std::span<const Machine> machines_;
  const Mix& mix_;
  const PlanOptions& options_;
  Plan plan_;
  bool priced_ = true;
  /// Of each Machine, and then of today's.
  std::deque<Partitions> partitions_;
  std::vector<std::vector<std::string>> unstated_memory_;
  Homes homes_;
  JobCarrier carrier_;
  std::deque<Capacity> capacities_;
  std::deque<Sizer> sizers_;
  std::vector<Contender> contenders_;
  std::vector<std::optional<Sized>> recommended_;
};

}  // namespace

Plan make_plan(std::span<const Machine> machines, const Mix& mix, const PlanOptions& options) {
  check_plan(machines, mix, options);
  return Planner(machines, mix, options).make();
}

}  // namespace hlogn
