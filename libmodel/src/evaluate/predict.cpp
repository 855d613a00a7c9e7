#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <hlogn/predict.hpp>
#include <hlogn/units.hpp>

#include "evaluate/collective.hpp"
#include "evaluate/settings.hpp"
#include "evaluate/steps.hpp"

namespace hlogn {
namespace {

/// Assumed: how far a rank's computing strays from that of a lone rank, through the system's
/// noise and the caches that its messages disturb.
constexpr double kParallelComputeSigma = 0.05;

void conclude(const Cost& cost, Prediction& prediction) {
  prediction.breakdown = cost.parts;
  prediction.seconds = cost.total();
  constexpr double kNoIdea = 4;
  const double relative = std::min(Estimate{cost.total(), cost.total_sigma()}.relative(), kNoIdea);
  prediction.low = prediction.seconds * std::exp(-kZ90 * relative);
  prediction.high = prediction.seconds * std::exp(kZ90 * relative);
  if (!std::isfinite(prediction.high)) {
    throw InputError("the predicted time is too large for a number", "check the problem's size");
  }
}

}  // namespace

struct Predictor::State {
  State(const Machine& machine, Workload described, const Settings& given)
      : machine(machine),
        workload(std::move(described)),
        settings(apply_settings(machine, workload, given, scope)) {}

  [[nodiscard]] const Formula* formula(std::string_view key) const {
    const auto found = workload.formulas.find(key);
    return found == workload.formulas.end() ? nullptr : &found->second;
  }

  /// Leaves the group's figures in the scope.
  std::pair<int, int> shape(const NodeGroup& group, const Layout& layout) {
    scope.set("cores", group.cores);
    scope.set("gpus", group.gpus);
    const auto chosen = [&](std::optional<int> given, const char* key, int fallback) {
      const int count = given ? *given : scope.whole(formula(key), fallback, 1, kMaxCores);
      scope.set(key, count);
      return count;
    };
    int ranks_per_node = chosen(layout.ranks_per_node, "ranks_per_node", group.cores);
    if (layout.threads > 0 && !layout.ranks_per_node) {
      ranks_per_node = std::clamp(group.cores / *layout.threads, 1, ranks_per_node);
      scope.set("ranks_per_node", ranks_per_node);
    }
    return {ranks_per_node, chosen(layout.threads, "threads", 1)};
  }

  void check_memory(const Placement& placement, Prediction& prediction) {
    const auto check = [&](const char* key, const char* holder, int ranks, double available) {
      const double needed = scope.amount(formula(key)) * ranks;
      if (available == 0 || needed <= available) return;
      prediction.fits_in_memory = false;
      prediction.notes.push_back(fmt::format(
          "On {} node{} it does not fit: a {} needs {} and has {}.", prediction.nodes,
          prediction.nodes == 1 ? "" : "s", holder, format_quantity(needed, Dimension::Size),
          format_quantity(available, Dimension::Size)));
    };
    for (const Slice& slice : placement.slices()) {
      check("memory", "node", slice.ranks_per_host, slice.group->memory);
      check("gpu_memory", "GPU", slice.ranks_per_gpu, slice.group->gpu_memory);
    }
  }

  /// What a description that comes from timed runs knows beyond its steps.
  void apply_stated(Prediction& prediction) {
    const double share = std::min(scope.amount(formula("communication_share")), 1.0);
    prediction.breakdown.communication += share * prediction.breakdown.compute;
    prediction.breakdown.compute *= 1 - share;
    const auto bound = [&](const char* key) {
      constexpr double kWidest = 1e6;
      return prediction.seconds * std::clamp(scope.amount(formula(key), 1), 1 / kWidest, kWidest);
    };
    prediction.low = std::min(prediction.low, bound("low_factor"));
    prediction.high = std::max(prediction.high, bound("high_factor"));
  }

