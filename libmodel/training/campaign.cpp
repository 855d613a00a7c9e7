#include "training/campaign.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <hlogn/deviations.hpp>
#include <hlogn/units.hpp>

namespace hlogn::training {
namespace {

// All assumed.

/// Of one GPU with its part of the cluster. Large runs have reported about this.
constexpr double kUsualMtbf = 50000 * kSecondsPerHour;
constexpr double kUsualRestart = 600;
/// A checkpoint has a weight in 16 bits and in 32, and Adam's two moments.
constexpr double kCheckpointBytes = 14;
/// The file system takes this much from each GPU, up to its limit, after a fixed time.
constexpr double kWriteRate = 0.25e9;
constexpr double kMostWriteRate = 200e9;
constexpr double kCheckpointSetUp = 5;

/// Young's interval with Daly's correction, between a step and the whole.
double best_interval(double checkpoint, double mtbf, double step, double whole) {
  if (std::isinf(mtbf)) return whole;
  const double interval =
      checkpoint < mtbf / 2 ? std::sqrt(2 * checkpoint * mtbf) - checkpoint : mtbf;
  return std::clamp(interval, std::min(step, mtbf), whole);
}

}  // namespace

void extend_to_campaign(const CampaignSettings& settings, const Run& run, TrainingFigures& figures,
                        Prediction& prediction) {
  const double gpus = 1.0 * run.gpus();
  const double mtbf = settings.mtbf.value_or(kUsualMtbf) / gpus;
  const double restart = settings.restart.value_or(kUsualRestart);
  const double checkpoint = settings.checkpoint.value_or(
      kCheckpointSetUp +
      kCheckpointBytes * figures.parameters / std::min(kWriteRate * gpus, kMostWriteRate));

  TrainingCampaign campaign{.tokens = settings.tokens};
  campaign.steps = std::ceil(settings.tokens / (1.0 * run.global_batch * run.seq));
  const double work = campaign.training_seconds = campaign.steps * prediction.seconds;
  const double interval = campaign.checkpoint_interval =
      best_interval(checkpoint, mtbf, prediction.seconds, work);
  const double stretches = work / interval;
  campaign.checkpoint_seconds = stretches * checkpoint;
  // With failures at random, which also strike checkpoints and restarts, this is the mean.
  const double whole = std::isinf(mtbf) ? work + campaign.checkpoint_seconds
                                        : stretches * mtbf * std::exp(restart / mtbf) *
                                              std::expm1((interval + checkpoint) / mtbf);
  constexpr double kHopeless = 1000;
  if (!(whole < kHopeless * (work + campaign.checkpoint_seconds))) {
    throw InputError(fmt::format("{} GPUs fail every {}, so the campaign would never end", gpus,
                                 format_quantity(mtbf, Dimension::Time)),
                     R"("mtbf" is that of one GPU, such as 50000h; correct it, or use fewer GPUs)");
  }
  campaign.failure_seconds = std::max(whole - work - campaign.checkpoint_seconds, 0.0);
  campaign.failures = whole / mtbf;
  campaign.gpu_hours = whole * gpus / kSecondsPerHour;

  // The loss is in doubt by the assumed rates, and by the number of failures that chance brings.
  const double lost = whole - work;
  const bool stated = settings.mtbf && settings.checkpoint;
  const double of_loss =
      std::hypot((stated ? deviation::kPublished : deviation::kGuess) * lost,
                 campaign.failure_seconds / std::sqrt(std::max(campaign.failures, 1.0)));
  const auto reach = [&](double bound) {
    return std::exp(std::hypot(std::log(bound / prediction.seconds), kZ90 * of_loss / whole));
  };
  prediction.low = whole / reach(prediction.low);
  prediction.high = whole * reach(prediction.high);
  Breakdown& parts = prediction.breakdown;
  for (double* part :
       {&parts.compute, &parts.communication, &parts.copies, &parts.launches, &parts.waiting}) {
    *part *= campaign.steps;
  }
  parts.waiting += lost;
  for (PhaseTime& phase : prediction.phases) phase.seconds *= campaign.steps;
  prediction.phases.push_back({"checkpoints", campaign.checkpoint_seconds});
  prediction.phases.push_back({"failures", campaign.failure_seconds});
  prediction.seconds = whole;
  figures.campaign = campaign;

  prediction.settings["tokens"] = fmt::format("{}", settings.tokens);
  const auto state = [&](const char* name, const std::optional<double>& given,
                         std::string assumed) {
    if (given) {
      prediction.settings[name] = std::isinf(*given) ? "never" : fmt::format("{}s", *given);
    } else {
      prediction.assumed.insert(std::move(assumed));
    }
  };
  state("mtbf", settings.mtbf,
        fmt::format("a failure in {} GPU-hours (mtbf)", kUsualMtbf / kSecondsPerHour));
  state("restart", settings.restart, fmt::format("{} min to restart", kUsualRestart / 60));
  state("checkpoint", settings.checkpoint, "the time to write a checkpoint");
}

}  // namespace hlogn::training
