#include "history/pools.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include <fmt/format.h>

namespace hlogn {
namespace {

/// What the jobs show of one of the scheduler's partitions.
struct QueuePartition {
  /// The most that a job had of a node.
  double cores = 0;
  double gpus = 0;
  double seconds = 0;
  double seconds_with_gpus = 0;
  /// Of its jobs without GPUs, and with them.
  std::array<std::uint16_t, 2> pools{};
};

std::vector<QueuePartition> survey_partitions(const PastJobs& past) {
  std::vector<QueuePartition> all(past.partitions.size());
  for (const PastJob& job : past.jobs) {
    QueuePartition& partition = all[job.partition];
    const double held = 1.0 * job.seconds * std::max(job.cores, job.nodes);
    partition.seconds += held;
    if (job.gpus > 0) partition.seconds_with_gpus += held;
    if (job.nodes == 0) continue;
    partition.cores = std::max<double>(partition.cores, job.cores / job.nodes);
    partition.gpus = std::max<double>(partition.gpus, std::ceil(job.gpus / job.nodes));
  }
  return all;
}

/// The group of the partition's name; or of its kind, the one whose nodes are most like those that
/// its jobs had, and then the largest.
std::uint16_t todays_group(const Machine& today, std::string_view name,
                           const QueuePartition& partition, bool with_gpus,
                           std::vector<std::string>& notes) {
  auto found = std::ranges::find(today.groups, name, &NodeGroup::name);
  if (found == today.groups.end() || (with_gpus && found->gpus == 0)) {
    const auto is_of_kind = [&](const NodeGroup& group) { return (group.gpus > 0) == with_gpus; };
    found = std::ranges::max_element(today.groups, {}, [&](const NodeGroup& group) {
      // The jobs may have counted hardware threads.
      return std::tuple(is_of_kind(group), group.gpus >= partition.gpus || !with_gpus,
                        group.cores == partition.cores, 2 * group.cores == partition.cores,
                        group.cores >= partition.cores, group.count);
    });
    if (std::ranges::count_if(today.groups, is_of_kind) > 1) {
      // A partition's name may be that of its owner.
      const std::string note = fmt::format(
          "A partition whose jobs had up to {:.0f} CPUs a node is taken to be {}. If it is not, "
          "give its group its name.",
          partition.cores, in_quotes(found->name));
      if (std::ranges::count(notes, note) == 0) notes.push_back(note);
    }
  }
  if (with_gpus && found->gpus == 0) {
    throw InputError(fmt::format("some jobs ran on GPUs, and today's cluster {} has none",
                                 in_quotes(today.name)),
                     "add those nodes to its file");
  }
  return static_cast<std::uint16_t>(found - today.groups.begin());
}

/// A job on several nodes that has most of each is taken to have had them to itself.
float nodes_held(const PastJob& job, double cores, double gpus, double memory) {
  if (job.cores == 0) return job.nodes;
  double part = std::max(job.cores / cores, gpus > 0 ? job.gpus / gpus : 0);
  if (job.nodes == 0) return static_cast<float>(part);
  if (memory > 0) part = std::max(part, job.memory / memory);
  return job.nodes > 1 && 2 * part >= job.nodes ? job.nodes
                                                : std::min(static_cast<float>(part), job.nodes);
}

/// `held_by` gives a job's nodes, and 0 to leave it out.
double most_at_once(const PastJobs& past, auto held_by) {
  std::vector<std::pair<std::uint32_t, float>> changes;
  changes.reserve(2 *
                  std::ranges::count_if(past.jobs, [&](auto& job) { return held_by(job) > 0; }));
  float widest = 0;
  for (const PastJob& job : past.jobs) {
    const float nodes = held_by(job);
    widest = std::max(widest, nodes);
    if (job.start == 0 || nodes == 0) continue;
    changes.emplace_back(job.start, nodes);
    changes.emplace_back(job.start + job.seconds, -nodes);
  }
  std::ranges::sort(changes);
  double held = 0;
  double most = widest;
  for (const auto& change : changes) most = std::max(most, held += change.second);
  return std::ceil(most - 1e-3);
}

/// Where Slurm does not share out memory, each job shows its whole node's. Jobs that ran together
/// then asked for more than there is.
void forget_unreal_requests(PastJobs& past, const Machine& today,
                            std::span<const QueuePartition> partitions,
                            std::vector<std::string>& notes) {
  constexpr double kFarMore = 1.5;
  for (std::size_t pool = 0; pool < today.groups.size(); ++pool) {
    const NodeGroup& group = today.groups[pool];
    const auto asks = [&](const PastJob& job) {
      return !job.memory_used && partitions[job.partition].pools.at(job.gpus > 0 ? 1 : 0) == pool;
    };
    const auto held_by = [&](const PastJob& job) {
      return asks(job) ? std::min(static_cast<float>(job.memory / group.memory), job.nodes) : 0;
    };
    if (group.memory == 0 || most_at_once(past, held_by) <= kFarMore * group.count) continue;
    for (PastJob& job : past.jobs) job.memory = asks(job) ? 0 : job.memory;
    notes.push_back(
        fmt::format("Jobs on {} asked for far more memory at once than it has, so what they asked "
                    "for is not used.",
                    in_quotes(group.name)));
  }
}

void size_pools(const PastJobs& past, const HistoryOptions& options, double cores,
                std::vector<NodePool>& pools, std::vector<std::string>& notes) {
  const double stated = options.nodes.value_or(past.cores > 0 ? past.cores / cores : past.nodes);
  const bool one_kind = std::ranges::all_of(
      past.jobs, [&](auto& job) { return job.partition == past.jobs[0].partition; });
  if (stated > 0 && one_kind) {
    pools[past.jobs[0].partition].nodes = stated;
    return;
  }
  double all = 0;
  for (std::size_t p = 0; p < pools.size(); ++p) {
    all += pools[p].nodes =
        most_at_once(past, [&](const PastJob& job) { return job.partition == p ? job.nodes : 0; });
  }
  if (stated > 0) {
    for (NodePool& pool : pools) pool.nodes *= stated / all;
  } else {
    notes.push_back(
        fmt::format("The cluster is taken to have {:.0f} node(s), the most that were busy at once. "
                    "If it has more, give --today or --nodes.",
                    all));
  }
}

}  // namespace

std::vector<NodePool> place_in_pools(PastJobs& past, const HistoryOptions& options,
                                     std::vector<std::string>& notes) {
  const Machine* today = options.today;
  std::vector<QueuePartition> partitions = survey_partitions(past);
  for (const auto& [name, index] : past.partitions) {
    QueuePartition& partition = partitions[index];
    const bool of_gpus = 2 * partition.seconds_with_gpus > partition.seconds;
    for (const bool with_gpus : {false, true}) {
      if (with_gpus && partition.seconds_with_gpus == 0) continue;
      const bool on_gpu_nodes = with_gpus || of_gpus;
      partition.pools.at(with_gpus ? 1 : 0) =
          today != nullptr ? todays_group(*today, name, partition, on_gpu_nodes, notes)
                           : (on_gpu_nodes ? 1 : 0);
    }
  }
  if (today != nullptr) forget_unreal_requests(past, *today, partitions, notes);
  const double usual = options.cores                      ? *options.cores
                       : past.nodes > 0 && past.cores > 0 ? past.cores / past.nodes
                                                          : 0;
  bool counts_cores = false;
  bool counts_nodes = false;
  for (PastJob& job : past.jobs) {
    const QueuePartition& partition = partitions[job.partition];
    job.partition = partition.pools.at(job.gpus > 0 ? 1 : 0);
    const NodeGroup* group = today != nullptr ? &today->groups[job.partition] : nullptr;
    // The jobs may have counted hardware threads.
    const bool by_usual =
        group == nullptr || usual == 2 * group->cores || usual == 4 * group->cores;
    const double cores = std::max(partition.cores, by_usual ? usual : group->cores);
    counts_cores = counts_cores || (cores == 0 && job.nodes == 0);
    counts_nodes = counts_nodes || (cores == 0 && job.cores == 0);
    job.nodes = nodes_held(job, std::max(cores, 1.0),
                           std::max<double>(partition.gpus, group != nullptr ? group->gpus : 0),
                           group != nullptr ? group->memory : 0);
    if (job.cores == 0) job.cores = static_cast<float>(job.nodes * cores);
  }
  if (counts_cores) {
    notes.emplace_back(
        "The history counts only CPUs, so each is taken for a node. Give --today or --cores.");
  }
  if (counts_nodes) {
    notes.emplace_back("The history counts no CPUs, so each job is taken to have had whole nodes.");
  }
  std::vector<NodePool> pools(today != nullptr ? 0 : 2);
  if (today == nullptr) {
    size_pools(past, options, std::max(usual, 1.0), pools, notes);
    return pools;
  }
  for (const NodeGroup& group : today->groups)
    pools.push_back({group.name, static_cast<double>(group.count)});
  return pools;
}

}  // namespace hlogn
