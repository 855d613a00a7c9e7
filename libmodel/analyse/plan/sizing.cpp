#include "analyse/plan/sizing.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <hlogn/units.hpp>

#include "analyse/plan/chances.hpp"

namespace hlogn {
namespace {

/// More nodes have to be this much faster to be named the fastest.
constexpr double kClearGain = 0.999;
/// However much the limits allow.
constexpr std::int64_t kMostBought = 1 << 20;
/// With several partitions, the split is sought at this many levels of spending to each doubling.
constexpr double kLevelsPerDoubling = 6;
/// Beyond this many partitions, spending is not moved between each two.
constexpr std::size_t kMostPaired = 4;

/// The largest count up to `most` for which `holds`, which it is taken to do for `least`.
std::int64_t last_that(std::int64_t least, std::int64_t most, const auto& holds) {
  while (least < most) {
    const std::int64_t middle = (least + most + 1) / 2;
    if (holds(middle)) {
      least = middle;
    } else {
      most = middle - 1;
    }
  }
  return least;
}

std::int64_t total_of(const NodeCounts& counts) {
  return std::reduce(counts.begin(), counts.end());
}

void keep_cheaper(const Sized& size, bool priced, std::optional<Sized>& cheapest) {
  if (!cheapest || size.price(priced) < cheapest->price(priced) * (1 - 1e-12)) cheapest = size;
}

void keep_faster(const Sized& size, std::optional<Sized>& fastest) {
  if (!fastest || size.time.seconds < kClearGain * fastest->time.seconds) fastest = size;
}

const Sized& fastest_efficient(const std::vector<Sized>& frontier, double least_efficiency) {
  const auto hours = [](const Sized& size) { return size.bill.node_hours; };
  const double fewest = hours(*std::ranges::min_element(frontier, {}, hours));
  return *std::find_if(frontier.rbegin(), frontier.rend(),
                       [&](const Sized& size) { return hours(size) * least_efficiency <= fewest; });
}

}  // namespace

Bill PlanTerms::bill(const NodeCounts& counts, double seconds) const {
  // Beside a purchase, a cloud has to give the same throughput for as long.
  const bool for_life = period || options.goal() == PlanOptions::Goal::Limits;
  return prices.bill(counts, seconds, options.tariff, for_life);
}

const char* PlanTerms::broken_by(const NodeCounts& counts, double seconds) const {
  const Bill whole = bill(counts, seconds);
  const auto over = [](const std::optional<double>& amount, const std::optional<double>& limit) {
    return limit && amount > *limit * (1 + 1e-12);
  };
  if (over(whole.cost, options.budget)) return "budget";
  if (over(whole.purchase, options.capital)) return "capital";
  if (over(whole.kw, options.most_kw)) return "kilowatts";
  if (over(whole.racks, options.most_racks)) return "racks";
  return total_of(counts) > options.most_nodes.value_or(INT64_MAX) ? "nodes" : nullptr;
}

NodeCounts PlanTerms::caps(const Machine& machine) const {
  NodeCounts caps;
  for (std::size_t g = 0; g < machine.groups.size(); ++g) {
    const std::int64_t own = machine.groups[g].count;
    const std::int64_t most = options.most_nodes.value_or(options.tariff.rent ? own : kMostBought);
    NodeCounts alone(machine.groups.size());
    const std::int64_t cap = last_that(0, most, [&](std::int64_t nodes) {
      alone[g] = nodes;
      return broken_by(alone) == nullptr;
    });
    // A cloud takes none of the site's kilowatts.
    alone[g] = kMaxNodes;
    caps.push_back(options.most_nodes || cap < most || broken_by(alone) != nullptr ? cap : own);
  }
  return caps;
}

Sizer::Sizer(const Machine& machine, Capacity& capacity, const PlanTerms& terms)
    : machine_(machine), capacity_(capacity), weights_(machine.groups.size(), 1) {
  for (std::size_t g = 0; g < weights_.size() && terms.prices.unpriced().empty(); ++g) {
    Tariff share = terms.options.tariff;
    share.rent = true;
    NodeCounts one(weights_.size());
    one[g] = 1;
    weights_[g] = *terms.prices.bill(one, kSecondsPerHour, share, false).cost;
  }
  for (std::size_t g = 0; g < weights_.size(); ++g) {
    split_.push_back(weights_[g] * machine.groups[g].count / spending(offered()));
  }
  if (weights_.size() > 1) {
    try_levels(terms);
  } else {
    for (const std::int64_t nodes : node_counts(terms.caps(machine)[0])) tried_.insert({nodes});
  }
}

NodeCounts Sizer::offered() const {
  NodeCounts counts(weights_.size());
  std::ranges::transform(machine_.groups, counts.begin(), &NodeGroup::count);
  return counts;
}

double Sizer::spending(const NodeCounts& counts) const {
  double sum = 0;
  for (const std::size_t g : capacity_.partitions().groups) sum += weights_[g] * counts[g];
  return sum;
}

NodeCounts Sizer::largest(const Split& split, const NodeCounts& caps,
                          const Allowed& allowed) const {
  NodeCounts counts(caps.size());
  const auto spend = [&](double amount) {
    for (std::size_t g = 0; g < caps.size(); ++g) {
      counts[g] = static_cast<std::int64_t>(
          std::min<double>(amount * split[g] / weights_[g] + 1e-6, caps[g]));
    }
    return allowed(counts);
  };
  double low = std::ranges::min(weights_) / 2;
  double high = 1e3 * spending(caps) + low;
  for (int step = 0; step < 32; ++step) {
    const double middle = std::sqrt(low * high);
    (spend(middle) ? low : high) = middle;
  }
  spend(low);
  // What is left may still buy nodes of a cheaper kind.
  for (const std::size_t g : capacity_.partitions().groups) {
    if (split[g] == 0) continue;
    NodeCounts more = counts;
    counts[g] = last_that(counts[g], caps[g], [&](std::int64_t nodes) {
      more[g] = nodes;
      return allowed(more);
    });
  }
  return counts;
}

std::vector<Sizer::Split> Sizer::neighbours(const Split& split, double step) const {
  const std::vector<std::size_t>& groups = capacity_.partitions().groups;
  std::vector<Split> near;
  for (const std::size_t from : groups) {
    const double moved = std::min(step, split[from]);
    for (const std::size_t to : groups) {
      if (to == from || moved == 0 || groups.size() > kMostPaired) continue;
      near.push_back(split);
      near.back()[from] -= moved;
      near.back()[to] += moved;
    }
    // Against all the others, in their proportions.
    for (const double own : {split[from] - moved, std::min(split[from] + step, 1.0)}) {
      if (groups.size() == 2 || split[from] > 1 - 1e-9) continue;
      near.push_back(split);
      for (double& part : near.back()) part *= (1 - own) / (1 - split[from]);
      near.back()[from] = own;
    }
  }
  return near;
}

NodeCounts Sizer::without_idle_nodes(NodeCounts counts) {
  const double seconds = capacity_.time_on(counts).seconds;
  if (std::isinf(seconds)) return counts;
  for (const std::size_t g : capacity_.partitions().groups) {
    NodeCounts fewer = counts;
    const auto spare = [&](std::int64_t nodes) {
      fewer[g] = counts[g] - nodes;
      return capacity_.time_on(fewer).seconds <= seconds * (1 + 1e-9);
    };
    if (counts[g] > 0 && spare(1)) counts[g] -= last_that(1, counts[g], spare);
  }
  return counts;
}

/// A pattern search. Throughput is concave in the nodes, but for their rounding, so it has one
/// peak.
NodeCounts Sizer::best_within(const PlanTerms& terms, double most_spending) {
  if (weights_.size() == 1) return terms.caps(machine_);
  const NodeCounts caps = terms.caps(machine_);
  const Allowed allowed = [&](const NodeCounts& counts) {
    return spending(counts) <= most_spending && terms.broken_by(counts) == nullptr;
  };
  NodeCounts best = largest(split_, caps, allowed);
  // With nothing to share out, the partitions keep the proportions of the offer.
  if (terms.options.goal() == PlanOptions::Goal::Size) return without_idle_nodes(best);
  const auto improves = [&](const Split& split) {
    NodeCounts counts = largest(split, caps, allowed);
    if (!(capacity_.time_on(counts).seconds < capacity_.time_on(best).seconds * (1 - 1e-9)))
      return false;
    best = std::move(counts);
    split_ = split;
    return true;
  };
  improves(Split(caps.size(), 1.0 / caps.size()));
  for (const std::size_t g : capacity_.partitions().groups) {
    Split alone(caps.size());
    alone[g] = 1;
    improves(alone);
  }
  const double finest =
      std::ranges::min(weights_) / std::min(most_spending, spending(caps) + 1e-300) / 4;
  for (double step = 0.5; step > std::max(finest, 1e-4);) {
    // A peak that is flat to within the rounding is passed by looking further than one step.
    const auto moves = [&](double by) {
      return std::ranges::any_of(neighbours(split_, by), improves);
    };
    if (!moves(step) && !moves(1.5 * step)) step /= 2;
  }
  return without_idle_nodes(best);
}

void Sizer::try_levels(const PlanTerms& terms) {
  const NodeCounts top = best_within(terms, HUGE_VAL);
  const Split of_top = split_;
  tried_.insert(top);
  if (terms.broken_by(offered()) == nullptr) tried_.insert(offered());
  const double step =
      std::exp2(std::max(1.0, 1.0 * weights_.size() / kMostPaired) / kLevelsPerDoubling);
  const auto in_time = [&](double level) {
    const NodeCounts counts = best_within(terms, level);
    tried_.insert(counts);
    return assess(counts, terms).chance >= terms.options.confidence;
  };
  double enough = HUGE_VAL;
  for (double level = spending(top); level >= std::ranges::min(weights_);) {
    if (in_time(level)) enough = level;
    level /= step;
  }
  // The least that meets the deadline lies between two levels.
  for (double low = enough / step;
       std::isfinite(enough) && enough - low > std::ranges::min(weights_) / 2;) {
    const double middle = (low + enough) / 2;
    (in_time(middle) ? enough : low) = middle;
  }
  split_ = of_top;
}

Sized Sizer::assess(const NodeCounts& counts, const PlanTerms& terms) {
  Sized size{counts, capacity_.time_on(counts)};
  if (std::isinf(size.time.seconds)) return size;
  for (double* time : {&size.time.seconds, &size.time.low, &size.time.high}) *time /= terms.speed;
  const PlanOptions& options = terms.options;
  size.bill = terms.bill(counts, size.time.seconds);
  if (options.deadline) size.chance = chance_below(size.time, *options.deadline);
  size.acceptable = size.chance.value_or(1) >= options.confidence &&
                    size.time.seconds <= options.tariff.lifetime_seconds() &&
                    terms.broken_by(counts, size.time.seconds) == nullptr;
  return size;
}

Choice Sizer::choose(const PlanTerms& terms) {
  const PlanOptions& options = terms.options;
  std::vector<NodeCounts> all(tried_.begin(), tried_.end());
  if (options.goal() == PlanOptions::Goal::Limits) {
    const Split before = split_;
    all.push_back(best_within(terms, HUGE_VAL));
    split_ = before;
  }
  std::ranges::stable_sort(all, {}, [&](const NodeCounts& counts) { return spending(counts); });
  Choice choice;
  for (const NodeCounts& counts : all) {
    const Sized size = assess(counts, terms);
    if (std::isinf(size.time.seconds)) continue;
    if (size.time.seconds <= options.tariff.lifetime_seconds() &&
        (choice.frontier.empty() ||
         size.time.seconds < kClearGain * choice.frontier.back().time.seconds)) {
      choice.frontier.push_back(size);
    }
    keep_faster(size, size.acceptable ? choice.fastest : choice.nearest_miss);
    // Of jobs that keep coming, the cheapest has to keep up.
    if (size.acceptable &&
        (options.deadline || size.time.seconds <= terms.period.value_or(HUGE_VAL))) {
      keep_cheaper(size, terms.priced, choice.cheapest);
    }
  }
  if (!choice.fastest) return choice;
  if (!choice.cheapest) choice.cheapest = choice.fastest;
  switch (options.goal()) {
    case PlanOptions::Goal::Deadline:
      choice.recommended = choice.cheapest;
      break;
    case PlanOptions::Goal::Limits:
      choice.recommended = choice.fastest;
      break;
    case PlanOptions::Goal::Size:
      choice.recommended = fastest_efficient(choice.frontier, options.least_efficiency);
  }
  return choice;
}

std::string Sizer::limit_on(const NodeCounts& counts, const PlanTerms& terms) const {
  const NodeCounts caps = terms.caps(machine_);
  const double seconds = capacity_.time_on(counts).seconds;
  for (const std::size_t g : capacity_.partitions().groups) {
    NodeCounts more = counts;
    if (more[g]++ == 0) continue;
    // The fastest is the first that comes this near to the most that may be had.
    more[g] += static_cast<std::int64_t>(counts[g] * (1 - kClearGain) * 2);
    if (const char* limit = terms.broken_by(more, seconds)) return limit;
    if (more[g] > caps[g]) return "nodes";
  }
  return {};
}

}  // namespace hlogn
