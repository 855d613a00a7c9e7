#include "fit/processors.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/format.h>

#include <hlogn/calibrate/statistics.hpp>
#include <hlogn/catalogue.hpp>
#include <hlogn/deviations.hpp>

#include "fit/priors.hpp"
#include "fit/toy_benchmarks.hpp"

namespace hlogn {
namespace {

/// Rows with `work` give a rate; the others give their seconds.
void fit_table(const Rows& rows, const NodeGroup& group, RateTable& table) {
  if (rows.empty()) return;
  struct Repeats {
    std::vector<double> values;
    double sigma = deviation::kLeastOfProbe;
  };
  std::map<std::pair<int, double>, Repeats> points;
  for (const Measurement* row : rows) {
    const int nodes = std::max(row->nodes, 1);
    const int together = std::min(nodes, group.nodes_per_host);
    const int threads = together * std::max(row->ranks_per_node, 1) * row->threads;
    Repeats& repeats = points[{threads, std::max(row->bytes, 1.0)}];
    repeats.values.push_back(row->work > 0 ? row->work * together / nodes / own_seconds(*row)
                                           : row->seconds);
    repeats.sigma = std::max(repeats.sigma, std::hypot(log_spread(row->samples), doubt_of(*row)));
  }
  table = {.origin = origin_of(rows)};
  for (const auto& [where, repeats] : points) {
    const double value = median(repeats.values);
    const double sigma = std::max(repeats.sigma, log_spread(repeats.values));
    table.insert({where.first, where.second, {value, value * sigma}});
  }
}

/// More threads are no slower in all, and cores do not slow each other's arithmetic by much. From
/// the first count that breaks the one, or the other with samples that disagree, the probe was
/// disturbed. Those counts then keep the rate a thread had before, in doubt by what they lacked.
void distrust_shortfalls(RateTable& flops) {
  constexpr double kPlausibleRate = 0.8;
  constexpr double kSteady = 0.05;
  RatePoint trusted = flops.points.front();
  bool disturbed = false;
  for (RatePoint& point : flops.points) {
    const double expected = trusted.value.value * point.threads / trusted.threads;
    const double rate = point.value.value;
    const bool falls_short = rate < kPlausibleRate * expected;
    disturbed = disturbed ||
                (falls_short && (rate < trusted.value.value || point.value.relative() > kSteady));
    if (!disturbed || !falls_short) {
      trusted = point;
      continue;
    }
    point.value = Estimate{1, std::log(expected / rate) / kZ90} * expected;
    point.assumed = true;
  }
}

/// The same for memory, which threads do share: at each working set, only a fall is impossible.
/// Caches that overflow with more threads can cause one, so it is doubted and not replaced.
void doubt_falls(RateTable& bandwidth) {
  std::map<double, double> best;
  for (RatePoint& point : bandwidth.points) {
    double& most = best[point.size];
    most = std::max(most, point.value.value);
    point.value.sigma = std::hypot(point.value.sigma,
                                   point.value.value * std::log(most / point.value.value) / kZ90);
  }
}

void fit_tables(const Rows& rows, std::string_view memory, const NodeGroup& group,
                Processor& processor, FitRecord& record) {
  const auto rates = [&](std::string_view benchmark) {
    Rows chosen = select(rows, benchmark, memory);
    std::erase_if(chosen, [](const Measurement* row) { return row->work == 0; });
    record.use(chosen);
    return chosen;
  };
  for (const char* launch : {"launch", "queued_launch"}) record.use(select(rows, launch, memory));
  fit_table(rates("fp64"), group, processor.fp64);
  fit_table(rates("fp32"), group, processor.fp32);
  fit_table(rates("bandwidth"), group, processor.bandwidth);
  fit_table(select(rows, "launch", memory), group, processor.launch);
  fit_table(select(rows, "queued_launch", memory), group, processor.queued_launch);
}

RatePoint scaled(int threads, double size, double value) {
  return {threads, size, {value, value * deviation::kGuess}, true};
}

/// A table is constant beyond its edges, which would give one core the rate of all.
void fill_flops(int cores, RateTable& table) {
  const RatePoint fewest = table.points.front();
  const RatePoint most = table.points.back();
  if (fewest.threads > 1) table.insert(scaled(1, 1, fewest.value.value / fewest.threads));
  if (most.threads < cores) table.insert(scaled(cores, 1, most.value.value * cores / most.threads));
}

/// Gives every thread count a rate in cache and one in memory, where the logs have none.
void fill_bandwidth(int cores, const Processor& prior, RateTable& table) {
  std::set<int> counts{1, cores};
  std::set<int> in_cache;
  std::map<int, double> in_memory;
  for (const RatePoint& point : table.points) {
    counts.insert(point.threads);
    if (is_beyond_cache(prior.cache, point.threads, point.size)) {
      in_memory[point.threads] = point.value.value;
    } else {
      in_cache.insert(point.threads);
    }
  }
  const auto assumed_memory = [&](int threads) {
    return prior.bandwidth.at(threads, working_sets(prior.cache, 1).memory).value;
  };
  // Memory's rate grows with each core until the node's is reached, which half of them do.
  double core = in_memory.contains(1) ? 0 : assumed_memory(1);
  const bool saturated = !in_memory.empty() && 2 * in_memory.rbegin()->first >= cores;
  double node = saturated ? 0 : assumed_memory(cores);
  for (const auto& [threads, rate] : in_memory) {
    core = std::max(core, rate / threads);
    node = std::max(node, rate);
  }
  const int filling = static_cast<int>(std::min<double>(cores, std::ceil(node / core)));
  if (in_memory.upper_bound(1) == in_memory.end() || filling < in_memory.upper_bound(1)->first) {
    counts.insert(filling);
  }
  const RateTable logged = table;
  const int like = in_cache.empty() ? 1 : *in_cache.begin();
  const RateTable& of_caches = in_cache.empty() ? prior.bandwidth : logged;
  for (const int threads : counts) {
    const double memory =
        in_memory.contains(threads) ? in_memory[threads] : std::min(core * threads, node);
    const WorkingSets sizes = working_sets(prior.cache, threads);
    for (const auto level : {&WorkingSets::shared, &WorkingSets::own}) {
      if (in_cache.contains(threads)) continue;
      const double each = of_caches.at(like, working_sets(prior.cache, like).*level).value / like;
      table.insert(scaled(threads, sizes.*level, std::max(each * threads, memory)));
    }
    // Also below a far larger logged size, toward which the rate would fall too slowly.
    table.insert(scaled(threads, sizes.memory, memory));
  }
  for (const RatePoint& point : logged.points) table.insert(point);
}

/// Both precisions run on a core's vector units, at one clock. So a timed FP64 rate tells that of
/// FP32 better than a share of the peak does.
void rest_fp32_on_fp64(const ProcessorSpec& spec, Processor& cpu) {
  const auto timed = [](const RateTable& it) {
    return it.origin.provenance < Provenance::Published;
  };
  if (!timed(cpu.fp64) || timed(cpu.fp32) || (spec.fp32_flops && !spec.peak_flops)) return;
  const double ratio = spec.fp32_flops ? spec.fp32_flops->value / spec.peak_flops->value : 2;
  cpu.fp32 = cpu.fp64;
  for (RatePoint& point : cpu.fp32.points) {
    point.value = Estimate{1, std::hypot(point.value.relative(), deviation::kPublished)} *
                  (ratio * point.value.value);
  }
  cpu.fp32.origin = {Provenance::Assumed, fmt::format("{:.3g} times the timed FP64 rate", ratio)};
}

/// A measured flop rate takes the place of the peak. A log's is that of DGEMM, and so has used the
/// matrix units already.
void rest_hpl_on_flop_rate(const ProcessorSpec& spec, Processor& processor) {
  constexpr double kHplOfFlopRate = 0.85;
  const Provenance provenance = processor.fp64.origin.provenance;
  if (provenance >= Provenance::Published) return;
  const double gain = provenance == Provenance::Measured ? matrix_gain(spec) : 1;
  processor.of_roofline[kHplKernel] = {
      Estimate{1, deviation::kHplOfFlopRate} * (kHplOfFlopRate * gain),
      {Provenance::Assumed, "85% of the measured flop rate"}};
}

}  // namespace

void fit_processors(const NodeSpec& node, const Rows& rows, NodeGroup& group,
                    std::vector<std::string>& notes, FitRecord& record) {
  const int cores = group.cores * group.nodes_per_host;
  // Nodes that share a host have its processor together.
  NodeSpec host = node;
  host.cores = cores;
  if (group.nodes_per_host > 1) consult_catalogue(host);
  const Processor prior = group.cpu = prior_cpu(host, cores);
  if (group.gpus > 0) group.gpu = prior_gpu(node);
  const Rows kept = without_toys(rows, group, notes, record);
  fit_tables(kept, "host", group, group.cpu, record);
  for (RateTable* flops : {&group.cpu.fp64, &group.cpu.fp32}) {
    if (flops->origin.provenance == Provenance::Measured) distrust_shortfalls(*flops);
  }
  if (group.cpu.bandwidth.origin.provenance == Provenance::Measured)
    doubt_falls(group.cpu.bandwidth);
  // The probes sweep threads and sizes, but a log has only a point or two.
  if (group.cpu.fp64.origin.provenance == Provenance::Imported) fill_flops(cores, group.cpu.fp64);
  if (group.cpu.bandwidth.origin.provenance == Provenance::Imported) {
    fill_bandwidth(cores, prior, group.cpu.bandwidth);
  }
  rest_fp32_on_fp64(host.cpu, group.cpu);
  if (group.gpus > 0) fit_tables(kept, "gpu", group, group.gpu, record);
  rest_hpl_on_flop_rate(node.cpu, group.cpu);
  rest_hpl_on_flop_rate(node.gpu, group.gpu);
}

}  // namespace hlogn
