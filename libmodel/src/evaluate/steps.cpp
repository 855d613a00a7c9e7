#include "evaluate/steps.hpp"

#include <array>
#include <bit>
#include <limits>

#include <fmt/format.h>

#include "evaluate/collective.hpp"
#include "evaluate/compute.hpp"
#include "evaluate/paths.hpp"
#include "evaluate/timed.hpp"

namespace hlogn {
namespace {

constexpr std::int64_t kMost = std::int64_t{1} << 53;

/// Stated seconds follow the processor, unless they stand for communication.
void restate(const Step& step, const Work& work, const Run& run, std::vector<Cost>& costs) {
  const std::string_view part = step.option("counts_as", "compute");
  if (work.device != "cpu" || (part == "compute" && run.timed_on == nullptr)) return;
  for (std::size_t s = 0; s < costs.size(); ++s) {
    Estimate seconds{part == "communication" ? work.seconds : costs[s].total()};
    if (part != "communication" && run.timed_on != nullptr) {
      seconds =
          time_factor(*run.timed_on, run.placement.slices()[s], run.prediction) * work.seconds;
    }
    costs[s] = {.busy = seconds.value};
    costs[s].add(part == "compute"   ? &Breakdown::compute
                 : part == "waiting" ? &Breakdown::waiting
                                     : &Breakdown::communication,
                 Source::Cpu, seconds);
  }
}

Timeline compute(const Step& step, const Run& run, double times) {
  const auto amount = [&](std::string_view key, double fallback = 0) {
    return run.scope.amount(step.formula(key), fallback);
  };
  const double bytes = amount("bytes");
  const Work work{.implementation = run.implementation,
                  .kernel = step.subject,
                  .device = step.option("device", "cpu"),
                  .single_precision = step.option("precision", "fp64") == "fp32",
                  .flops = amount("flops"),
                  .bytes = bytes,
                  .working_set = amount("working_set", bytes),
                  .seconds = amount("seconds"),
                  .most_threads = static_cast<int>(
                      run.scope.whole(step.formula("threads"), kMaxCores, 1, kMaxCores)),
                  .launches = amount("launches", 1),
                  .copy_in = amount("copy_in"),
                  .copy_out = amount("copy_out"),
                  .balanced = amount("balance") != 0,
                  .timed_on = run.timed_on};
  std::vector<Cost> costs = compute_cost(run.placement, work, times, run.prediction);
  if (work.seconds > 0) restate(step, work, run, costs);
  return {run.placement, std::move(costs)};
}

Timeline copy(const Step& step, const Run& run) {
  const bool pageable = step.option("host_memory", "pinned") == "pageable" && step.subject != "d2d";
  const std::string path = step.subject + (pageable ? ".pageable" : "");
  const Load load{run.scope.amount(step.formula("bytes")),
                  static_cast<double>(run.scope.whole(step.formula("count"), 1, 1, kMost))};
  std::vector<Cost> costs;
  for (const Slice& slice : run.placement.slices()) {
    costs.push_back(path_cost(slice, path, load, 0, run.prediction));
  }
  return {run.placement, std::move(costs)};
}

Transport transport_of(const Step& step, const Run& run) {
  const std::int64_t ranks = run.placement.ranks();
  const std::int64_t stride = run.scope.whole(step.formula("stride"), 1, 1, ranks);
  const std::int64_t size = run.scope.whole(step.formula("ranks"), ranks / stride, 1, ranks);
  if (ranks % stride != 0 || ranks / stride % size != 0) {
    throw InputError(step.place,
                     fmt::format("groups of {} ranks, {} apart, do not divide the job's {} ranks",
                                 size, stride, ranks),
                     R"(correct "ranks" and "stride", or leave some idle with "active_ranks")");
  }
  return {{size, stride},
          step.option("memory", "host"),
          run.scope.amount(step.formula("chunk")),
          static_cast<double>(run.scope.whole(step.formula("count"), 1, 1, kMost))};
}

Cost own_round(const Round& round, const Transport& transport, const Run& run) {
  Cost cost = rounds_cost(run.placement, transport, {&round, 1}, run.prediction);
  cost.widen(Source::Structure, kExchangeSigma * cost.total());
  return cost;
}

Cost exchange(const Step& step, const Run& run) {
  const Transport transport = transport_of(step, run);
  const std::int64_t size = transport.communicators.size;
  if (size == 1) return {};
  Round round{.pattern = Round::Pattern::Shift,
              .members = size,
              .distance = run.scope.whole(step.formula("distance"), 1, 1, kMost),
              .bytes = run.scope.amount(step.formula("bytes"))};
  if (step.subject == "xor") {
    round.pattern = Round::Pattern::Xor;
    const auto span = 2 * std::bit_floor(static_cast<std::uint64_t>(round.distance));
    if (size % static_cast<std::int64_t>(span) != 0) {
      throw InputError(step.place,
                       fmt::format("among {} ranks, an xor exchange at distance {} leaves some "
                                   "with a peer that does not exist",
                                   size, round.distance),
                       fmt::format(R"(use a multiple of {} ranks, or a "shift")", span));
    }
  } else if (step.subject == "transpose") {
    if (!std::has_single_bit(static_cast<std::uint64_t>(size))) {
      throw InputError(step.place, fmt::format("cannot transpose among {} ranks", size),
                       "use a power of two: \"active_ranks\": \"2^floor(log2(ranks))\"");
    }
    round.pattern = Round::Pattern::Transpose;
    round.distance = std::int64_t{1} << std::countr_zero(static_cast<std::uint64_t>(size)) / 2;
  } else {
    round.distance %= size;
  }
  return own_round(round, transport, run);
}

/// One axis after another, which also carries the corners; both faces of an axis at once.
Cost halo(const Step& step, const Run& run) {
  const auto dimensions = static_cast<int>(run.scope.whole(step.formula("halo"), 1, 1, 3));
  const std::vector<std::int64_t> extents = process_grid(run.placement.ranks(), dimensions);
  const double bytes = run.scope.amount(step.formula("bytes"));
  const std::array<double, 3> faces{bytes, run.scope.amount(step.formula("bytes_y"), bytes),
                                    run.scope.amount(step.formula("bytes_z"), bytes)};
  Transport transport = transport_of(step, run);
  Cost cost;
  for (int axis = 0; axis < dimensions; ++axis) {
    transport.communicators.size = extents[axis];
    cost.add(own_round({.pattern = Round::Pattern::Neighbours,
                        .members = extents[axis],
                        .bytes = faces[axis],
                        .periodic = run.scope.amount(step.formula("periodic")) != 0},
                       transport, run));
    transport.communicators.stride *= extents[axis];
  }
  return cost;
}

Cost collective(const Step& step, const Run& run) {
  const CollectiveStep call{step.subject, run.scope.amount(step.formula("bytes")),
                            step.option("algorithm", ""),
                            std::max(run.scope.amount(step.formula("element_bytes"), 8), 1.0)};
  return collective_cost(run.machine, run.placement, transport_of(step, run), call, run.prediction);
}

Timeline repeat(const Step& step, const Run& run, double times) {
  const auto count = static_cast<double>(run.scope.whole(step.formula("repeat"), 1, 0, kMost));
  if (count == 0) return Timeline(run.placement);
  return evaluate(step.branches.front(), run, times * count).repeated(count);
}

Timeline overlap(const Step& step, const Run& run, double times) {
  std::vector<Timeline> branches;
  branches.reserve(step.branches.size());
  for (const auto& branch : step.branches) branches.push_back(evaluate(branch, run, times));
  return Timeline::overlap(branches);
}

/// Only the winner leaves its record. A branch whose steps are all switched off does not compete.
Timeline fastest(const Step& step, const Run& run, double times) {
  const Prediction before = run.prediction;
  Timeline best(run.placement);
  double least = std::numeric_limits<double>::infinity();
  for (const auto& branch : step.branches) {
    Prediction record = before;
    Timeline timeline = evaluate(
        branch, {run.machine, run.placement, run.scope, run.implementation, record, run.timed_on},
        times);
    const double seconds = timeline.finish().total();
    if (seconds > 0 && seconds < least) {
      least = seconds;
      best = std::move(timeline);
      run.prediction = std::move(record);
    }
  }
  return best;
}

Timeline evaluate_step(const Step& step, const Run& run, double times) {
  switch (step.kind) {
    case Step::Kind::Compute:
      return compute(step, run, times);
    case Step::Kind::Copy:
      return copy(step, run);
    case Step::Kind::Halo:
      return {run.placement, halo(step, run)};
    case Step::Kind::Exchange:
      return {run.placement, exchange(step, run)};
    case Step::Kind::Collective:
      return {run.placement, collective(step, run)};
    case Step::Kind::Repeat:
      return repeat(step, run, times);
    case Step::Kind::Overlap:
      return overlap(step, run, times);
    case Step::Kind::Fastest:
      return fastest(step, run, times);
  }
  return Timeline(run.placement);
}

}  // namespace

Timeline evaluate(const std::vector<Step>& steps, const Run& run, double times) {
  Timeline timeline(run.placement);
  for (const Step& step : steps) {
    const Formula* condition = step.formula("if");
    if (condition == nullptr || run.scope.value(*condition) != 0) {
      timeline.append(evaluate_step(step, run, times));
    }
  }
  return timeline;
}

}  // namespace hlogn