  const Machine& machine;
  Workload workload;
  Scope scope;
  Settings settings;
};

Predictor::Predictor(const Machine& machine, Workload workload, const Settings& settings)
    : state_(std::make_unique<State>(machine, std::move(workload), settings)) {}
Predictor::Predictor(Predictor&&) noexcept = default;
Predictor& Predictor::operator=(Predictor&&) noexcept = default;
Predictor::~Predictor() = default;

void Predictor::set(const std::string& parameter, double value) {
  const WorkloadParameter* known = state_->workload.parameter(parameter);
  if (known == nullptr || !known->choices.empty() || !std::isfinite(value)) {
    throw InputError(fmt::format("{} cannot be {}", in_quotes(parameter), value),
                     "give a finite number for a numeric parameter");
  }
  state_->scope.set(parameter, value);
  state_->settings[parameter] = fmt::format("{}", value);
}

Prediction Predictor::predict(const Layout& layout) {
  State& state = *state_;
  Scope& scope = state.scope;
  scope.set("nodes", layout.nodes);
  Placement placement(
      state.machine, layout.nodes,
      [&](const NodeGroup& group) { return state.shape(group, layout); }, layout.cyclic);
  state.shape(*placement.slices().front().group, layout);
  Prediction prediction = describe(state.machine, placement);
  prediction.settings = state.settings;
  std::ranges::copy(state.workload.notes, std::back_inserter(prediction.notes));

  scope.set("ranks", prediction.ranks);
  prediction.active_ranks =
      scope.whole(state.formula("active_ranks"), prediction.ranks, 1, prediction.ranks);
  if (prediction.active_ranks < prediction.ranks) {
    placement.keep_active(prediction.active_ranks);
    scope.set("ranks", prediction.active_ranks);
    prediction.notes.emplace_back("The program leaves some ranks idle; see the active ranks.");
  }
  for (const auto& [name, formula] : state.workload.let) scope.set(name, scope.value(formula));
  state.check_memory(placement, prediction);

  const auto implementation = state.settings.find("implementation");
  const Run run{
      state.machine,
      placement,
      scope,
      implementation == state.settings.end() ? std::string_view() : implementation->second,
      prediction,
      state.workload.timed_on ? &*state.workload.timed_on : nullptr};
  Cost cost = evaluate(state.workload.steps, run).finish();
  if (cost.total() == 0) {
    throw InputError(state.workload.place,
                     fmt::format("on {} rank{} this workload does nothing", placement.ranks(),
                                 placement.ranks() == 1 ? "" : "s"),
                     "give it a compute step, or more ranks to communicate with");
  }
  if (placement.ranks() > 1) {
    cost.widen(Source::Noise, kParallelComputeSigma * (cost.parts.compute + cost.parts.waiting));
  }
  conclude(cost, prediction);
  state.apply_stated(prediction);
  return prediction;
}

Prediction predict_collective(const Machine& machine, const CollectiveQuery& query,
                              const Layout& layout) {
  std::vector<std::string> names = collective_names();
  names.emplace_back("pingpong");
  const std::vector<std::string>& memories = memory_names();
  if (std::ranges::find(names, query.collective) == names.end()) {
    throw InputError("unknown collective " + in_quotes(query.collective),
                     suggest(query.collective, names));
  }
  if (std::ranges::find(memories, query.memory) == memories.end()) {
    throw InputError("unknown memory " + in_quotes(query.memory), suggest(query.memory, memories));
  }
  if (!(query.bytes >= 0 && query.chunk_bytes >= 0 && query.element_bytes.value_or(1) >= 1)) {
    throw InputError("a size is negative, or an element empty", "give them in bytes");
  }
  const bool pingpong = query.collective == "pingpong";
  if (pingpong && !query.algorithm.empty()) {
    throw InputError("a ping-pong has no algorithm to choose", "leave the algorithm out");
  }
  const Placement placement(
      machine, layout.nodes,
      [&](const NodeGroup& group) {
        const int full = query.memory == "host" ? group.cores : std::max(group.gpus, 1);
        const int pair = layout.nodes == 1 ? 2 : 1;
        return std::pair(layout.ranks_per_node.value_or(pingpong ? pair : full), 1);
      },
      layout.cyclic);
  const std::int64_t ranks = placement.ranks();
  if (pingpong && ranks < 2) {
    throw InputError("a ping-pong needs two ranks", "give two nodes, or two ranks on one");
  }
  Prediction prediction = describe(machine, placement);
  prediction.bytes = query.bytes;
  const Transport transport{{ranks, 1}, query.memory, query.chunk_bytes};
  const Round message{.pattern = Round::Pattern::Pairs,
                      .members = ranks,
                      .distance = ranks - 1,
                      .bytes = query.bytes,
                      .period = ranks};
  const bool reduces = query.collective.find("reduce") != std::string::npos;
  const CollectiveStep step{query.collective, query.bytes, query.algorithm,
                            query.element_bytes.value_or(reduces ? 4 : 1), true};
  conclude(pingpong ? rounds_cost(placement, transport, {&message, 1}, prediction)
                    : collective_cost(machine, placement, transport, step, prediction),
           prediction);
  return prediction;
}

}  // namespace hlogn
