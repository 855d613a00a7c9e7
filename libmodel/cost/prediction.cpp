#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <hlogn/training_figures.hpp>
#include <hlogn/units.hpp>

#include "cost/prediction_json.hpp"

namespace hlogn {
namespace {

Json write_plan(const GroupPlan& plan) {
  return Json::object()
      .set("group", plan.group)
      .set("nodes", plan.nodes)
      .set("ranks_per_node", plan.ranks_per_node)
      .set("threads", plan.threads)
      .set("gpu_share", plan.gpu_share)
      .set("weight", plan.weight);
}

Json write_memory(const TrainingFigures& figures) {
  const TrainingMemory& memory = figures.memory;
  Json out = Json::object().set("weights", memory.weights).set("gradients", memory.gradients);
  out.set("optimizer", memory.optimizer).set("activations", memory.activations);
  out.set("reserve", memory.cached + memory.runtime).set("total", memory.total());
  out.set("allocated", memory.allocated()).set("reserved", memory.reserved());
  out.set("stage", memory.stage);
  if (figures.capacity == 0) return out;
  out.set("capacity", figures.capacity).set("part_used", memory.total() / figures.capacity);
  return out.set("chance_to_fit", figures.chance_to_fit);
}

Json write_campaign(const TrainingCampaign& campaign, double seconds) {
  Json out = Json::object().set("tokens", campaign.tokens).set("steps", campaign.steps);
  out.set("days", seconds / kSecondsPerDay).set("gpu_hours", campaign.gpu_hours);
  out.set("training_seconds", campaign.training_seconds);
  out.set("checkpoint_seconds", campaign.checkpoint_seconds);
  out.set("failure_seconds", campaign.failure_seconds).set("failures", campaign.failures);
  return out.set("checkpoint_interval", campaign.checkpoint_interval);
}

void write_training(const Prediction& prediction, Json& out) {
  const TrainingFigures& figures = *prediction.training;
  out.set("parameters", figures.parameters).set("step_seconds", figures.step_seconds);
  out.set("tokens_per_second", figures.tokens_per_second);
  out.set("model_flops_per_gpu", figures.model_flops).set("mfu", figures.mfu);
  out.set("memory", write_memory(figures));
  out.set("launcher", figures.launcher).set("flags", figures.flags);
  if (figures.campaign) out.set("campaign", write_campaign(*figures.campaign, prediction.seconds));
  if (figures.layouts_tried == 0) return;
  out.set("layouts_tried", figures.layouts_tried);
  out.set("runners_up", Json::list(figures.runners_up, write_prediction));
}

const PhaseTime& longest_phase(const Prediction& prediction) {
  return *std::ranges::max_element(prediction.phases, {}, &PhaseTime::seconds);
}

}  // namespace

std::string limit_of(const Prediction& prediction) {
  if (prediction.phases.empty()) return {};
  const PhaseTime& longest = longest_phase(prediction);
  return fmt::format("{} ({:.0f}%)", longest.name, 100 * longest.seconds / prediction.seconds);
}

void write_phases(const Prediction& prediction, Json& out) {
  if (prediction.phases.empty()) return;
  Json phases = Json::object();
  for (const PhaseTime& phase : prediction.phases) phases.set(phase.name, phase.seconds);
  out.set("phases", phases).set("limited_by", longest_phase(prediction).name);
  out.set_unless("would_narrow", prediction.would_narrow);
}

Json write_prediction(const Prediction& prediction) {
  const Breakdown& parts = prediction.breakdown;
  Json out = Json::object().set("nodes", prediction.nodes).set("ranks", prediction.ranks);
  out.set_unless("bytes", prediction.bytes).set("seconds", prediction.seconds);
  out.set("low", prediction.low).set("high", prediction.high);
  out.set("breakdown", Json::object()
                           .set("compute", parts.compute)
                           .set("communication", parts.communication)
                           .set("copies", parts.copies)
                           .set("launches", parts.launches)
                           .set("waiting", parts.waiting));
  if (const double flops = prediction.counted_flops; flops > 0) {
    out.set("flop_rate", flops / prediction.seconds);
    out.set("flop_rate_low", flops / prediction.high).set("flop_rate_high", flops / prediction.low);
  }
  if (!prediction.values.empty()) out.set("values", Json::object(prediction.values));
  out.set("active_ranks", prediction.active_ranks);
  out.set("settings", Json::object(prediction.settings));
  out.set("algorithms",
          Json::object(prediction.algorithms, [](auto& names) { return Json::list(names); }));
  out.set("plan", Json::list(prediction.plan, write_plan));
  write_phases(prediction, out);
  out.set_unless("rank_memory", prediction.memory);
  out.set_unless("rank_gpu_memory", prediction.gpu_memory);
  if (prediction.training) write_training(prediction, out);
  out.set("fits_in_memory", prediction.fits_in_memory);
  return out.set("assumed", Json::list(prediction.assumed));
}

Json write_subject(std::string_view format, const PredictionSubject& subject) {
  Json out = Json::document(format).set("machine", subject.machine);
  return out.set("model", subject.model).set("workload", subject.workload);
}

std::vector<std::string> notes_of(std::span<const Prediction> predictions) {
  std::set<std::string> assumed;
  std::vector<std::string> notes;
  for (const Prediction& prediction : predictions) {
    assumed.insert(prediction.assumed.begin(), prediction.assumed.end());
    for (const std::string& note : prediction.notes) {
      if (std::ranges::find(notes, note) == notes.end()) notes.push_back(note);
    }
  }
  if (!assumed.empty()) {
    notes.insert(notes.begin(),
                 fmt::format("This rests on assumed values, which widen the interval: {}.",
                             fmt::join(assumed, ", ")));
  }
  return notes;
}

std::string to_json(const PredictionSubject& subject, std::span<const Prediction> predictions) {
  Json out = write_subject("hlogn-prediction", subject);
  if (!predictions.empty()) {
    const Settings& settings = predictions.front().settings;
    if (const auto found = settings.find("implementation"); found != settings.end()) {
      out.set("implementation", found->second);
    }
  }
  out.set("predictions", Json::list(predictions, write_prediction));
  return out.set("notes", Json::list(notes_of(predictions))).dump();
}

}  // namespace hlogn
