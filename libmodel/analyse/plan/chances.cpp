#include "analyse/plan/chances.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <hlogn/deviations.hpp>
#include <hlogn/estimate.hpp>

namespace hlogn {
namespace {

/// Assumed, for each kind of Evidence: the chance that something outside the model decides, so that
/// any offer is as likely to be the best.
constexpr std::array kChanceOfSurprise{0.02, 0.05, 0.1, 0.5};
constexpr double kTellingPart = 0.25;

std::vector<double> chances_apart(std::vector<MixTime> widened) {
  constexpr int kSteps = 800;
  constexpr double kFarthest = 5;
  for (MixTime& figure : widened) {
    figure.low = std::min(figure.low, figure.seconds * std::exp(-kZ90 * deviation::kRunToRun));
    figure.high = std::max(figure.high, figure.seconds * std::exp(kZ90 * deviation::kRunToRun));
  }
  std::vector<double> chances;
  double total = 0;
  for (const MixTime& own : widened) {
    double chance = 0;
    for (int step = 0; step < kSteps; ++step) {
      const double z = kFarthest * ((2 * step + 1.0) / kSteps - 1);
      const double value =
          own.seconds * std::pow((z < 0 ? own.low : own.high) / own.seconds, std::abs(z) / kZ90);
      double weight = std::exp(-z * z / 2);
      for (const MixTime& other : widened)
        weight *= &other == &own ? 1 : 1 - chance_below(other, value);
      chance += weight;
    }
    total += chances.emplace_back(chance);
  }
  for (double& chance : chances) chance /= total;
  return chances;
}

bool is_guessed(const RateTable& table) {
  return table.origin.provenance == Provenance::Assumed &&
         table.points.back().value.relative() >= 0.99 * deviation::kGuess;
}

bool was_timed_on(const Machine& partition, const Job& job, const Prediction& run, bool on_gpu) {
  if (const auto& fit = job.workload.fit) {
    const MachineIdentity own = identity_of(partition, on_gpu);
    return std::ranges::any_of(fit->clusters, [&](const FittedCluster& cluster) {
      return cluster.on_gpu == on_gpu && cluster.machine.name == own.name &&
             same_processor(cluster.machine, own);
    });
  }
  const auto at_usual_rate = [](const std::string& what) {
    return what.ends_with("'s roofline") || what.ends_with("'s peak");
  };
  const bool stand_in = job.recorded && !job.recorded->benchmarked;
  return !stand_in && !run.kernels.empty() && std::ranges::none_of(run.assumed, at_usual_rate);
}

Evidence evidence_on(const Machine& partition, const Job& job, const Prediction& run) {
  const bool on_gpu = run.plan.front().gpu_share > 0;
  if (was_timed_on(partition, job, run, on_gpu)) return Evidence::Timed;
  const Processor& processor = on_gpu ? partition.groups[0].gpu : partition.groups[0].cpu;
  const auto logged = [](const Origin& origin) {
    return origin.provenance < Provenance::Published;
  };
  if (logged(processor.fp64.origin) || logged(processor.bandwidth.origin) ||
      std::ranges::any_of(processor.of_roofline,
                          [&](auto& it) { return logged(it.second.origin); })) {
    return Evidence::Benchmarks;
  }
  return is_guessed(processor.fp64) && is_guessed(processor.bandwidth) ? Evidence::Assumed
                                                                       : Evidence::SpecSheet;
}

}  // namespace

const char* name_of(Evidence evidence) {
  constexpr std::array kNames{"timed", "benchmarks", "spec sheet", "assumed"};
  return kNames.at(static_cast<std::size_t>(evidence));
}

std::string describe(Evidence evidence) {
  constexpr std::array kTexts{
      "Its speed rests on runs of these jobs on its own nodes.",
      "Its speed rests on benchmarks of its nodes, and on no run of these jobs there.",
      "Its speed rests on its spec sheet, and on no measurement of its processors.",
      "Its speed rests on nothing but assumptions: its file gives no figure of its processors."};
  return kTexts.at(static_cast<std::size_t>(evidence));
}

double chance_below(const MixTime& time, double limit) {
  const double slack = std::log(limit / time.seconds);
  const double reach = std::abs(std::log((slack >= 0 ? time.high : time.low) / time.seconds));
  if (reach > 0) return normal_below(kZ90 * slack / reach);
  return slack >= 0 ? 1 : 0;
}

MixTime beside_its_like(double figure) {
  const double reach = std::exp(kZ90 * deviation::kPublished);
  return {figure, figure / reach, figure * reach};
}

std::vector<double> chances_of_least(std::span<const MixTime> figures,
                                     std::span<const std::size_t> like, Evidence evidence) {
  std::map<std::size_t, std::vector<std::size_t>> kinds;
  for (std::size_t i = 0; i < figures.size(); ++i) kinds[like[i]].push_back(i);
  std::vector<MixTime> firsts;
  firsts.reserve(kinds.size());
  for (const auto& kind : kinds) firsts.push_back(figures[kind.first]);
  const std::vector<double> of_kinds = chances_apart(firsts);
  const double surprise = kChanceOfSurprise.at(static_cast<std::size_t>(evidence));
  std::vector<double> chances(figures.size());
  auto of_kind = of_kinds.begin();
  for (const auto& [first, members] : kinds) {
    std::vector<MixTime> alike;
    for (const std::size_t i : members) alike.push_back(beside_its_like(figures[i].seconds));
    const std::vector<double> within = chances_apart(alike);
    for (std::size_t k = 0; k < members.size(); ++k) {
      chances[members[k]] = std::lerp(*of_kind * within[k], 1.0 / figures.size(), surprise);
    }
    ++of_kind;
  }
  return chances;
}

Evidence evidence_for(const Machine& machine, const Mix& mix, const Offer& offer) {
  std::map<Evidence, double, std::greater<>> parts;
  double total = 0;
  for (const Offer::Partition& partition : offer.partitions) {
    const Machine alone = partition_of(machine, machine.groups[partition.group].name);
    for (std::size_t j = 0; j < mix.jobs.size(); ++j) {
      for (const Offer::Share& share : offer.jobs[j]) {
        if (share.group != partition.group) continue;
        parts[evidence_on(alone, mix.jobs[j], share.run)] += share.node_hours();
        total += share.node_hours();
      }
    }
  }
  double weaker = 0;
  for (const auto& [evidence, part] : parts) {
    weaker += part;
    if (weaker >= kTellingPart * total) return evidence;
  }
  return Evidence::Assumed;
}

}  // namespace hlogn
