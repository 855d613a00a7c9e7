// Runs a benchmark from its command line to its report.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <hlogn/platform/json_line.hpp>

#include "common/job.hpp"

namespace hlogn::workloads {

/// One rank's time in one kernel, over the timed section.
struct Phase {
  std::string kernel;
  std::string device;  ///< "cpu" or "gpu".
  int threads = 1;
  double seconds = 0;
};

/// A computed value beside the official one.
struct Check {
  std::string name;
  double value = 0;
  double official = 0;
  double tolerance = 0;  ///< Relative.

  /// False for a NaN.
  [[nodiscard]] bool passes() const;
};

struct Outcome {
  std::vector<Check> checks;
  std::vector<Phase> phases;
  platform::JsonLine details;
  /// Lines for a person, each with its label.
  std::vector<std::pair<std::string, std::string>> remarks;
  /// The description's parameters, where they are not just --size and --steps.
  std::vector<std::pair<std::string, double>> settings;
  /// As it turned out, if that was not fixed.
  std::optional<double> gpu_share;
};

/// A benchmark after its set-up. Its calls are collective over the job's ranks.
class Benchmark {
 public:
  virtual ~Benchmark() = default;
  virtual void warm_up() = 0;
  /// The timed section, and what comes before and after each.
  virtual void prepare() {}
  virtual Outcome run() = 0;
  virtual void verify(Outcome&) {}
};

struct Program {
  std::string kernel;  ///< "ep" is the program hlogn-ep and the workload npb-ep.
  std::string purpose;
  /// How many of the given ranks take part. The others sleep.
  std::function<int(int)> active_ranks = std::identity{};
  /// Collective. If it throws InputError, it does so on every rank.
  std::function<std::unique_ptr<Benchmark>(const Job&)> set_up;
  CommandLine command_line;
};

/// The whole of main().
[[nodiscard]] int run_program(const Program& program, int argc, char** argv);

}  // namespace hlogn::workloads
