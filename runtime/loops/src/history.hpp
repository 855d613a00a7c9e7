// What the runs of one loop have shown: each device's speed, and where the work lies.
#pragma once

#include <hlogn/loop_model.hpp>
#include <hlogn/platform/mpi.hpp>

namespace hlogn::loops {

/// Assumed, until both have been timed: a GPU is worth so many workers.
inline constexpr double kWorkersPerGpu = 16;

class History {
 public:
  explicit History(std::vector<RankDevices> ranks) : ranks_(std::move(ranks)) {}

  /// These are the same on all ranks.
  [[nodiscard]] const std::vector<RankDevices>& ranks() const { return ranks_; }
  [[nodiscard]] const std::vector<double>& density() const { return density_; }
  [[nodiscard]] bool knows_speeds(const Schedule& schedule) const;

  /// Notes a piece of `loop` that a device of this rank has run.
  void record(IndexRange loop, const CostProfile& costs, Device device, IndexRange piece,
              double seconds);

  /// Speeds come from the pieces since the last time, at the costs known so far; and then the costs
  /// from their seconds, at those speeds. `has_gpu` is whether this rank's GPU can run the loop.
  /// Both are collective.
  void learn_speeds(const platform::Communicator& ranks, const Schedule& schedule, bool has_gpu);
  void learn_costs(const platform::Communicator& ranks);

  /// Moves all workers' speeds this part of the way to their mean.
  void even_out(double part);

  std::int64_t runs = 0;
  /// The slowest rank's, since it last learned.
  double unlearned_seconds = 0;
  /// What `auto` last chose, for this schedule and so many iterations.
  struct Choice {
    Schedule asked;
    std::int64_t iterations = 0;
    std::vector<PredictedSchedule> ranked;
  };
  std::vector<Choice> choices;

 private:
  static constexpr std::size_t kStretches = 128;
  struct Samples {
    double work = 0;
    double seconds = 0;
    std::array<double, kStretches> seconds_in{};
    std::array<double, kStretches> iterations_in{};
  };

  std::vector<RankDevices> ranks_;
  std::vector<double> density_;
  std::array<Samples, 2> samples_;
};

}  // namespace hlogn::loops
