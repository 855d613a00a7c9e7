// The questions that the runtimes ask, of a Machine or of none.
#include <algorithm>
#include <cmath>

#include <hlogn/stage_cost.hpp>

#include "cost/paths.hpp"
#include "cost/timed.hpp"

namespace hlogn {
namespace {

Path path_of(const NodeGroup& group, std::string_view path) {
  return {group.paths.contains(path) ? group : typical_node(), path};
}

const RateTable& table_of(const NodeGroup& group, bool on_gpu, RateTable Processor::* which) {
  const RateTable& own = (on_gpu ? group.gpu : group.cpu).*which;
  return own.known() ? own : (on_gpu ? typical_node().gpu : typical_node().cpu).*which;
}

/// A large message's measured overhead includes waiting for the wire, which a thread that polls
/// does not. So the line of small messages is carried on.
double working_time(const Curve& overhead, double bytes, double measured) {
  constexpr double kSmall = 1024;
  if (!overhead.known()) return measured;
  return std::clamp(overhead.range_at(std::min(bytes, kSmall)).at(bytes), 0.0, measured);
}

}  // namespace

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

PathPrice path_price(const NodeGroup& group, std::string_view path, double bytes) {
  PathPrice price;
  const Path way = path_of(group, path);
  for (const Path::Leg& leg : way.legs()) {
    const Stage& stage = *leg.stage;
    const StageTerms terms(stage, bytes, false);
    if (const double period = terms.own_period.value; period > price.period) {
      price.period = period;
      price.opposed = std::min(StageTerms(stage, bytes, true).own_period.value - period, period);
    }
    price.assumed = price.assumed || stage.time.origin.provenance == Provenance::Assumed;
    price.latency += terms.alone.value;
    price.send += working_time(stage.send_overhead, bytes, terms.send);
    price.receive += working_time(stage.receive_overhead, bytes, terms.receive);
  }
  return price;
}

double path_seconds(const NodeGroup& group, std::string_view path, double bytes,
                    double chunk_bytes) {
  return path_of(group, path).demand({bytes}, chunk_bytes).total();
}

double kernel_seconds(const NodeGroup& group, bool on_gpu, double flops, double bytes) {
  return std::max(flops / table_of(group, on_gpu, &Processor::fp64).at(1).value,
                  bytes / table_of(group, on_gpu, &Processor::bandwidth).at(1, bytes).value);
}

double launch_seconds(const NodeGroup& group) {
  return table_of(group, true, &Processor::queued_launch).at(1).value;
}

double slowdown(const NodeGroup& timed_on, const NodeGroup& group, bool on_gpu) {
  const auto loss = [&](RateTable Processor::* which) {
    return std::log(table_of(timed_on, on_gpu, which).at(1, kUncached).value /
                    table_of(group, on_gpu, which).at(1, kUncached).value);
  };
  // Nothing tells whether flops or memory bound the code, so it takes the middle of the two.
  const double mean = (loss(&Processor::fp64) + loss(&Processor::bandwidth)) / 2;
  const bool one_model =
      on_gpu ? timed_on.gpu.model == group.gpu.model : timed_on.cpu.model == group.cpu.model;
  return one_model && std::abs(mean) < kSameRate ? 1 : std::exp(mean);
}

}  // namespace hlogn
