#include "history/classes.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include <hlogn/units.hpp>

namespace hlogn {
namespace {

/// The rest of a mix is left for jobs that are added by hand.
constexpr std::size_t kMostClasses = 200;
constexpr std::size_t kMostApplications = 40;
/// A mix keeps the arrivals of this many jobs.
constexpr std::size_t kMostArrivals = 40'000;
/// Jobs with this many times the usual memory for each core are a class of their own.
constexpr double kLargeMemory = 2;
/// A smaller application is not worth a benchmark.
constexpr double kLeastWorthTiming = 0.01;

double held_by(const PastJob& job) { return 1.0 * job.nodes * job.seconds; }

struct ClassKey {
  std::size_t application = 0;
  std::uint16_t pool = 0;
  bool with_gpus = false;
  /// Up to 2^size nodes; -1 for a part of one.
  int size = 0;
  bool large_memory = false;

  friend auto operator<=>(const ClassKey&, const ClassKey&) = default;
};

struct ClassSums {
  double runs = 0;
  double seconds = 0;
  /// Each times the seconds.
  double nodes = 0;
  double cores = 0;
  double gpus = 0;
  double memory = 0;
  double seconds_with_memory = 0;
  float narrowest = HUGE_VALF;
  float widest = 0;
  std::vector<Arrival> arrivals;

  void add(const PastJob& job) {
    const double time = job.seconds;
    runs += 1;
    seconds += time;
    nodes += time * job.nodes;
    cores += time * job.cores;
    gpus += time * job.gpus;
    memory += time * job.memory;
    seconds_with_memory += job.memory > 0 ? time : 0;
    narrowest = std::min(narrowest, job.nodes);
    widest = std::max(widest, job.nodes);
  }
};

class Classifier {
 public:
  Classifier(const PastJobs& past, const HistoryOptions& options, History& history)
      : past_(past), options_(options), history_(history) {
    double memory = 0;
    double cores = 0;
    for (const PastJob& job : past.jobs) {
      memory += 1.0 * job.memory * job.seconds;
      cores += job.memory > 0 ? 1.0 * job.cores * job.seconds : 0;
    }
    if (cores > 0) large_memory_ = kLargeMemory * memory / cores;
  }

  void run(const std::vector<NodePool>& pools) {
    rank_applications();
    std::set<ClassKey> keys;
    for (const PastJob& job : past_.jobs) keys.insert(key_of(job));
    const auto too_many = [&] {
      std::set<ClassKey> left;
      for (const ClassKey& key : keys) left.insert(merged(key));
      return left.size() > kMostClasses;
    };
    while (named_ > 0 && too_many()) --named_;
    coarse_ = too_many();
    merge_small_applications();
    std::map<ClassKey, ClassSums> classes;
    for (const PastJob& job : past_.jobs) classes[key_of(job)].add(job);
    add_arrivals(classes);
    for (auto& [key, sums] : classes) history_.classes.push_back(class_of(key, sums, pools));
    std::ranges::stable_sort(history_.classes, std::greater{}, [](const History::Class& it) {
      return it.runs * it.recorded.nodes * it.recorded.seconds;
    });
    choose_benchmarks();
    std::ranges::stable_sort(history_.applications, std::greater{},
                             &History::Application::node_hours);
  }

 private:
  /// Those with a benchmark first, so that none of them is merged with the small ones.
  void rank_applications() {
    const std::vector<std::string> names = past_.names.applications();
    std::map<std::string, History::Application> by_name;
    std::vector<History::Application*> of_numbers;
    of_numbers.reserve(names.size());
    for (const std::string& name : names)
      of_numbers.push_back(&by_name.try_emplace(name, name).first->second);
    for (const PastJob& job : past_.jobs) {
      ++of_numbers[job.name]->jobs;
      of_numbers[job.name]->node_hours += held_by(job) / kSecondsPerHour;
    }
    std::vector<History::Application>& all = history_.applications;
    for (auto& [name, application] : by_name) {
      application.kind = kind_of_application(name);
      if (const auto given = options_.workloads.find(name); given != options_.workloads.end()) {
        application.workload = given->second;
      }
      if (application.jobs > 0) all.push_back(application);
    }
    std::ranges::stable_sort(all, std::greater{}, [](const History::Application& it) {
      return std::tuple(it.name != kOtherJobs, !it.workload.empty(), it.node_hours);
    });
    std::map<std::string_view, std::size_t> ranks;
    for (std::size_t rank = 0; rank < all.size(); ++rank) ranks[all[rank].name] = rank;
    named_ = std::min(all.size() - ranks.count(kOtherJobs), kMostApplications);
    for (const auto& given : options_.workloads) {
      if (ranks.contains(given.first)) continue;
      std::vector<std::string> known(named_);
      std::transform(all.begin(), all.begin() + named_, known.begin(),
                     [](auto& it) { return it.name; });
      throw InputError("no job of the history is of the application " + in_quotes(given.first),
                       suggest(given.first, known));
    }
    for (const std::string& name : names) ranks_.push_back(ranks.contains(name) ? ranks[name] : 0);
  }

