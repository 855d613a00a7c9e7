#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <hlogn/error.hpp>

namespace hlogn {

/// A number, or an expression in the ranks and the workload's parameters.
struct Formula {
  std::string text;
  /// Set if the text is a plain number or a quantity such as "64 MiB".
  std::optional<double> constant;
  Place place;
};

using Formulas = std::map<std::string, Formula, std::less<>>;

/// One thing that every rank does. docs/workloads.md lists each kind's formulas and options.
struct Step {
  enum class Kind { Compute, Copy, Halo, Exchange, Collective, Repeat, Overlap, Fastest };
  Kind kind = Kind::Compute;
  /// The kernel, the copy's direction, the exchange's pattern or the collective.
  std::string subject;
  Formulas formulas;
  std::map<std::string, std::string, std::less<>> options;
  /// Repeat has one; Overlap and Fastest have two or more.
  std::vector<std::vector<Step>> branches;
  Place place;

  [[nodiscard]] const Formula* formula(std::string_view key) const;
  [[nodiscard]] std::string_view option(std::string_view key, std::string_view fallback) const;
};

/// Something that `--set` can change: a number, or a named choice that defines several numbers.
struct WorkloadParameter {
  struct Choice {
    std::string name;
    std::map<std::string, double> values;
  };
  std::string name;
  std::string fallback;
  std::vector<Choice> choices;
};

/// The processor on which a description's stated seconds were measured.
struct TimedOn {
  std::string cpu;
  /// What each of so many busy ranks got of it; the rates are 0 if not known.
  int ranks = 1;
  double flops = 0;
  double bandwidth = 0;
  /// The same for steps on a GPU.
  std::string gpu;
  double gpu_flops = 0;
  double gpu_bandwidth = 0;
};

/// A program as a function of its ranks and its problem size.
struct Workload {
  std::string name;
  std::string description;
  std::vector<WorkloadParameter> parameters;
  /// Named values, each of which may use those before it.
  std::vector<std::pair<std::string, Formula>> let;
  /// Any of "ranks_per_node", "threads", "active_ranks", "memory" and "gpu_memory".
  Formulas formulas;
  std::vector<Step> steps;
  Place place;
  /// The numeric parameter along which the problem grows, if any; and whether it is a whole number.
  std::string size;
  bool whole_size = false;
  std::optional<TimedOn> timed_on;
  /// Every prediction carries them.
  std::vector<std::string> notes;

  [[nodiscard]] const WorkloadParameter* parameter(std::string_view name) const;
};

/// Checks every step and expression, also those that the defaults never reach. Throws InputError.
[[nodiscard]] Workload parse_workload(std::string_view json, const std::string& file);
/// A built-in description such as "npb-cg", or else a file.
[[nodiscard]] Workload load_workload(const std::string& name_or_file);
[[nodiscard]] std::vector<std::string> builtin_workloads();
[[nodiscard]] std::string to_json(const Workload& workload);

}  // namespace hlogn
