#include "place/prices.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <hlogn/machine.hpp>

namespace hlogn::dataflow {
namespace {

// All assumed. Plain C reaches this part of the rate that the probes' tuned loops do.
constexpr double kPlainCode = 0.1;
constexpr double kLeastFiringSeconds = 5e-9;
/// Two calibrations of one processor differ by less than this in a rate's logarithm.
constexpr double kSameRate = 0.25;

/// Stands in for whatever the Machine lacks: 10 Gbit/s Ethernet, PCIe 3 and modest processors.
const NodeGroup& typical_node() {
  static const NodeGroup kTypical = [] {
    const auto rate = [](double value) { return RateTable{{{1, 1, {value, 0}}}}; };
    NodeGroup group{.gpus = 1};
    group.cpu = {.fp64 = rate(20e9), .bandwidth = rate(10e9)};
    group.gpu = {.fp64 = rate(5e12), .bandwidth = rate(500e9), .queued_launch = rate(5e-6)};
    const auto path = [&](const std::string& name, double latency, double bandwidth) {
      group.stages[name] = {.time = Curve::line({latency, 0}, {1 / bandwidth, 0}, {})};
      group.paths[name] = {name};
    };
    path("host.inter", 20e-6, 1.1e9);
    path("host.intra", 1e-6, 5e9);
    path("h2d", 8e-6, 12e9);
    path("d2h", 8e-6, 12e9);
    return group;
  }();
  return kTypical;
}

const RateTable& table(const NodeGroup& group, bool on_gpu, RateTable Processor::* which) {
  const RateTable& own = (on_gpu ? group.gpu : group.cpu).*which;
  return own.known() ? own : (on_gpu ? typical_node().gpu : typical_node().cpu).*which;
}

std::vector<const Stage*> stages_on(const NodeGroup& group, std::string_view path) {
  const NodeGroup& owner = group.paths.contains(path) ? group : typical_node();
  std::vector<const Stage*> stages;
  for (const std::string& name : owner.paths.find(path)->second) {
    stages.push_back(&owner.stages.at(name));
  }
  return stages;
}

/// A large message's measured overhead includes waiting for the wire, which a thread that polls
/// does not. So the line of small messages is carried on.
double working_time(const Stage& stage, const Curve& overhead, double bytes) {
  constexpr double kSmall = 1024;
  if (!overhead.known()) return stage.time.at(1).value / 4;
  return std::clamp(overhead.range_at(std::min(bytes, kSmall)).at(bytes), 0.0,
                    overhead.at(bytes).value);
}

PathPrice path_price(const NodeGroup& group, std::string_view path, double bytes) {
  PathPrice price;
  for (const Stage* stage : stages_on(group, path)) {
    if (const double period = stage->period({bytes}).value; period > price.period) {
      price.period = period;
      price.opposed = std::min(stage->period({bytes, 1, 1, true}).value - period, period);
    }
    price.latency += stage->transfer({bytes}).value;
    price.send += working_time(*stage, stage->send_overhead, bytes);
    price.receive += working_time(*stage, stage->receive_overhead, bytes);
  }
  return price;
}

}  // namespace

Prices::Prices(const Machine* machine, const std::vector<Rank>& ranks, const Costs& costs)
    : machine_(machine), costs_(costs) {
  for (const Rank& rank : ranks) {
    const NodeGroup& group = group_for(rank);
    kind_of_.push_back(static_cast<int>(std::ranges::find(kinds_, &group) - kinds_.begin()));
    if (kind_of_.back() == kinds()) kinds_.push_back(&group);
    const auto note = [&](bool used, std::string_view path, const char* what) {
      for (const Stage* stage : stages_on(group, path)) {
        if (used && stage->time.origin.provenance == Provenance::Assumed) assumed_.insert(what);
      }
    };
    note(rank.host > 0, "host.inter", "the network");
    note(&rank != ranks.data() && rank.host == 0, "host.intra", "messages within a node");
    note(rank.gpu >= 0, "h2d", "copies to and from the GPU");
  }
}

/// The groups fill in order, again and again. A rank that has a GPU where its group has none gets
/// the first group that has.
const NodeGroup& Prices::group_for(const Rank& rank) const {
  if (machine_ == nullptr || machine_->nodes() == 0) return typical_node();
  const std::vector<NodeGroup>& groups = machine_->groups;
  auto group = groups.begin();
  for (std::int64_t host = rank.host % machine_->nodes(); host >= group->count; ++group) {
    host -= group->count;
  }
  const auto with_gpu = std::ranges::find_if(groups, [](auto& one) { return one.gpus > 0; });
  return rank.gpu >= 0 && group->gpus == 0 && with_gpu != groups.end() ? *with_gpu : *group;
}

const std::string& Prices::name_of(int kind) const { return kinds_[kind]->name; }

double Prices::slower_than(const std::string& group, int kind, bool on_gpu) const {
  if (machine_ == nullptr) return 1;
  const auto timed = std::ranges::find(machine_->groups, group, &NodeGroup::name);
  if (timed == machine_->groups.end()) return 1;
  const NodeGroup& own = *kinds_[kind];
  const auto loss = [&](RateTable Processor::* which) {
    constexpr double kBeyondCaches = 1e15;
    return std::log(table(*timed, on_gpu, which).at(1, kBeyondCaches).value /
                    table(own, on_gpu, which).at(1, kBeyondCaches).value);
  };
  // Nothing tells whether flops or memory bound the code, so it takes the middle of the two.
  const double mean = (loss(&Processor::fp64) + loss(&Processor::bandwidth)) / 2;
  const bool one_model =
      on_gpu ? timed->gpu.model == own.gpu.model : timed->cpu.model == own.cpu.model;
  return one_model && std::abs(mean) < kSameRate ? 1 : std::exp(mean);
}

FiringPrice Prices::firing(const Node& node, double token_bytes, int kind) const {
  const auto found = costs_.find(node.name);
  const NodeCost cost = found != costs_.end() ? found->second : NodeCost{};
  if (cost.token_bytes > 0 && cost.token_bytes != token_bytes) {
    throw InputError(fmt::format("the cost of {} is for firings of {} bytes, and they now have {}",
                                 in_quotes(node.name), cost.token_bytes, token_bytes),
                     "record the costs again at this size");
  }
  const NodeGroup& group = *kinds_[kind];
  const auto seconds = [&](bool on_gpu, double timed, const std::string& timed_on) {
    if (timed > 0) return timed * slower_than(timed_on, kind, on_gpu);
    const double bytes = node.bytes > 0 ? node.bytes : token_bytes;
    return std::max({node.flops / kPlainCode / table(group, on_gpu, &Processor::fp64).at(1).value,
                     bytes / table(group, on_gpu, &Processor::bandwidth).at(1, bytes).value,
                     kLeastFiringSeconds});
  };
  return {seconds(false, cost.cpu_seconds, cost.cpu_group),
          seconds(true, cost.gpu_seconds, cost.gpu_group),
          table(group, true, &Processor::queued_launch).at(1).value};
}

MessagePrice Prices::message(double bytes, int kind) const {
  const NodeGroup& group = *kinds_[kind];
  const auto copy = [&](bool on_gpu) {
    return 2 * bytes / table(group, on_gpu, &Processor::bandwidth).at(1, 2 * bytes).value;
  };
  return {path_price(group, "host.inter", bytes),
          path_price(group, "host.intra", bytes),
          path_price(group, "h2d", bytes),
          path_price(group, "d2h", bytes),
          copy(false),
          copy(true)};
}

}  // namespace hlogn::dataflow
