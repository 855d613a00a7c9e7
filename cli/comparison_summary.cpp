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

}  // namespace

void print_summary(const Comparison& comparison) {
  print_scores(comparison, false);
  print_scores(comparison, true);
  print_trials(comparison);
}

}  // namespace hlogn::cli
