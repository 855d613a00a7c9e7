// Which cluster, and how many nodes of each of its kinds, for a mix of jobs. docs/planning.md has
// the rules.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <hlogn/bill.hpp>
#include <hlogn/mix.hpp>
#include <hlogn/predict.hpp>
#include <hlogn/queue.hpp>
#include <hlogn/units.hpp>

namespace hlogn {

struct PlanOptions {
  std::optional<double> deadline;
  /// For the whole cost.
  std::optional<double> budget;
  /// The least chance of meeting the deadline.
  double confidence = 0.9;
  /// By default, as many as the limits allow; without any, as many as each Machine has.
  std::optional<std::int64_t> most_nodes;
  Tariff tariff;
  /// With no deadline and no limit, the recommended offer takes at most the fewest node-hours over
  /// this.
  double least_efficiency = 0.5;
  /// For the purchase alone.
  std::optional<double> capital;
  std::optional<double> most_kw;
  std::optional<double> most_racks;
  /// By default, that of the Machines.
  std::string currency;
  /// The cluster that throughput is relative to, and on which recorded jobs ran.
  const Machine* today = nullptr;
  /// The multiples of the recorded demand at which the queue is replayed.
  std::vector<double> demands{1, 1.25, 1.5, 2};
  /// Which of "lifetime", "kwh_price", "pue" and "load" the user gave.
  std::set<std::string> stated;

  enum class Goal : std::uint8_t { Deadline, Limits, Size };
  [[nodiscard]] Goal goal() const {
    if (deadline) return Goal::Deadline;
    return budget || capital || most_kw || most_racks ? Goal::Limits : Goal::Size;
  }
};

/// What an offer's speed rests on, from the most to the least.
enum class Evidence : std::uint8_t { Timed, Benchmarks, SpecSheet, Assumed };
[[nodiscard]] const char* name_of(Evidence evidence);

/// Some nodes of each of one Machine's groups, held until all jobs are done.
struct Offer {
  struct Partition {
    /// Into the Machine's groups.
    std::size_t group = 0;
    std::int64_t nodes = 0;
    /// The part of the time for which it has jobs.
    double busy = 0;
  };
  /// Those of a job's runs that go to one partition, `at_once` of them side by side.
  struct Share {
    std::size_t group = 0;
    double runs = 0;
    std::int64_t at_once = 1;
    /// Of one run, which may hold a part of a node.
    double nodes = 1;
    Prediction run;
    double seconds = 0;

    [[nodiscard]] double node_hours() const { return runs * nodes * run.seconds / kSecondsPerHour; }
  };
  /// With a 90% interval.
  struct Ratio {
    double value = 0;
    double low = 0;
    double high = 0;
  };

  /// Into the Machines given.
  std::size_t machine = 0;
  std::int64_t nodes = 0;
  std::vector<Partition> partitions;
  /// For each job, its shares by falling runs.
  std::vector<std::vector<Share>> jobs;
  double seconds = 0;
  double low = 0;
  double high = 0;
  /// Where today's is 1.
  std::optional<Ratio> throughput;
  Bill bill;
  /// Of meeting the deadline, if there is one.
  std::optional<double> chance;
  /// It keeps the deadline and the limits.
  bool acceptable = true;
};

/// The recorded jobs in an offer's queue, arriving `demand` times as fast as they did.
struct QueueOutlook {
  double demand = 1;
  /// The work over the capacity, on the partition that has most.
  double load = 0;
  /// Empty if the queue grows without end.
  std::optional<Waits> waits;
};

/// The nearest value of an assumption at which another offer wins.
struct TippingPoint {
  std::string assumption;
  /// For "price" and "speed", which are factors on one Machine's.
  std::optional<std::size_t> machine;
  double now = 0;
  /// What was tried.
  double low = 0;
  double high = 0;
  std::optional<double> at;
  std::size_t winner = 0;
  std::string text;
};

struct Plan {
  struct Candidate {
    /// Among its acceptable offers; with none, `fastest` is the nearest miss, and with none that
    /// can run the jobs within its lifetime it is empty too.
    std::optional<Offer> cheapest;
    std::optional<Offer> fastest;
    /// Why it has no acceptable offer.
    std::string obstacle;
    /// For a deadline the cheapest; else within limits the fastest; else the fastest that is
    /// efficient enough.
    std::optional<Offer> recommended;
    /// By rising size, each offer that is faster than all before it; without its `jobs`.
    std::vector<Offer> frontier;
    /// With the Machine's own counts.
    std::optional<Offer> as_offered;
    bool rented = false;
    /// That its recommended offer truly is the best of all.
    std::optional<double> chance_best;
    Evidence evidence = Evidence::Assumed;
    /// The limit that keeps its recommended offer from growing, if any does.
    std::string limited_by;
    /// The prices and powers that its Machine lacks, each with what stands in for it.
    std::vector<std::string> missing;
    std::vector<QueueOutlook> queue;
  };
  /// One for each Machine.
  std::vector<Candidate> candidates;
  std::optional<Offer> cheapest;
  std::optional<Offer> fastest;
  /// Of the candidates' own: the cheapest if there is a deadline, else the fastest.
  std::optional<Offer> recommended;
  /// Its candidate's `chance_best`, and the weaker evidence of the first two.
  std::optional<double> certainty;
  std::optional<Evidence> evidence;
  bool too_close = false;
  /// For a close call, the measurements that would narrow it most.
  std::vector<std::string> ask_for;
  /// The Machine with the most throughput for its cost over the lifetime.
  std::optional<std::size_t> best_value;
  /// The nearest first.
  std::vector<TippingPoint> tipping_points;
  std::optional<Offer> today;
  std::vector<QueueOutlook> todays_queue;
  std::string currency;
  std::vector<std::string> notes;
};

/// Throws InputError.
[[nodiscard]] Plan make_plan(std::span<const Machine> machines, const Mix& mix,
                             const PlanOptions& options);

/// "Its speed rests on its spec sheet alone."
[[nodiscard]] std::string describe(Evidence evidence);

[[nodiscard]] std::string to_json(std::span<const Machine> machines, const Mix& mix,
                                  const PlanOptions& options, const Plan& plan);

}  // namespace hlogn
