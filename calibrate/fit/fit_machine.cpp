#include <algorithm>

#include <fmt/format.h>

#include <hlogn/calibrate/fit_machine.hpp>
#include <hlogn/catalogue.hpp>

#include "fit/agreement.hpp"
#include "fit/baselines.hpp"
#include "fit/checks.hpp"
#include "fit/collectives.hpp"
#include "fit/kernel_rates.hpp"
#include "fit/network.hpp"
#include "fit/processors.hpp"
#include "fit/ratings.hpp"
#include "fit/shortfalls.hpp"
#include "fit/stage_count.hpp"
#include "fit/stages.hpp"
#include "training/fit_training.hpp"

namespace hlogn {
namespace {

/// How many different nodes have the same `identity` as `host`.
int count_sharers(const std::vector<Host>& hosts, const Host& host, std::string Host::* identity) {
  std::vector<std::string> names;
  for (const Host& other : hosts) {
    if (!(host.*identity).empty() && other.*identity == host.*identity &&
        std::ranges::find(names, other.name) == names.end()) {
      names.push_back(other.name);
    }
  }
  return std::max<int>(names.size(), 1);
}

/// The models and the cores that the probes found stand in where the cluster file names none.
NodeSpec with_findings(NodeSpec node, const Host* host) {
  if (host == nullptr) {
    const bool counted = node.sockets_given || split_count(node.cpu.model).count;
    if (!node.cores && counted) node.cores = node.physical_cores;
    return node;
  }
  const auto adopt = [](Hardware kind, const std::string& found, ProcessorSpec& spec) {
    if (spec.model.empty() && find_hardware(kind, found).entry != nullptr) spec.model = found;
  };
  adopt(Hardware::Cpu, host->cpu, node.cpu);
  if (node.gpus.value_or(host->gpus) > 0) adopt(Hardware::Gpu, host->gpu, node.gpu);
  if (!node.cores && host->cores > 0) node.cores = host->cores;
  consult_catalogue(node);
  // The driver knows better how much of it a program can have.
  if (host->gpu_memory > 0 && node.gpu.memory && node.gpu.memory->from_catalogue) {
    node.gpu.memory.reset();
  }
  return node;
}

/// What the cluster file says, and what the probes found where it is silent.
NodeGroup describe_group(const NodeSpec& node, const Host* host, const std::vector<Host>& hosts) {
  if (!node.cores && host == nullptr) {
    throw InputError(node.place, "\"cores\" is missing, and no probe ran to find it",
                     "give the cores of a node");
  }
  const Host found = host != nullptr ? *host : Host{};
  return {
      .name = node.name,
      .count = node.count,
      .cores = std::min(node.cores.value_or(found.cores), node.physical_cores.value_or(kMaxCores)),
      .gpus = node.gpus.value_or(found.gpus),
      .memory = node.memory ? node.memory->value : found.memory,
      .gpu_memory = node.gpu.memory ? node.gpu.memory->value : found.gpu_memory,
      .price = node.price,
      .power = node.power,
      .price_per_hour = node.price_per_hour,
      .per_rack = node.per_rack,
      .nodes_per_host = count_sharers(hosts, found, &Host::boot_id),
      .nodes_per_gpu = count_sharers(hosts, found, &Host::gpu_id)};
}

void note_group(const NodeSpec& node, const NodeGroup& group, const Host* host, const Rows& rows,
                Machine& machine) {
  const auto note = [&](std::string text) {
    machine.notes.push_back(machine.groups.size() > 1 ? group.name + ": " + text : std::move(text));
  };
  for (const std::string& text : node.notes) note(text);
  if (host != nullptr && host->gpus == 0) {
    note(group.gpus > 0 ? "The probes found no GPU, so the GPU's parameters are assumed."
                        : "No GPU was found, so none was measured.");
  } else if (group.gpus == 0 && std::ranges::any_of(rows, [](auto* r) {
               return r->memory != "host" && r->memory != kUnstatedMemory;
             })) {
    note("The nodes have no \"gpus\", so the measurements of GPUs were not used.");
  }
  if (group.nodes_per_host > 1) {
    note(fmt::format("{} nodes run on one host and share its memory bus: an emulated cluster.",
                     group.nodes_per_host));
  }
  if (const auto disturbed = std::ranges::count_if(rows, [](auto* row) { return row->lost > 0; })) {
    note(
        fmt::format("Other work took the processor during {} measurement(s). Whatever rests on "
                    "them alone has a wider interval; calibrate again on idle nodes.",
                    disturbed));
  }
  const auto& flops = group.cpu.fp64.points;
  if (const auto first = std::ranges::find_if(flops, &RatePoint::assumed);
      first != flops.end() && group.cpu.fp64.origin.provenance == Provenance::Measured) {
    note(fmt::format(
        "From {} threads on, the flop-rate probe was slower than can be. The rate of fewer threads "
        "is carried on, with a wider interval; calibrate again on idle nodes.",
        first->threads));
  }
  if (group.nodes_per_gpu > 1) note(fmt::format("{} nodes share one GPU.", group.nodes_per_gpu));
  if (group.stages.at("network").time.origin.provenance == Provenance::Assumed && !rows.empty()) {
    note("No ping-pong between nodes was measured, so the network's latency is assumed.");
  }
}

void add_collectives(Machine& machine, const Measurements& measurements, FitRecord& record) {
  for (NodeGroup& group : machine.groups) {
    const Machine alone{.mpi = machine.mpi, .groups = {group}, .network = machine.network};
    group.collectives = fit_collectives(alone, rows_of(measurements, group.name), record);
    for (const CollectiveFit& fit : group.collectives) {
      const std::string note = fmt::format(
          "Warning: the {} times in {} are erratic: they do not repeat, or follow no algorithm. "
          "Predictions that use them have wide intervals.",
          fit.collective, fit.origin.source);
      if (fit.erratic && std::ranges::count(machine.notes, note) == 0)
        machine.notes.push_back(note);
    }
  }
}

Machine fit_model(Machine machine, const Cluster& cluster, const Measurements& measurements,
                  const FitOptions& options, FitRecord& record) {
  machine.model = options.model.value_or(cluster.paths.empty() ? Model::HLog3GPM : Model::HLognGPM);
  machine.piecewise = !is_baseline(machine.model) || options.piecewise_baseline;
  if (machine.model != Model::HLognGPM && !cluster.paths.empty()) {
    machine.notes.emplace_back("Only the model hlogngpm uses the cluster file's \"paths\".");
  }
  if (is_baseline(machine.model)) machine.network = {};
  machine.stage_trials.clear();
  for (std::size_t g = 0; g < machine.groups.size(); ++g) {
    NodeGroup& group = machine.groups[g];
    const Rows rows = rows_of(measurements, group.name);
    group.collectives.clear();
    if (!is_baseline(machine.model)) {
      const auto trials = try_stage_counts(rows, machine.model == Model::HLognGPM, group, record);
      if (machine.stage_trials.empty()) machine.stage_trials = trials;
    }
    if (machine.model == Model::HLognGPM) {
      add_stages(cluster, cluster.nodes[g], rows, group, machine.notes, record);
    } else if (is_baseline(machine.model)) {
      make_baseline(machine.model, machine.piecewise, rows, group, record);
    }
  }
  check_machine(machine, measurements, record);
  if (!is_baseline(machine.model)) add_collectives(machine, measurements, record);
  return machine;
}

void note_disagreements(const Measurements& measurements, const FitRecord& record,
                        Machine& machine) {
  for (const NodeGroup& group : machine.groups) {
    Rows rows = rows_of(measurements, group.name);
    std::erase_if(rows, [&](const Measurement* row) { return !record.is_used(*row); });
    for (std::string& note : disagreements(rows)) {
      if (std::ranges::count(machine.notes, note) == 0) machine.notes.push_back(std::move(note));
    }
  }
}

}  // namespace

Machine fit_machine(const Cluster& cluster, const Measurements& measurements,
                    const FitOptions& options) {
  Machine machine{.name = cluster.name, .notes = measurements.notes};
  FitRecord record;
  machine.costs = cluster.costs;
  machine.mpi = cluster.mpi;
  if (machine.mpi.empty() && !measurements.hosts.empty()) machine.mpi = measurements.hosts[0].mpi;
  machine.network = network_of(cluster, measurements.switches, machine.notes);
  machine.groups.resize(cluster.nodes.size());
  for (std::size_t g = 0; g < cluster.nodes.size(); ++g) {
    const auto found = std::ranges::find_if(measurements.hosts, [&](const Host& host) {
      return host.group.empty() || host.group == cluster.nodes[g].name;
    });
    const Host* host = found == measurements.hosts.end() ? nullptr : &*found;
    const NodeSpec node = with_findings(cluster.nodes[g], host);
    const Rows rows = rows_of(measurements, node.name);
    NodeGroup& group = machine.groups[g] = describe_group(node, host, measurements.hosts);
    fit_stages(cluster, node, rows, group, machine.notes, record);
    fit_processors(node, rows, group, machine.notes, record);
    follow_shortfalls(cluster, node, rows, group, machine.notes);
    if (host != nullptr && group.cpu.model.empty()) group.cpu.model = host->cpu;
    if (host != nullptr && group.gpu.model.empty()) group.gpu.model = host->gpu;
    note_group(node, group, host, rows, machine);
  }
  fit_kernel_rates(machine, measurements, record);
  machine = fit_model(std::move(machine), cluster, measurements, options, record);
  fit_ratings(machine, measurements, record);
  note_disagreements(measurements, record, machine);
  fit_training(machine, measurements, record);
  record.conclude(measurements, machine);
  return machine;
}

Machine refit_as(const Machine& full, const Cluster& cluster, const Measurements& measurements,
                 const FitOptions& options) {
  FitRecord unread;
  return fit_model(full, cluster, measurements, options, unread);
}

}  // namespace hlogn
