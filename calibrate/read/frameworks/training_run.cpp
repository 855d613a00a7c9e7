#include "read/frameworks/training_run.hpp"

#include <fmt/format.h>

#include <hlogn/calibrate/statistics.hpp>
#include <hlogn/units.hpp>

namespace hlogn {

void LoggedTraining::set(const std::string& name, double value) {
  settings[name] = fmt::format("{}", value);
}

double LoggedTraining::number(std::string_view name, double fallback) const {
  const auto found = settings.find(name);
  return found == settings.end() ? fallback : parse_number(found->second).value_or(fallback);
}

bool tells_of_no_memory(std::string_view line) {
  return contains_any(line, {"CUDA out of memory", "HIP out of memory", "OutOfMemoryError"});
}

void add_training_row(std::size_t index, Measurement row, Log& log, Measurements& table) {
  row.workload = "transformer";
  row.memory = "gpu";
  const bool timed = row.seconds != 0;
  row.benchmark = timed ? kTrainingStep : kOutOfMemory;
  if (timed) return log.add(index, std::move(row), table);
  row.bytes = 0;
  row.origin = {Provenance::Imported, log.file};
  row.line = log.place(index).line;
  table.rows.push_back(std::move(row));
}

void add_training_run(const LoggedTraining& run, Log& log, Measurements& table) {
  if (!run.unmodelled.empty()) {
    return log.drop(run.index, "this run has " + run.unmodelled + ", which is not modelled");
  }
  Measurement row{.bytes = run.peak, .settings = run.settings, .ranks = run.gpus};
  if (run.out_of_memory) return add_training_row(run.index, std::move(row), log, table);
  std::vector<double> times;
  times.reserve(run.steps.size());
  for (const auto& step : run.steps) times.push_back(step.second);
  if (times.size() < 2) {
    return log.drop(run.index, "this run reports no step but its first, which includes start-up");
  }
  const std::size_t warming = std::max<std::size_t>(times.size() / 5, 1);
  times.erase(times.begin(), times.begin() + static_cast<std::ptrdiff_t>(warming));
  row.seconds = median(times);
  if (row.seconds <= 0) return log.drop(run.index, "its steps take no time");
  add_training_row(run.index, std::move(row), log, table);
}

}  // namespace hlogn
