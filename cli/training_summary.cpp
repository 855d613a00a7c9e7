#include "training_summary.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <hlogn/training_figures.hpp>
#include <hlogn/units.hpp>

#include "table.hpp"

namespace hlogn::cli {
namespace {

/// "6.74B".
std::string in_short(double count) {
  return count >= 1e12  ? fmt::format("{:.3g}T", count / 1e12)
         : count >= 1e9 ? fmt::format("{:.3g}B", count / 1e9)
                        : fmt::format("{:.3g}M", count / 1e6);
}

/// `like` chooses the unit.
std::string as_days(double time, double like) {
  return like < 2 * kSecondsPerDay ? seconds(time)
                                   : fmt::format("{:.1f} days", time / kSecondsPerDay);
}

void add_layout(const Prediction& p, bool with_batch, Table& table) {
  const TrainingFigures& figures = *p.training;
  const auto setting = [&](const char* name) { return p.settings.at(name); };
  const auto above_one = [&](const char* name) {
    return setting(name) == "1" ? "" : setting(name);
  };
  const double steps = figures.step_seconds / p.seconds;
  table.add({std::to_string(p.nodes), std::to_string(p.ranks), setting("tp"), above_one("cp"),
             setting("pp"), above_one("vp"), above_one("ep"), setting("dp"),
             with_batch ? setting("global_batch") : "", setting("micro_batch"), setting("zero"),
             setting("recompute"), seconds(figures.step_seconds),
             seconds(p.low * steps) + " to " + seconds(p.high * steps),
             amount(figures.tokens_per_second), percent(figures.mfu), bytes(figures.memory.total()),
             figures.capacity > 0 ? percent(figures.memory.total() / figures.capacity) : "",
             p.fits_in_memory ? "" : "does not fit"});
}

void print_shares(std::span<const Prediction* const> layouts) {
  std::vector<std::string> names;
  for (const Prediction* layout : layouts) {
    for (const PhaseTime& phase : layout->phases) {
      if (std::ranges::count(names, phase.name) == 0) names.push_back(phase.name);
    }
  }
  std::vector<std::string> headings{"time goes on"};
  for (std::size_t row = 1; row <= layouts.size(); ++row) {
    headings.push_back(layouts.size() == 1 ? "> " : fmt::format(">row {}", row));
  }
  Table table(std::move(headings));
  for (const std::string& name : names) {
    std::vector<std::string> cells{name};
    for (const Prediction* layout : layouts) {
      const auto phase = std::ranges::find(layout->phases, name, &PhaseTime::name);
      cells.push_back(phase == layout->phases.end() ? ""
                                                    : percent(phase->seconds / layout->seconds));
    }
    table.add(std::move(cells));
  }
  fmt::print("\n");
  table.print();
}

void print_details(const Prediction& p) {
  const TrainingFigures& figures = *p.training;
  const TrainingMemory& memory = figures.memory;
  fmt::print("\nOn {} node(s){}:\n", p.nodes,
             figures.layouts_tried > 0
                 ? fmt::format(", the best of {} layouts", figures.layouts_tried)
                 : "");
  fmt::print(
      "  A GPU of stage {} holds weights {}, gradients {}, optimizer {}, activations {}, "
      "reserve {}.\n",
      memory.stage, bytes(memory.weights), bytes(memory.gradients), bytes(memory.optimizer),
      bytes(memory.activations), bytes(memory.cached + memory.runtime));
  if (const auto& campaign = figures.campaign) {
    fmt::print(
        "  {} tokens take {} ({} to {}) and {} GPU-hours, with a checkpoint every {} and "
        "{:.1f} failures.\n",
        in_short(campaign->tokens), as_days(p.seconds, p.seconds), as_days(p.low, p.seconds),
        as_days(p.high, p.seconds), amount(campaign->gpu_hours),
        seconds(campaign->checkpoint_interval), campaign->failures);
  }
  fmt::print("  {}: {}\n", figures.launcher, figures.flags);
}

}  // namespace

void print_training(const PredictionSubject& subject, std::span<const Prediction> predictions) {
  const Settings& settings = predictions.front().settings;
  // By default the batch grows with the job.
  const bool one_batch = std::ranges::all_of(predictions, [&](const Prediction& p) {
    return p.settings.at("global_batch") == settings.at("global_batch");
  });
  fmt::print("{}\n\n",
             printable(fmt::format(
                 "A transformer of {} weights on {}, with {} in {}: {} x {} tokens a step",
                 in_short(predictions.front().training->parameters), subject.machine,
                 settings.at("framework"), settings.at("precision"),
                 one_batch ? settings.at("global_batch") : "batch", settings.at("seq"))));
  std::vector<const Prediction*> layouts;
  for (const Prediction& prediction : predictions) {
    layouts.push_back(&prediction);
    for (const Prediction& other : prediction.training->runners_up) layouts.push_back(&other);
  }
  Table table({">nodes", ">GPUs", ">tp", ">cp", ">pp", ">vp", ">ep", ">dp", ">batch", ">micro",
               ">zero", "recompute", ">step", "90% interval", ">tokens/s", ">MFU", ">memory",
               ">used", " "});
  for (const Prediction* layout : layouts) add_layout(*layout, !one_batch, table);
  table.print();
  print_shares(layouts);
  for (const Prediction& prediction : predictions) print_details(prediction);
  fmt::print("\nThe interval would narrow most with {}.\n", predictions.back().would_narrow);
}

}  // namespace hlogn::cli
