#include "contract/expectations.hpp"

#include <cmath>

#include <fmt/format.h>

#include <hlogn/calibrate/calibrate.hpp>
#include <hlogn/calibrate/ratings.hpp>
#include <hlogn/deviations.hpp>
#include <hlogn/predict.hpp>

#include "fit/priors.hpp"

namespace hlogn {
namespace {

constexpr double kZ99 = 2.5758;
/// The size at which a contract's sum over GPUs is timed.
constexpr double kContractSum = 1 << 30;
constexpr double kFarBeyondCaches = 1e12;

bool is_typical(const Origin& origin) { return origin.source == kTypicalSource; }

std::optional<Expected> from_figure(Estimate figure, const Origin& origin) {
  if (is_typical(origin)) return std::nullopt;
  const double reach = std::exp(kZ90 * std::max(figure.relative(), deviation::kLoneFigure));
  const bool timed = origin.provenance < Provenance::Published;
  return Expected{figure.value, figure.value / reach, figure.value * reach,
                  timed ? kOurPrediction : "the spec sheet"};
}

const Origin& slope_origin_of(const Curve& curve) {
  return curve.slope_origin ? *curve.slope_origin : curve.origin;
}

std::optional<Expected> rate_of_stage(const Stage& stage) {
  const Curve& curve = stage.gap.known() ? stage.gap : stage.time;
  const Estimate per_byte = curve.ranges.back().per_byte;
  return from_figure(Estimate{1, per_byte.relative()} * (1 / per_byte.value),
                     slope_origin_of(curve));
}

Expected as_rate(double amount, const Prediction& run) {
  return {amount / run.seconds, amount / run.high, amount / run.low};
}

std::optional<Expected> rating(const Machine& machine, const std::string& test, std::int64_t nodes,
                               const Measurement* run) {
  const NodeGroup& group = machine.groups[0];
  const Processor& processor = group.gpus > 0 ? group.gpu : group.cpu;
  if (!processor.of_roofline.contains(test == "hpl" ? kHplKernel : kHpcgKernel))
    return std::nullopt;
  // A vendor may choose the layout, and HPL's order. HPCG's size is bound by its own rules.
  Settings settings;
  if (run != nullptr && test == "hpl" && run->settings.contains("n"))
    settings["n"] = run->settings.at("n");
  const Prediction predicted = Predictor(machine, load_workload(test), settings).predict({nodes});
  return as_rate(predicted.counted_flops, predicted);
}

std::optional<Expected> sum_over_gpus(const Machine& machine, std::int64_t nodes,
                                      const Measurement* run) {
  const NodeGroup& group = machine.groups[0];
  const int each = run != nullptr ? run->ranks_per_node : group.gpus;
  if (group.gpus == 0 || nodes * each < 2) return std::nullopt;
  const std::string& link = group.paths.at(nodes > 1 ? "nccl.inter" : "nccl.intra").front();
  if (is_typical(slope_origin_of(group.stages.at(link).time))) return std::nullopt;
  const double bytes = run != nullptr ? run->bytes : kContractSum;
  const CollectiveQuery query{.collective = "allreduce", .bytes = bytes, .memory = "nccl"};
  Expected rate = as_rate(bus_bandwidth(bytes, 1, 1.0 * nodes * each),
                          predict_collective(machine, query, {nodes, each}));
  if (nodes > 1 && bytes >= kContractSum) {
    // So large a sum only waits for the NICs, and is as sure as their rate.
    const Expected nics = rate_of_stage(group.stages.at(link)).value();
    rate.low = std::max(rate.low, rate.value * nics.low / nics.value);
    rate.high = std::min(rate.high, rate.value * nics.high / nics.value);
  }
  return rate;
}

Expected application_time(const Machine& machine, const Workload& workload, std::int64_t nodes,
                          const Measurement* run) {
  Settings settings;
  Layout layout{nodes};
  if (run != nullptr) {
    for (const auto& [name, value] :
         {std::pair{"steps", run->run->steps}, {"size", run->run->size}}) {
      // A program that was fitted without them counts those of its runs as 1.
      const WorkloadParameter* parameter = workload.parameter(name);
      if (value > 0 && parameter != nullptr && parse_number(parameter->fallback) > 1) {
        settings[name] = fmt::format("{}", value);
      }
    }
    if (run->ranks_per_node > 0) layout.ranks_per_node = run->ranks_per_node;
    if (run->threads > 0) layout.threads = run->threads;
  }
  const Prediction predicted = Predictor(machine, workload, settings).predict(layout);
  return {predicted.seconds, predicted.low, predicted.high};
}

/// Of a parameter of the application's workload; 0 if there is no such.
double default_of(const ContractOptions& options, const std::string& application,
                  const char* name) {
  const auto workload = options.workloads.find(application);
  const WorkloadParameter* parameter =
      workload == options.workloads.end() ? nullptr : workload->second.parameter(name);
  return parameter == nullptr ? 0 : parse_number(parameter->fallback).value_or(0);
}

}  // namespace

std::vector<Promise> promises_of(const Cluster& offer, const ContractOptions& options) {
  std::vector<Promise> promises = options.promises.value_or(offer.promises);
  for (const Promise& promise : promises) {
    if (promise.steps > 0 || steps_of_logged_time(promise.test) == 0) continue;
    throw InputError(promise.place,
                     "a log of " + promise.test + " gives the time of a step, and not of the run",
                     R"(add the "steps" that this time is for)");
  }
  return promises;
}

const char* unit_name(Dimension dimension) {
  if (dimension == Dimension::Time) return "s";
  return dimension == Dimension::FlopRate ? "flop/s" : "B/s";
}

Expected Expected::widened() const {
  const auto wider = [&](double end) { return value * std::pow(end / value, kZ99 / kZ90); };
  return {value, wider(low), wider(high), basis};
}

Expectations::Expectations(const Cluster& offer, const ContractOptions& options)
    : options_(options) {
  const Machine machine = calibrate(offer, {.probe = false}).machine;
  for (const NodeGroup& group : machine.groups)
    partitions_.emplace(group.name, partition_of(machine, group.name));
}

std::optional<Expected> Expectations::of(const std::string& test, const std::string& group,
                                         std::int64_t nodes, const Measurement* run) const {
  const Machine& machine = partitions_.at(group);
  const NodeGroup& own = machine.groups[0];
  if (test == "hpl" || test == "hpcg") return rating(machine, test, nodes, run);
  if (test == "nccl_allreduce") return sum_over_gpus(machine, nodes, run);
  if (test == "stream")
    return from_figure(own.cpu.bandwidth.at(own.cores, kFarBeyondCaches), own.cpu.bandwidth.origin);
  if (test == "bandwidth") return rate_of_stage(own.stages.at("network"));
  if (test == "latency") {
    const Curve& time = own.stages.at("network").time;
    return from_figure(time.at(1), time.origin);
  }
  if (test == "gpu_stream" || test == "h2d" || test == "d2h") {
    if (own.gpus == 0) return std::nullopt;
    return test == "gpu_stream"
               ? from_figure(own.gpu.bandwidth.at(1, kFarBeyondCaches), own.gpu.bandwidth.origin)
               : rate_of_stage(own.stages.at(test));
  }
  const auto workload = options_.workloads.find(test);
  if (workload == options_.workloads.end()) return std::nullopt;
  if (steps_of(test) == 0 && steps_of_logged_time(test) > 0) {
    throw InputError("its workload does not know its steps",
                     R"(fit it to logs, or to a table with a column "steps")");
  }
  return application_time(machine, workload->second, nodes, run);
}

double Expectations::steps_of(const std::string& application) const {
  const double count = default_of(options_, application, "steps");
  return count > 1 || steps_of_logged_time(application) == 1 ? std::max(count, 1.0) : 0;
}

double Expectations::size_of(const std::string& application) const {
  const double size = default_of(options_, application, "size");
  return size > 1 ? size : 0;
}

std::optional<Expected> Expectations::of_collective(const std::string& group,
                                                    const Measurement& run) const {
  const Machine& machine = partitions_.at(group);
  const Curve& link = machine.groups[0].stages.at("network").time;
  if (is_typical(run.bytes < 4096 ? link.origin : slope_origin_of(link))) return std::nullopt;
  const CollectiveQuery query{
      .collective = run.benchmark, .bytes = run.bytes, .memory = run.memory};
  const Prediction predicted = predict_collective(machine, query, {run.nodes, run.ranks_per_node});
  return Expected{predicted.seconds, predicted.low, predicted.high};
}

}  // namespace hlogn
