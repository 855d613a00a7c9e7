#include "workload/phases_json.hpp"

#include <functional>
#include <utility>

#include <fmt/format.h>

#include "workload/steps_json.hpp"

namespace hlogn {
namespace {

WorkloadPhase read_phase(const Field& field) {
  field.allow({"factor", "spread", "in_timer", "local"});
  WorkloadPhase phase{.name = field.key(), .place = field.place()};
  if (const auto factor = field.find("factor")) phase.factor = factor->positive();
  phase.spread = field.non_negative_or("spread", 0);
  if (const auto timed = field.find("in_timer")) phase.in_timer = timed->flag();
  if (const auto local = field.find("local")) phase.local = local->flag();
  return phase;
}

Json write_phase(const WorkloadPhase& phase) {
  return Json::object()
      .set("factor", phase.factor)
      .set_unless("spread", phase.spread)
      .set_unless("in_timer", phase.in_timer)
      .set_unless("local", phase.local);
}

constexpr std::string_view kFitAgain = "fit the runs again with hlogn extrapolate";

std::vector<double> read_numbers(const Field& field, std::size_t count, auto read) {
  std::vector<double> numbers;
  for (const Field& item : field.items()) numbers.push_back(std::invoke(read, item));
  if (numbers.size() != count) {
    field.fail(fmt::format("{} has {} numbers, and needs {}", in_quotes(field.key()),
                           numbers.size(), count),
               kFitAgain);
  }
  return numbers;
}

Misfit read_misfit(const Field& field, std::size_t draws) {
  field.allow({"nodes", "ranks_per_node", "threads", "away", "alone", "of_draws", "of_curve"});
  const auto alone = field.find("alone");
  return {field.at("nodes").positive(),
          static_cast<int>(field.at("ranks_per_node").integer(1, kMaxCores)),
          field.integer_or("threads", 1, 1, kMaxCores),
          field.non_negative_or("away", 0),
          alone && alone->flag(),
          read_numbers(field.at("of_draws"), draws, &Field::number),
          field.find("of_curve") ? field.at("of_curve").number() : 0};
}

Json write_misfit(const Misfit& misfit) {
  Json out = Json::object().set("nodes", misfit.nodes);
  out.set("ranks_per_node", misfit.ranks_per_node).set_unless("threads", misfit.threads, 1);
  out.set_unless("away", misfit.away).set_unless("alone", misfit.stands_alone);
  return out.set_unless("of_curve", misfit.of_curve).set("of_draws", Json::list(misfit.of_draws));
}

FittedCluster read_fitted_cluster(const Field& field, std::size_t phases) {
  field.allow({"machine", "processor", "cores", "flops", "small_message", "large_message", "on_gpu",
               "factors", "misfits"});
  FittedCluster cluster;
  cluster.machine = {field.at("machine").text(),
                     field.text_or("processor"),
                     field.integer_or("cores", 1, 1, kMaxCores),
                     field.at("flops").positive(),
                     field.at("small_message").positive(),
                     field.at("large_message").positive()};
  if (const auto on_gpu = field.find("on_gpu")) cluster.on_gpu = on_gpu->flag();
  for (const Field& draw : field.at("factors").items()) {
    cluster.factors.push_back(read_numbers(draw, phases, &Field::non_negative));
  }
  for (const Field& misfit : field.at("misfits").items()) {
    cluster.misfits.push_back(read_misfit(misfit, cluster.factors.size()));
  }
  double nodes = 0;
  bool rising = true;
  for (const Misfit& misfit : cluster.misfits) {
    if (!misfit.stands_alone) rising = std::exchange(nodes, misfit.nodes) < misfit.nodes && rising;
  }
  if (cluster.factors.empty() || nodes == 0 || !rising) {
    field.fail("a fitted cluster needs factors, and misfits by rising nodes", kFitAgain);
  }
  return cluster;
}

Json write_fitted_cluster(const FittedCluster& cluster) {
  const MachineIdentity& machine = cluster.machine;
  Json out = Json::object().set("machine", machine.name).set("processor", machine.processor);
  out.set("cores", machine.cores).set("flops", machine.flops);
  out.set("small_message", machine.small_message).set("large_message", machine.large_message);
  out.set_unless("on_gpu", cluster.on_gpu);
  out.set("factors", Json::list(cluster.factors, [](auto& draw) { return Json::list(draw); }));
  return out.set("misfits", Json::list(cluster.misfits, write_misfit));
}

WorkloadFit read_workload_fit(const Field& field, std::size_t phases) {
  field.allow({"clusters", "on_gpu", "away", "load"});
  WorkloadFit fit;
  for (const Field& cluster : field.at("clusters").items()) {
    fit.clusters.push_back(read_fitted_cluster(cluster, phases));
    if (fit.clusters.back().factors.size() != fit.clusters.front().factors.size()) {
      cluster.fail("this cluster has another number of draws than the first", kFitAgain);
    }
  }
  if (fit.clusters.empty() || phases == 0) field.fail("a fit needs clusters and phases", kFitAgain);
  if (const auto on_gpu = field.find("on_gpu")) fit.on_gpu = read_expression(*on_gpu, {});
  if (const auto away = field.find("away")) fit.away = read_expression(*away, {});
  if (const auto load = field.find("load")) fit.load = read_expression(*load, {});
  return fit;
}

Json write_workload_fit(const WorkloadFit& fit) {
  Json out = Json::object();
  if (fit.on_gpu.given()) out.set("on_gpu", write_expression(fit.on_gpu));
  if (fit.away.given()) out.set("away", write_expression(fit.away));
  if (fit.load.given()) out.set("load", write_expression(fit.load));
  return out.set("clusters", Json::list(fit.clusters, write_fitted_cluster));
}

}  // namespace

void read_phases(const Field& root, Workload& workload) {
  if (const auto phases = root.find("phases")) {
    for (const Field& field : phases->members()) workload.phases.push_back(read_phase(field));
    if (workload.phases.size() > kMaxPhases) {
      phases->fail(fmt::format("a Workload has at most {} phases", kMaxPhases),
                   "merge similar ones");
    }
  }
  if (const auto fit = root.find("fit")) {
    workload.fit = read_workload_fit(*fit, workload.phases.size());
  }
}

void write_fit(const Workload& workload, Json& out) {
  if (workload.fit) out.set("fit", write_workload_fit(*workload.fit));
}

void write_phases(const Workload& workload, Json& out) {
  if (workload.phases.empty()) return;
  Json phases = Json::object();
  for (const WorkloadPhase& phase : workload.phases) phases.set(phase.name, write_phase(phase));
  out.set("phases", phases);
}

}  // namespace hlogn
