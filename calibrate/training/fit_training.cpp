#include "training/fit_training.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <hlogn/calibrate/statistics.hpp>
#include <hlogn/catalogue.hpp>
#include <hlogn/index_range.hpp>
#include <hlogn/training.hpp>
#include <hlogn/units.hpp>

#include "training/fit_factors.hpp"

namespace hlogn {
namespace {

std::string setting_of(const Measurement& row, std::string_view name) {
  const auto found = row.settings.find(name);
  return found == row.settings.end() ? "" : found->second;
}

double figure_of(const Measurement& row, std::string_view name) {
  return parse_number(setting_of(row, name)).value_or(0);
}

void add_timed_shapes(const Rows& rows, Processor& gpu, FitRecord& record) {
  const bool has_sheet = gpu.matrix.has_value();
  for (const Measurement* row : rows) {
    const auto kernel = std::ranges::find(matrix_kernel_names(), row->benchmark);
    if (kernel == matrix_kernel_names().end()) continue;
    const MatrixShape shape{MatrixShape::Kernel(kernel - matrix_kernel_names().begin()),
                            figure_of(*row, "m"), figure_of(*row, "n"), figure_of(*row, "k"),
                            figure_of(*row, "batch")};
    const std::string format = setting_of(*row, "format");
    if (std::min({shape.m, shape.n, shape.k, shape.batch}) < 1 || format.empty()) {
      record.leave_out({row}, R"(its "settings" lack m, n, k, batch or format)");
      continue;
    }
    MatrixUnits& units = gpu.matrix ? *gpu.matrix : gpu.matrix.emplace();
    units.timed.push_back({shape, format, row->seconds});
    if (!has_sheet && shape.kernel == MatrixShape::Kernel::Product) {
      const double rate = 2 * shape.m * shape.n * shape.k * shape.batch / row->seconds;
      units.peak[format] = std::max(units.peak[format], rate / units.products);
    }
    record.use({row});
  }
}

/// A table may hold the runs of several clusters.
void require_same_gpu(const Measurement& row, const NodeGroup& group) {
  const std::string name = setting_of(row, "gpu");
  const CatalogueMatch match = find_hardware(Hardware::Gpu, name);
  const CatalogueEntry* theirs = match.entry;
  const CatalogueEntry* ours = find_hardware(Hardware::Gpu, group.gpu.model).entry;
  const auto chip = [](const CatalogueEntry& entry) {
    return entry.name.substr(0, entry.name.find(' '));
  };
  // An H100 in a PCIe slot has the chip of one on a socket, and three quarters of its rate.
  const auto is_other_form = [&] {
    const auto& own = ours->spec.peak_flops;
    const auto& other = theirs->spec.peak_flops;
    return match.exact && own && other && std::abs(std::log(other->value / own->value)) > 0.1;
  };
  if (theirs != nullptr && ours != nullptr && (chip(*theirs) != chip(*ours) || is_other_form())) {
    throw InputError(
        fmt::format("it ran on {}, and the nodes have {}", in_quotes(name), ours->name));
  }
  constexpr double kSameMemory = 0.25;
  const double stated = figure_of(row, "gpu_memory_gb");
  if (stated > 0 && group.gpu_memory > 0 &&
      std::abs(std::log(stated * 0x1p30 / group.gpu_memory)) > kSameMemory) {
    throw InputError(fmt::format("it ran on GPUs of {} GB, and those of the nodes have {}", stated,
                                 format_quantity(group.gpu_memory, Dimension::Size)));
  }
}

/// Ranks fill their nodes, unless the row says otherwise.
Layout layout_of_run(const Measurement& row, const NodeGroup& group) {
  const int full = row.ranks_per_node > 0 ? row.ranks_per_node : group.gpus;
  double ranks = row.ranks > 0 ? row.ranks : figure_of(row, "dp");
  if (row.ranks == 0) {
    for (const char* degree : {"tp", "pp", "cp"}) ranks *= std::max(figure_of(row, degree), 1.0);
  }
  if (ranks == 0) ranks = 1.0 * row.nodes * full;
  if (!(ranks >= 1 && ranks <= kMaxNodes)) {
    throw InputError("it does not tell on how many GPUs it ran", R"(give "gpus", "nodes" or "dp")");
  }
  const auto gpus = static_cast<std::int64_t>(ranks);
  const std::int64_t nodes = row.nodes > 0 ? row.nodes : divide_up(gpus, full);
  if (gpus % nodes != 0) {
    throw InputError(fmt::format("its {} GPUs do not lie evenly on {} nodes", gpus, nodes));
  }
  return {nodes, static_cast<int>(gpus / nodes)};
}

TrainingEvidence evidence_of(const Measurement& row, const NodeGroup& group, training::Runs& runs) {
  require_same_gpu(row, group);
  Settings settings = row.settings;
  for (const char* other : {"gpu", "gpu_memory_gb", "memory_kind"}) settings.erase(other);
  const Layout layout = layout_of_run(row, group);
  TrainingEvidence evidence{.run = runs.add(settings, layout),
                            .gpus = 1.0 * layout.nodes * layout.ranks_per_node.value_or(1),
                            .seconds = row.benchmark == kOutOfMemory ? 0 : row.seconds};
  evidence.states_recomputation = !setting_of(row, "recompute").empty();
  const std::string kind = setting_of(row, "memory_kind");
  // One rank of a pipeline need not be of its fullest stage.
  if (evidence.seconds > 0 && !(kind.ends_with("one-rank") && runs.is_pipelined(evidence.run))) {
    evidence.peak = row.bytes;
  }
  evidence.count = kind.starts_with("allocated")                  ? training::MemoryCount::Allocated
                   : kind.empty() || kind.starts_with("reserved") ? training::MemoryCount::Reserved
                                                                  : training::MemoryCount::Total;
  return evidence;
}

/// The fit follows runs far from what is usual, so a slip in their description must be named.
void note_surprise(const std::string& framework, const training::Runs& runs,
                   std::span<const TrainingEvidence> evidence, std::vector<std::string>& notes) {
  constexpr double kSurprising = 1.8;
  const training::Factors usual = runs.priors().values;
  std::vector<double> ratios;
  for (const TrainingEvidence& run : evidence) {
    double ignored = 0;
    if (run.seconds > 0)
      ratios.push_back(run.seconds / runs.seconds(run.run, usual, ignored).value);
  }
  if (ratios.empty() || median(ratios) < kSurprising) return;
  notes.push_back(fmt::format(
      "The training runs of {} take {:.2g} times as long as is usual. Check their global_batch, "
      "their recomputation, and that each time is of one step.",
      in_quotes(framework), median(ratios)));
}

void fit_framework(const std::string& framework, const Rows& rows, Machine& machine,
                   NodeGroup& group, FitRecord& record) {
  training::Runs runs(machine, group, framework);
  std::vector<TrainingEvidence> evidence;
  std::string first_fault;
  for (const Measurement* row : rows) {
    try {
      evidence.push_back(evidence_of(*row, group, runs));
      record.use({row});
    } catch (const InputError& error) {
      record.leave_out({row}, error.what(), FitRecord::Noted::Already);
      if (first_fault.empty())
        first_fault = Place{row->origin.source, row->line}.text() + ": " + error.what();
    }
  }
  if (!first_fault.empty()) {
    machine.notes.push_back(fmt::format("{} of {} training runs were not used. The first is {}.",
                                        rows.size() - evidence.size(), rows.size(), first_fault));
  }
  if (evidence.empty()) return;
  TrainingFit fit = fit_factors(runs, evidence);
  fit.framework = framework;
  constexpr double kPoorFit = 0.2;
  if (fit.median_error > kPoorFit) {
    machine.notes.push_back(
        fmt::format("Warning: the training runs of {} lie {:.0f}% from their fit in the median, so "
                    "they count for little. Check their units, GPU, precision, recomputation and "
                    "batch.",
                    in_quotes(framework), 100 * fit.median_error));
  } else {
    note_surprise(framework, runs, evidence, machine.notes);
  }
  group.training.push_back(std::move(fit));
}

}  // namespace

void fit_training(Machine& machine, const Measurements& measurements, FitRecord& record) {
  for (NodeGroup& group : machine.groups) {
    const Rows rows = rows_of(measurements, group.name);
    if (group.gpus > 0) add_timed_shapes(rows, group.gpu, record);
    std::map<std::string, Rows> by_framework;
    for (const Measurement* row : rows) {
      if (group.gpus == 0 || (row->benchmark != kTrainingStep && row->benchmark != kOutOfMemory))
        continue;
      by_framework[training::Runs::framework_named(setting_of(*row, "framework"))].push_back(row);
    }
    for (const auto& [framework, own] : by_framework) {
      fit_framework(framework, own, machine, group, record);
    }
  }
}

}  // namespace hlogn
