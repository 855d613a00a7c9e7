#include "evaluate/timeline.hpp"

#include <algorithm>

namespace hlogn {
namespace {

void add_each(std::vector<Cost>& to, const std::vector<Cost>& from, double times = 1) {
  for (std::size_t s = 0; s < to.size(); ++s) to[s].add(from[s], times);
}

/// Computing comes first in the breakdown: collaboration is only what it does not hide.
Cost at_once(const std::vector<Cost>& branches) {
  Cost cost = *std::ranges::max_element(branches, {}, [](auto& b) { return b.parts.compute; });
  double longest = 0;
  double busy = 0;
  for (const Cost& branch : branches) {
    longest = std::max(longest, branch.total());
    busy += branch.busy;
  }
  const double exposed = std::max(longest, busy) - cost.total();
  Cost others;
  for (const Cost& branch : branches) others.add(branch);
  others.add(cost, -1);
  if (exposed > 0 && others.total() > 0) cost.add(others, exposed / others.total());
  cost.busy = busy;
  return cost;
}

}  // namespace

Timeline::Timeline(const Placement& placement)
    : placement_(&placement), head_(placement.slices().size()), tail_(head_.size()) {}

Timeline::Timeline(const Placement& placement, std::vector<Cost> alone)
    : placement_(&placement), head_(std::move(alone)), tail_(head_.size()) {}

Timeline::Timeline(const Placement& placement, const Cost& together) : Timeline(placement) {
  if (together.total() > 0) middle_ = together;
}

void Timeline::append(const Timeline& next) {
  add_each(middle_ ? tail_ : head_, next.head_);
  if (!next.middle_) return;
  if (middle_) {
    middle_->add(meet(tail_));
    middle_->add(*next.middle_);
  } else {
    middle_ = next.middle_;
  }
  tail_ = next.tail_;
}

Timeline Timeline::repeated(double times) const {
  if (times == 0) return Timeline(*placement_);
  Timeline all = *this;
  if (middle_) {
    std::vector<Cost> between = tail_;
    add_each(between, head_);
    all.middle_->add(meet(between), times - 1);
    all.middle_->add(*middle_, times - 1);
  } else {
    add_each(all.head_, head_, times - 1);
  }
  return all;
}

Timeline Timeline::overlap(std::span<const Timeline> branches) {
  Timeline all(*branches.front().placement_);
  for (std::size_t s = 0; s < all.head_.size(); ++s) {
    std::vector<Cost> costs;
    for (const Timeline& branch : branches) {
      costs.push_back(branch.middle_ ? branch.finish() : branch.head_[s]);
    }
    all.head_[s] = at_once(costs);
  }
  // If any branch communicates, the slices meet at the end.
  if (std::ranges::any_of(branches, [](auto& b) { return b.middle_.has_value(); })) {
    all.middle_.emplace();
  }
  return all;
}

Cost Timeline::finish() const {
  Cost cost = meet(head_);
  if (middle_) {
    cost.add(*middle_);
    cost.add(meet(tail_));
  }
  return cost;
}

Cost Timeline::meet(const std::vector<Cost>& costs) const {
  Cost slowest = *std::max_element(costs.begin(), costs.end());
  double imbalance = 0;
  for (std::size_t s = 0; s < costs.size(); ++s) {
    imbalance += (slowest.parts.compute - costs[s].parts.compute) * placement_->slices()[s].ranks;
  }
  imbalance = std::max(imbalance / placement_->ranks(), 0.0);
  slowest.parts.compute -= imbalance;
  slowest.parts.waiting += imbalance;
  return slowest;
}

}  // namespace hlogn
