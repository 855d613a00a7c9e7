#include "analyse/plan/plan_notes.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace hlogn {
namespace {

void note_candidate(const Machine& machine, const Plan::Candidate& candidate, const Mix& mix,
                    std::vector<std::string>& notes) {
  const auto note = [&](const std::string& text) { notes.push_back(machine.name + ": " + text); };
  for (const std::string& missing : candidate.missing) note(missing + ".");
  std::vector<Prediction> runs;
  for (const auto* offer : {&candidate.cheapest, &candidate.fastest, &candidate.recommended}) {
    if (!*offer) continue;
    for (const std::vector<Offer::Share>& shares : (*offer)->jobs) {
      for (const Offer::Share& share : shares) runs.push_back(share.run);
    }
  }
  for (const std::string& text : notes_of(runs)) note(text);
  if (!candidate.recommended) return;
  const Offer& offer = *candidate.recommended;
  if (candidate.evidence == Evidence::Assumed) note(describe(candidate.evidence));
  if (mix.period && offer.seconds > *mix.period) {
    note(fmt::format("it can do only {:.0f}% of the jobs that come.",
                     100 * *mix.period / offer.seconds));
  }
  for (const Offer::Partition& partition : offer.partitions) {
    const NodeGroup& group = machine.groups[partition.group];
    if (partition.nodes <= group.count) continue;
    note(fmt::format(
        "{} nodes{} are more than the {} of its file; they are taken to cost as much each.",
        partition.nodes, machine.groups.size() > 1 ? " of " + in_quotes(group.name) : "",
        group.count));
  }
}

void note_history(const Mix& mix, const PlanOptions& options, std::vector<std::string>& notes) {
  double all = 0;
  double assumed = 0;
  for (const Job& job : mix.jobs) {
    if (!job.recorded) continue;
    const double held = job.runs * job.recorded->nodes * job.recorded->seconds;
    all += held;
    assumed += job.recorded->benchmarked ? 0 : held;
  }
  if (assumed > 0) {
    notes.push_back(fmt::format(
        "{:.0f}% of the recorded node-hours have no benchmark: generic programs stand in for them, "
        "and they use GPUs only if they did.",
        100 * assumed / all));
  }
  if (all > 0 && options.today == nullptr) {
    notes.emplace_back(
        "Today's cluster was not given, so the recorded jobs are taken to have run on cores and "
        "GPUs like those of the first offer. Name it with --today.");
  }
  if (mix.window > 0 && mix.window < 0.99 * mix.period.value_or(0)) {
    notes.push_back(fmt::format("The queue replays a typical stretch of {} of the history.",
                                format_quantity(mix.window, Dimension::Time)));
  }
}

}  // namespace

std::string why_unacceptable(const Sized& miss, const PlanTerms& terms) {
  const PlanOptions& options = terms.options;
  const double lives = miss.time.seconds / options.tariff.lifetime_seconds();
  if (lives > 1) {
    return fmt::format("at its fastest it takes {:.3g} years, and lasts {:g}",
                       lives * options.tariff.lifetime_years, options.tariff.lifetime_years);
  }
  if (miss.chance.value_or(1) < options.confidence) {
    return fmt::format("at its fastest{} it meets the deadline with a chance of {:.0f}%",
                       options.budget || options.capital || options.most_kw || options.most_racks
                           ? " within the limits"
                           : "",
                       100 * *miss.chance);
  }
  return options.deadline ? "whatever meets the deadline is over the budget"
                          : "whatever can run the jobs is over the budget";
}

void add_plan_notes(std::span<const Machine> machines, const Mix& mix, const PlanOptions& options,
                    Plan& plan) {
  if (plan.recommended &&
      plan.best_value.value_or(plan.recommended->machine) != plan.recommended->machine &&
      !options.deadline) {
    plan.notes.push_back(
        fmt::format("{} gives more throughput for its cost than {}, which is the faster.{}",
                    machines[*plan.best_value].name, machines[plan.recommended->machine].name,
                    options.budget ? "" : " To compare them at one cost, give a budget."));
  }
  note_history(mix, options, plan.notes);
  for (std::size_t m = 0; m < machines.size(); ++m) {
    note_candidate(machines[m], plan.candidates[m], mix, plan.notes);
  }
}

}  // namespace hlogn
