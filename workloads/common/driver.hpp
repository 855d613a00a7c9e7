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
};

/// A benchmark after its set-up. Both calls are collective over the job's ranks.
class Benchmark {
 public:
  virtual ~Benchmark() = default;
  virtual void warm_up() = 0;
  /// The timed section.
  virtual Outcome run() = 0;
};

struct Program {
  std::string kernel;  ///< "ep" is the program hlogn-ep and the workload npb-ep.
  std::string purpose;
  /// How many of the given ranks take part. The others sleep.
  std::function<int(int)> active_ranks;
  /// Collective. If it throws InputError, it does so on every rank.
  std::function<std::unique_ptr<Benchmark>(const Job&)> set_up;
  /// It runs on CPUs, takes --size and --steps in place of --class, and is no NAS benchmark.
  bool sized = false;
};

/// The whole of main().
[[nodiscard]] int run_program(const Program& program, int argc, char** argv);

}  // namespace hlogn::workloads
