#include "comparison_summary.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "table.hpp"

namespace hlogn::cli {
namespace {

void print_scores(const Comparison& comparison, bool shares_gpu) {
  const Score first = score(comparison, 0, shares_gpu);
  if (first.trials == 0) return;
  fmt::print("\nError over {} configuration(s){}:\n\n", first.trials,
             shares_gpu ? " in which ranks share a GPU" : "");
  Table table({"model", ">median", ">90th percentile", ">worst", ">runs in interval", ">parameters",
               "inputs"});
  for (std::size_t m = 0; m < comparison.models.size(); ++m) {
    const ComparedModel& model = comparison.models[m];
    const Score s = score(comparison, m, shares_gpu);
    table.add({model.name(), percent(s.median_error), percent(s.p90_error), percent(s.worst_error),
               percent(s.coverage), std::to_string(model.parameters), model.inputs()});
  }
  if (first.noise > 0) table.add({"run-to-run noise", percent(first.noise)});
  table.print();
}

void print_trials(const Comparison& comparison) {
  const std::vector<Trial>& trials = comparison.trials;
  const bool pooled = trials.front().cluster != trials.back().cluster;
  fmt::print("\nPredicted by {}, then measured:\n\n", comparison.models.front().name());
  Table table({"cluster", "workload", "class", "mode", ">nodes", "ranks x threads", ">on GPU",
               ">predicted", "90% interval", ">measured", ">error", " "});
  for (const Trial& trial : trials) {
    const Configuration& c = trial.configuration;
    const Prediction& p = trial.predictions.front();
    const double error = p.seconds / trial.seconds - 1;
    table.add({pooled ? trial.cluster : "", c.workload, c.problem_class, c.mode,
               std::to_string(c.layout.nodes),
               fmt::format("{} x {}", *c.layout.ranks_per_node, *c.layout.threads),
               c.mode == "hybrid" ? percent(p.plan.front().gpu_share) : "", seconds(p.seconds),
               seconds(p.low) + " to " + seconds(p.high), seconds(trial.seconds),
               (error >= 0 ? "+" : "") + percent(error), trial.shares_gpu ? "shared GPU" : ""});
  }
  table.print();
}

Json write_score(const Score& s) {
  if (s.trials == 0) return {};
  return Json::object()
      .set("configurations", s.trials)
      .set("median_error", s.median_error)
      .set("p90_error", s.p90_error)
      .set("worst_error", s.worst_error)
      .set("coverage", s.coverage)
      .set("noise", s.noise);
}

Json write_trial(const Comparison& comparison, const Trial& trial) {
  const Configuration& c = trial.configuration;
  Json predicted = Json::object();
  for (std::size_t m = 0; m < comparison.models.size(); ++m) {
    const Prediction& p = trial.predictions[m];
    predicted.set(comparison.models[m].name(),
                  Json::object().set("seconds", p.seconds).set("low", p.low).set("high", p.high));
  }
  Json out = Json::object().set("cluster", trial.cluster).set("workload", c.workload);
  out.set("class", c.problem_class).set("mode", c.mode).set("nodes", c.layout.nodes);
  out.set("ranks_per_node", c.layout.ranks_per_node).set("threads", c.layout.threads);
  out.set("gpu_share", trial.predictions.front().plan.front().gpu_share);
  out.set("shares_gpu", trial.shares_gpu).set("measured", trial.seconds);
  return out.set("runs", Json::list(trial.runs)).set("predicted", predicted);
}

}  // namespace

void print_summary(const Comparison& comparison) {
  print_scores(comparison, false);
  print_scores(comparison, true);
  print_trials(comparison);
}

Json summarise(const Comparison& comparison) {
  Json models = Json::list();
  for (std::size_t m = 0; m < comparison.models.size(); ++m) {
    const ComparedModel& model = comparison.models[m];
    models.push(Json::object()
                    .set("model", model.name())
                    .set("parameters", model.parameters)
                    .set("inputs", model.inputs())
                    .set("all", write_score(score(comparison, m)))
                    .set("unshared", write_score(score(comparison, m, false)))
                    .set("shared_gpu", write_score(score(comparison, m, true))));
  }
  return Json::document("hlogn-validation")
      .set("models", models)
      .set("configurations", Json::list(comparison.trials,
                                        [&](const Trial& t) { return write_trial(comparison, t); }))
      .set("notes", Json::list(comparison.notes));
}

}  // namespace hlogn::cli
