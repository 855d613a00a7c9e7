#include <algorithm>
#include <cmath>

#include <hlogn/calibrate/statistics.hpp>
#include <hlogn/parameters.hpp>

#include "validate/configurations.hpp"

namespace hlogn {
namespace {

std::vector<ComparedModel> all_models() {
  std::vector<ComparedModel> models{{Model::HLog3GPM}, {Model::HLognGPM}};
  for (const bool piecewise : {false, true}) {
    for (const Model model : {Model::Hockney, Model::LogP, Model::LogGP, Model::Log3P}) {
      models.push_back({model, piecewise});
    }
  }
  return models;
}

std::vector<Trial> trials_of(const Recording& recording) {
  std::vector<Trial> trials;
  for (Measurement row : recording.measurements.rows) {
    if (row.benchmark != "run") continue;
    const Configuration configuration{row.workload,
                                      row.settings["class"],
                                      row.settings["mode"],
                                      {row.nodes, row.ranks_per_node, row.threads}};
    auto trial = std::ranges::find(trials, title_of(configuration),
                                   [](const Trial& t) { return title_of(t.configuration); });
    if (trial == trials.end())
      trial = trials.insert(trial, {recording.cluster.name, configuration});
    trial->runs.push_back(row.seconds);
  }
  for (Trial& trial : trials) trial.seconds = median(trial.runs);
  return trials;
}

/// The processors of `full`, with rates from which this configuration's own twin is left out.
Machine rates_without_twin(Machine full, const Configuration& configuration, Measurements table) {
  const auto twin = [&](const Measurement& row) { return repeats_calibration(configuration, row); };
  if (std::erase_if(table.rows, twin) > 0) fit_kernel_rates(full, table);
  return full;
}

void compare(const Recording& recording, Comparison& comparison) {
  const auto& [cluster, table] = recording;
  const Machine full = fit_machine(cluster, table, {Model::HLog3GPM});
  std::vector<Machine> machines;
  for (ComparedModel& model : comparison.models) {
    machines.push_back(refit_as(full, cluster, table, {model.model, model.piecewise}));
    model.parameters = std::max(model.parameters, count_stage_parameters(machines.back()));
  }
  for (const std::string& note : full.notes) comparison.notes.push_back(cluster.name + ": " + note);

  for (Trial& trial : trials_of(recording)) {
    const Configuration& c = trial.configuration;
    const Machine rates = rates_without_twin(full, c, table);
    const Workload workload = load_workload(c.workload);
    for (Machine& machine : machines) {
      for (std::size_t g = 0; g < machine.groups.size(); ++g) {
        machine.groups[g].cpu = rates.groups[g].cpu;
        machine.groups[g].gpu = rates.groups[g].gpu;
      }
      trial.predictions.push_back(Predictor(machine, workload, c.settings()).predict(c.layout));
    }
    trial.shares_gpu = std::ranges::any_of(trial.predictions.front().kernels, [](auto& use) {
      return use.on_gpu && use.contention > 1;
    });
    comparison.trials.push_back(std::move(trial));
  }
}

}  // namespace

std::string ComparedModel::name() const {
  return name_of(model) + (piecewise && is_baseline(model) ? "-piecewise" : "");
}

std::string ComparedModel::inputs() const {
  switch (model) {
    case Model::HLog3GPM:
      return "each stage: alone, streams, both ways, many flows, overheads";
    case Model::HLognGPM:
      return "those of hlog3gpm, and whole GPU messages";
    case Model::Hockney:
      return "each link and whole GPU messages: alone";
    case Model::LogP:
    case Model::LogGP:
      return "those of hockney, streams and overheads";
    case Model::Log3P:
      return "those of hockney, and messages to self";
  }
  return {};
}

Comparison compare_models(std::span<const Recording> recordings) {
  Comparison comparison{all_models()};
  for (const Recording& recording : recordings) compare(recording, comparison);
  return comparison;
}

Score score(const Comparison& comparison, std::size_t model, std::optional<bool> shares_gpu) {
  std::vector<double> errors;
  std::vector<double> noise;
  double covered = 0;
  double runs = 0;
  for (const Trial& trial : comparison.trials) {
    if (shares_gpu && trial.shares_gpu != *shares_gpu) continue;
    const Prediction& prediction = trial.predictions.at(model);
    errors.push_back(std::abs(prediction.seconds / trial.seconds - 1));
    for (std::size_t i = 0; i < trial.runs.size(); ++i) {
      ++runs;
      covered += trial.runs[i] >= prediction.low && trial.runs[i] <= prediction.high ? 1 : 0;
      std::vector<double> others = trial.runs;
      others.erase(others.begin() + static_cast<std::ptrdiff_t>(i));
      if (!others.empty()) noise.push_back(std::abs(trial.runs[i] / median(others) - 1));
    }
  }
  if (errors.empty()) return {};
  return {static_cast<int>(errors.size()), median(errors), quantile(errors, 0.9),
          std::ranges::max(errors),        covered / runs, noise.empty() ? 0 : median(noise)};
}

}  // namespace hlogn
