// A benchmark whose work is cooperative loops.
#pragma once

#include <hlogn/loops/directives.hpp>

#include "common/driver.hpp"
#include "common/range.hpp"

namespace hlogn::workloads {

#ifdef HLOGN_WITH_DIRECTIVES
constexpr bool with_directives = true;
#else
constexpr bool with_directives = false;
#endif

/// Its runs take the schedules of --schedule in turn, each in every form of --form.
class LoopBenchmark : public Benchmark {
 public:
  explicit LoopBenchmark(const Job& job);
  ~LoopBenchmark() override;

  void warm_up() override;
  Outcome run() final;

 protected:
  /// The timed work. It passes each loop's Summary to count().
  virtual void compute() = 0;

  /// With this run's schedule and weights. `kernel` is as in the Workload's description.
  [[nodiscard]] loops::Loop loop(const std::string& kernel, Range range) const;
  void count(const std::string& kernel, const loops::Summary& summary);
  [[nodiscard]] bool by_directives() const { return by_directives_; }
  /// The sum over all ranks.
  [[nodiscard]] double total(double mine) const;

  const Job& job;
  loops::Runtime runtime;

 private:
  void choose(std::size_t turn);

  loops::Directives directives_{runtime};
  bool by_directives_ = false;
  std::size_t runs_ = 0;
  std::vector<std::pair<std::string, loops::Summary>> kernels_;
};

}  // namespace hlogn::workloads
