// What the readers of training runs share.
#pragma once

#include "read/text/log.hpp"

namespace hlogn {

/// One start of a training program, as its log tells it.
struct LoggedTraining {
  /// Of its first line.
  std::size_t index = 0;
  Settings settings;
  int gpus = 0;
  /// The seconds of a step at each report, by the step's number or the line's.
  std::map<double, double> steps;
  /// Bytes that PyTorch's allocator held.
  double peak = 0;
  bool out_of_memory = false;
  /// What it does that no parameter describes, such as "offloading"; a fit would blame the factors.
  std::string unmodelled;

  void set(const std::string& name, double value);
  [[nodiscard]] double number(std::string_view name, double fallback = 0) const;
};

[[nodiscard]] bool tells_of_no_memory(std::string_view line);

/// Adds the median step after the first, which compile and tune. A run that ran out of memory has
/// no time, whatever it reported before.
void add_training_run(const LoggedTraining& run, Log& log, Measurements& table);
/// `row` has its settings, its layout and its peak; without `seconds`, it ran out of memory.
void add_training_row(std::size_t index, Measurement row, Log& log, Measurements& table);

}  // namespace hlogn
