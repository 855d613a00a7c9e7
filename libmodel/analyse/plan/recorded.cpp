#include "analyse/plan/recorded.hpp"

#include <algorithm>
#include <cmath>

#include <hlogn/deviations.hpp>

#include "analyse/plan/likeness.hpp"
#include "analyse/ways.hpp"

namespace hlogn {
namespace {

// All assumed.
/// A generic program's usual problem is taken to be that of so many cores.
constexpr double kCoresOfUsualProblem = 1024;
/// People run a problem on no more nodes than keep this efficiency.
constexpr double kUsefulEfficiency = 0.5;
/// Of a GPU job's time, the part that arithmetic bounds; memory bounds the rest.
constexpr double kArithmeticOnGpu = 0.5;
constexpr double kLargestStandIn = 1 << 24;

const NodeGroup& nodes_of(const Machine& partition) { return partition.groups.front(); }

bool uses_gpus(const Prediction& run) { return run.plan.front().gpu_share > 0; }

/// A history may count hardware threads, or know of no nodes at all.
double nodes_at(const Recorded& job, const NodeGroup& home, bool at_home) {
  const double each = job.cores / job.nodes / home.cores;
  if (job.cores == 0 || (at_home && each >= 0.9 && each <= 4.1)) return job.nodes;
  const double by_cores = job.cores / home.cores;
  if (job.gpus == 0 || home.gpus == 0) return by_cores;
  return at_home ? std::max(job.gpus / home.gpus, std::min(job.nodes, by_cores))
                 : job.gpus / home.gpus;
}

/// Of its GPUs together, or without any of its CPUs: the flop/s, and the bytes a second.
std::pair<Estimate, Estimate> rates_of_node(const NodeGroup& group) {
  constexpr double kInMemory = 1e12;
  if (group.gpus == 0) {
    return {group.cpu.fp32.at(group.cores), group.cpu.bandwidth.at(group.cores, kInMemory)};
  }
  return {group.gpu.fp32.at(1) * group.gpus, group.gpu.bandwidth.at(1, kInMemory) * group.gpus};
}

double doubt_of_rates(const Processor& processor, int threads) {
  return (processor.fp64.at(threads).relative() +
          processor.bandwidth.at(threads, 1e12).relative()) /
         2;
}

}  // namespace

void resize_run(Prediction& run, double nodes, double factor) {
  for (double* part :
       {&run.seconds, &run.low, &run.high, &run.breakdown.compute, &run.breakdown.communication,
        &run.breakdown.copies, &run.breakdown.launches, &run.breakdown.waiting}) {
    *part *= factor;
  }
  for (PhaseTime& phase : run.phases) phase.seconds *= factor;
  GroupPlan& plan = run.plan.front();
  run.nodes = plan.nodes = static_cast<std::int64_t>(std::ceil(nodes - 1e-9));
  run.ranks = run.active_ranks =
      std::max<std::int64_t>(std::llround(nodes * plan.ranks_per_node), 1);
}

const Machine* home_of(const Recorded& job, std::span<const Machine> partitions) {
  const auto named = [&](const Machine& it) { return nodes_of(it).name == job.partition; };
  auto found = std::ranges::find_if(partitions, named);
  if (found == partitions.end() || (job.gpus > 0 && nodes_of(*found).gpus == 0)) {
    found = std::ranges::find_if(
        partitions, [&](const Machine& it) { return (nodes_of(it).gpus > 0) == (job.gpus > 0); });
  }
  if (found != partitions.end()) return &*found;
  return job.gpus > 0 ? nullptr : partitions.data();
}

const Prediction& JobCarrier::stand_in(const std::string& kind, const Machine& machine,
                                       double cores, double used) {
  // A job that keeps within a node does not meet the network.
  const double each = nodes_of(machine).cores;
  const std::int64_t nodes = std::llround(used / each) > 1 ? std::llround(cores / each) : 1;
  const auto [run, is_new] = stand_in_runs_.try_emplace({&machine, kind, cores, nodes});
  if (!is_new) return run->second;
  auto found = stand_ins_.find({&machine, kind});
  if (found == stand_ins_.end()) {
    Workload program = load_application("generic-" + kind);
    usual_sizes_[kind] = parse_number(program.parameter("size")->fallback).value();
    found =
        stand_ins_.emplace(std::pair(&machine, kind), Predictor(machine, std::move(program))).first;
  }
  found->second.set("size", usual_sizes_[kind] * cores / kCoresOfUsualProblem);
  return run->second = found->second.predict({nodes});
}

JobCarrier::Comparison JobCarrier::by_stand_in(const Recorded& job, double nodes,
                                               const Machine& home, const Machine& target) {
  const NodeGroup& from = nodes_of(home);
  const NodeGroup& to = nodes_of(target);
  const bool on_gpu = job.gpus > 0 && from.gpus > 0;
  Comparison found;
  double doubt = job.kind.empty() ? deviation::kUnnamedStandIn : deviation::kNamedStandIn;
  if (on_gpu) {
    const auto [flops, bytes] = rates_of_node(from);
    const auto [new_flops, new_bytes] = rates_of_node(to);
    found.node_hours =
        std::lerp(bytes.value / new_bytes.value, flops.value / new_flops.value, kArithmeticOnGpu);
    found.nodes = to.gpus > 0 ? 1.0 * from.gpus / to.gpus : found.node_hours;
    found.sample.seconds = found.sample.breakdown.compute = 1;
    found.sample.plan = {{to.name, 1, to.gpus > 0 ? to.gpus : to.cores, 1, to.gpus > 0 ? 1.0 : 0}};
    if (to.gpus == 0) doubt = deviation::kStandInOnOtherDevice;
  } else {
    // A job on a part of a node shares it with others like it.
    const double filled = std::max<double>({nodes * from.cores, 1.0 * from.cores, 1.0 * to.cores});
    const double cores = std::min(std::exp2(std::ceil(std::log2(filled))), kLargestStandIn);
    const std::vector<std::string> kinds =
        job.kind.empty() ? program_kinds() : std::vector{job.kind};
    found.nodes = 1.0 * from.cores / to.cores;
    found.node_hours = 0;
    for (const std::string& kind : kinds) {
      const Prediction& before = stand_in(kind, home, cores, nodes * from.cores);
      const Prediction& after = stand_in(kind, target, cores, nodes * from.cores);
      found.node_hours +=
          after.nodes * after.seconds / (before.nodes * before.seconds) / kinds.size();
      found.sample = after;
    }
    found.sample.settings.clear();
    found.sample.phases.clear();
    found.sample.assumed.clear();
  }
  const auto doubt_of = [&](const NodeGroup& group) {
    return on_gpu && group.gpus > 0 ? doubt_of_rates(group.gpu, 1)
                                    : doubt_of_rates(group.cpu, group.cores);
  };
  const bool same = same_hardware(home, from, target, to);
  found.below = found.above =
      same ? deviation::kPublished : std::hypot(doubt, doubt_of(from), doubt_of(to));
  return found;
}

const Prediction* JobCarrier::benchmark(const Job& job, const Machine& machine,
                                        std::int64_t nodes) {
  Program& program = benchmarks_[{&machine, job.recorded->application}];
  if (!program.search) {
    program.search = std::make_unique<BestSearch>(machine, job.workload, job.settings);
  }
  const auto [entry, is_new] = program.runs.try_emplace(nodes);
  std::optional<Prediction>& run = entry->second;
  if (is_new) {
    try {
      run = has_one_way(job)
                ? program.search->predict({nodes, job.ranks_per_node}, nullptr, program.known)
                : program.search->best(nodes, program.known);
    } catch (const InputError&) {
      // It needs GPUs, or another number of ranks.
      run.reset();
    }
  }
  return run && run->fits_in_memory ? &*run : nullptr;
}

std::optional<JobCarrier::Comparison> JobCarrier::by_benchmark(const Job& job, double nodes,
                                                               const Machine& home,
                                                               const Machine& target) {
  const auto first_from = [&](const Machine& machine, std::int64_t count) {
    const Prediction* run = nullptr;
    for (; run == nullptr && count <= (1 << 16); count *= 2) run = benchmark(job, machine, count);
    return run;
  };
  const Prediction* const smallest = first_from(home, 1);
  if (smallest == nullptr) {
    throw InputError(job.workload.place,
                     "this benchmark cannot run on the nodes of " + in_quotes(home.name),
                     "give one that today's cluster can run, or name that cluster with --today");
  }
  // A larger job has a larger problem than the benchmark, and is taken to be as efficient.
  const Prediction* before = smallest;
  while (2 * before->nodes <= nodes) {
    const Prediction* next = benchmark(job, home, 2 * before->nodes);
    if (next == nullptr ||
        kUsefulEfficiency * next->nodes * next->seconds > smallest->nodes * smallest->seconds) {
      break;
    }
    before = next;
  }
  const NodeGroup& from = nodes_of(home);
  const NodeGroup& to = nodes_of(target);
  double each =
      uses_gpus(*before) && to.gpus > 0 ? 1.0 * from.gpus / to.gpus : 1.0 * from.cores / to.cores;
  const Prediction* after =
      first_from(target, std::max<std::int64_t>(std::llround(before->nodes * each), 1));
  if (after == nullptr) return std::nullopt;
  if (uses_gpus(*after) && !uses_gpus(*before)) {
    // Cores say nothing of the GPUs that it needs: it takes the fewest that are no slower.
    const Prediction* fewer = first_from(target, 1);
    while (fewer != nullptr && fewer->nodes < after->nodes && fewer->seconds > before->seconds) {
      fewer = first_from(target, 2 * fewer->nodes);
    }
    if (fewer != nullptr && fewer->nodes < after->nodes) after = fewer;
    each = 1.0 * after->nodes / before->nodes;
  }
  const auto reach = [](double a, double b) { return std::log(a / b) / kZ90; };
  return Comparison{
      each, after->nodes * after->seconds / (before->nodes * before->seconds),
      std::hypot(reach(after->seconds, after->low), reach(before->high, before->seconds)),
      std::hypot(reach(after->high, after->seconds), reach(before->seconds, before->low)), *after};
}

std::optional<CarriedJob> JobCarrier::carry(const Job& job, const Machine& home, bool at_home,
                                            const Machine& target) {
  const Recorded& recorded = *job.recorded;
  const double before = nodes_at(recorded, nodes_of(home), at_home);
  // A benchmark of the CPUs says nothing of the same program on GPUs.
  const Prediction* usual =
      recorded.benchmarked && recorded.gpus > 0
          ? benchmark(job, home, std::max<std::int64_t>(std::llround(before), 1))
          : nullptr;
  const bool misfits = usual != nullptr && !uses_gpus(*usual);
  std::optional<Comparison> found = recorded.benchmarked && !misfits
                                        ? by_benchmark(job, before, home, target)
                                        : by_stand_in(recorded, before, home, target);
  if (!found) return std::nullopt;
  const bool unmoved = at_home && &home == &target;
  if (unmoved) found->below = found->above = 0;
  double working = before * found->nodes;
  if (working > 1 && !unmoved) working = std::round(working);
  const double memory = nodes_of(target).memory;
  // It did fit where it ran, whatever its peaks add up to.
  const double had =
      at_home ? std::ceil(std::max(before, recorded.nodes) - 1e-9) * nodes_of(home).memory : 0;
  double least =
      memory > 0 ? (had > 0 ? std::min(recorded.memory, had) : recorded.memory) / memory : 0;
  if (least > 1 && !unmoved) least = std::ceil(least - 1e-9);
  // Nodes that it takes for their memory do not make it faster.
  const double nodes = std::max(working, least);
  const double seconds = recorded.seconds * before * found->node_hours / working;
  Prediction run = std::move(found->sample);
  resize_run(run, nodes, seconds / run.seconds);
  run.low = run.seconds * std::exp(-kZ90 * found->below);
  run.high = run.seconds * std::exp(kZ90 * found->above);
  run.notes.clear();
  if (misfits) {
    run.notes.push_back("The benchmark of " + recorded.application +
                        " uses no GPUs, so its jobs on GPUs follow the GPUs' rates.");
  }
  return CarriedJob{nodes, std::max(least, 1.0), std::move(run)};
}

}  // namespace hlogn