  void merge_small_applications() {
    std::vector<History::Application>& all = history_.applications;
    if (named_ == all.size()) return;
    History::Application others{kOtherJobs};
    for (; all.size() > named_; all.pop_back()) {
      others.jobs += all.back().jobs;
      others.node_hours += all.back().node_hours;
    }
    all.push_back(others);
  }

  [[nodiscard]] ClassKey key_of(const PastJob& job) const {
    const int size = job.nodes < 0.999 ? -1 : std::ilogb(std::max(2 * (job.nodes - 1e-3), 1.0));
    return merged({ranks_[job.name], job.partition, job.gpus > 0, size,
                   job.memory > large_memory_ * job.cores});
  }

  [[nodiscard]] ClassKey merged(ClassKey key) const {
    key.application = std::min(key.application, named_);
    return coarse_ ? ClassKey{0, key.pool, key.with_gpus, key.size > 0 ? 1 : 0} : key;
  }

  /// Of a long history: the stretch whose load is nearest to that of all of it.
  [[nodiscard]] std::pair<std::size_t, std::size_t> typical_stretch() const {
    const std::deque<PastJob>& jobs = past_.jobs;
    if (jobs.size() <= kMostArrivals) return {0, jobs.size()};
    const double load = history_.node_hours * kSecondsPerHour / history_.period;
    std::pair<double, std::size_t> best{HUGE_VAL, 0};
    double held = 0;
    for (std::size_t end = 0; end < jobs.size(); ++end) {
      if (end >= kMostArrivals) {
        const std::size_t first = end - kMostArrivals;
        const double span = std::max<double>(jobs[end].submit - jobs[first].submit, 1);
        // Among those within 2%, the longest.
        const double misfit =
            std::max(std::abs(std::log(held / span / load)), 0.02) + 1 / (span + 1e3);
        best = std::min(best, {misfit, first});
        held -= held_by(jobs[first]);
      }
      held += held_by(jobs[end]);
    }
    return {best.second, best.second + kMostArrivals};
  }

  void add_arrivals(std::map<ClassKey, ClassSums>& classes) {
    const std::deque<PastJob>& jobs = past_.jobs;
    if (jobs.front().submit == 0) return;
    const auto [first, end] = typical_stretch();
    const bool whole = end - first == jobs.size();
    history_.window =
        whole ? history_.period : std::max<double>(jobs[end].submit - jobs[first].submit, 1);
    for (std::size_t i = first; i < end; ++i) {
      const PastJob& job = jobs[i];
      classes.at(key_of(job))
          .arrivals.push_back({1.0 * (job.submit - jobs[first].submit), job.nodes,
                               1.0 * job.seconds, 1.0 * job.limit});
    }
  }

  [[nodiscard]] History::Class class_of(const ClassKey& key, ClassSums& sums,
                                        const std::vector<NodePool>& pools) const {
    const History::Application& application = history_.applications[key.application];
    Recorded recorded{application.name, application.kind, !application.workload.empty(),
                      pools[key.pool].name};
    recorded.nodes = sums.nodes / sums.seconds;
    recorded.cores = sums.cores / sums.seconds;
    recorded.gpus = sums.gpus / sums.seconds;
    recorded.memory = sums.memory > 0 ? sums.memory / sums.seconds_with_memory : 0;
    recorded.seconds = sums.seconds / sums.runs;
    recorded.arrivals = std::move(sums.arrivals);
    const double least = std::ceil(sums.narrowest - 1e-3);
    const double most = std::ceil(sums.widest - 1e-3);
    const std::string size = key.size < 0 ? "part of a node"
                             : least < most
                                 ? fmt::format("{:.0f} to {:.0f} nodes", least, most)
                                 : fmt::format("{:.0f} node{}", most, most > 1 ? "s" : "");
    const bool by_pool = options_.today != nullptr && pools.size() > 1;
    const std::string where = by_pool                           ? " of " + recorded.partition
                              : key.pool == 1 && !key.with_gpus ? " beside GPUs"
                                                                : "";
    return {
        fmt::format("{}, {}{}{}{}", application.name, size, where,
                    key.with_gpus ? ", with GPUs" : "", key.large_memory ? ", large memory" : ""),
        static_cast<std::int64_t>(sums.runs), std::move(recorded)};
  }

  void choose_benchmarks() {
    std::vector<History::Application> all = history_.applications;
    std::ranges::stable_sort(all, std::greater{}, &History::Application::node_hours);
    for (const History::Application& application : all) {
      const double share = application.node_hours / history_.node_hours;
      if (history_.covered >= options_.cover - 1e-9 || share < kLeastWorthTiming) break;
      if (application.name == kOtherJobs || application.name == kUnnamedJobs) continue;
      history_.benchmark.push_back(application.name);
      history_.covered += share;
    }
  }

  const PastJobs& past_;
  const HistoryOptions& options_;
  History& history_;
  double large_memory_ = 1e30;
  /// For each of the names' numbers, its application's place; those from `named_` on are merged.
  std::vector<std::size_t> ranks_;
  std::size_t named_ = 0;
  /// Even the sizes and the pools alone make too many classes.
  bool coarse_ = false;
};

}  // namespace

void classify_jobs(const PastJobs& past, const std::vector<NodePool>& pools,
                   const HistoryOptions& options, History& history) {
  Classifier(past, options, history).run(pools);
}

}  // namespace hlogn
