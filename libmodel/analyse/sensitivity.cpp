#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include <hlogn/progress.hpp>
#include <hlogn/units.hpp>
#include <hlogn/what_if.hpp>

#include "analyse/stage_change.hpp"

namespace hlogn {
namespace {

constexpr double kStep = 0.01;
constexpr double kNoEffect = 1e-9;
/// A day: what tolerates that much does not use the network.
constexpr double kMostLatency = kSecondsPerDay;

}  // namespace

std::vector<Sensitivity> sensitivities(const Machine& machine, const Question& question) {
  const double before = question(machine).seconds;
  if (before == 0) return {};
  std::vector<Sensitivity> found;
  const auto add = [&](std::string name, const Machine& changed) {
    report_progress("parameters that matter", found.size());
    const double share = (question(changed).seconds / before - 1) / kStep;
    if (share > kNoEffect) found.push_back({std::move(name), share});
  };
  std::set<std::string> stages;
  for (const NodeGroup& group : machine.groups) {
    for (const auto& stage : group.stages) stages.insert(stage.first);
  }
  for (const std::string& name : stages) {
    for (const char* parameter : {"L", "o", "O", "g", "G"}) {
      Machine changed = machine;
      for (NodeGroup& group : changed.groups) {
        if (group.stages.contains(name)) scale_stage(group.stages[name], parameter, 1 + kStep);
      }
      add(name + "." + parameter, changed);
    }
  }
  std::vector<std::string> rates{"cpu.flops", "cpu.bandwidth"};
  if (std::ranges::any_of(machine.groups, [](auto& group) { return group.gpus > 0; })) {
    rates.insert(rates.end(), {"gpu.flops", "gpu.bandwidth", "gpu.launch"});
  }
  for (const std::string& name : rates) {
    const double factor = name == "gpu.launch" ? 1 + kStep : 1 / (1 + kStep);
    add(name, apply_change(machine, fmt::format("{}={}x", name, factor)));
  }
  std::ranges::sort(found, std::greater{}, &Sensitivity::share);
  return found;
}

std::optional<double> tolerated_latency(const Machine& machine, const Question& question,
                                        double fraction) {
  const double limit = question(machine).seconds * (1 + fraction);
  const auto tolerates = [&](double seconds) {
    Machine changed = machine;
    for (NodeGroup& group : changed.groups) {
      for (auto& [name, stage] : group.stages) {
        if (stage.kind == Stage::Kind::Message && (name == "network" || name.ends_with(".inter"))) {
          delay_stage(stage, seconds);
        }
      }
    }
    return question(changed).seconds <= limit;
  };
  if (tolerates(kMostLatency)) return std::nullopt;
  double low = 1e-15;
  for (double high = kMostLatency; high > low * 1.0001;) {
    const double middle = std::sqrt(low * high);
    (tolerates(middle) ? low : high) = middle;
  }
  return low;
}

Machine apply_changes(Machine machine, std::span<const std::string> changes) {
  for (const std::string& change : changes) {
    machine = apply_change(std::move(machine), change);
    machine.notes.push_back("Assumed, as a what-if: " + change + ".");
  }
  return machine;
}

WhatIf what_if(const Machine& machine, std::span<const std::string> changes,
               const Question& question) {
  const Machine changed = apply_changes(machine, changes);
  WhatIf answer{question(machine), question(changed), {}, sensitivities(changed, question)};
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const Machine without =
        apply_changes(apply_changes(machine, changes.first(i)), changes.subspan(i + 1));
    const Prediction other = question(without);
    if (std::abs(other.seconds / answer.after.seconds - 1) < kNoEffect &&
        other.fits_in_memory == answer.after.fits_in_memory) {
      answer.no_effect.push_back(changes[i]);
    }
  }
  for (const double slowdown : {0.01, 0.05, 0.1}) {
    answer.tolerances.push_back({slowdown, tolerated_latency(changed, question, slowdown)});
  }
  return answer;
}

}  // namespace hlogn
