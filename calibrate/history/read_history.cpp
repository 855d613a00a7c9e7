#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <hlogn/units.hpp>

#include "history/classes.hpp"

namespace hlogn {
namespace {

constexpr double kAssumedPeriod = kSecondsPerYear;

/// Outputs for times that overlap list a job twice, at first perhaps while it still ran.
void drop_repeats(PastJobs& past, std::vector<std::string>& notes) {
  std::deque<PastJob>& jobs = past.jobs;
  const auto is_known = [](const PastJob& job) { return job.identity != 0; };
  std::vector<std::pair<std::uint64_t, std::uint32_t>> known;
  known.reserve(std::ranges::count_if(jobs, is_known));
  for (std::uint32_t i = 0; i < jobs.size(); ++i) {
    if (is_known(jobs[i])) known.emplace_back(jobs[i].identity, i);
  }
  std::ranges::sort(known);
  for (std::size_t k = 1; k < known.size(); ++k) {
    if (known[k].first != known[k - 1].first) continue;
    if (jobs[known[k].second].seconds <= jobs[known[k - 1].second].seconds)
      std::swap(known[k], known[k - 1]);
    jobs[known[k - 1].second].seconds = 0;
  }
  if (const auto repeats =
          std::erase_if(jobs, [](const PastJob& job) { return job.seconds == 0; })) {
    notes.push_back(fmt::format("{} job(s) are listed more than once, and count once.", repeats));
  }
}

/// Jobs of one second keep the order of the file, which is that of their ids, and so of the queue.
void sort_by_submission(std::deque<PastJob>& jobs) {
  std::uint64_t place = 0;
  for (PastJob& job : jobs) job.identity = place++;
  const auto order = [](const PastJob& job) { return std::pair(job.submit, job.identity); };
  if (!std::ranges::is_sorted(jobs, {}, order)) std::ranges::sort(jobs, {}, order);
}

void complete_limits(std::deque<PastJob>& jobs, std::vector<std::string>& notes) {
  const std::uint32_t longest = std::ranges::max(jobs, {}, &PastJob::seconds).seconds;
  if (std::ranges::all_of(jobs, [](const PastJob& job) { return job.limit == 0; })) {
    notes.emplace_back(
        "The history has no time limits, so the queue takes each job to know its time.");
  }
  for (PastJob& job : jobs)
    job.limit = job.limit == kNoTimeLimit ? longest : std::max(job.limit, job.seconds);
}

double period_of(const PastJobs& past, std::vector<std::string>& notes) {
  double first = HUGE_VAL;
  double last = 0;
  for (const PastJob& job : past.jobs) {
    if (job.start == 0) continue;
    first = std::min<double>(first, job.start);
    last = std::max(last, 1.0 * job.start + job.seconds);
  }
  if (last > 0) return last - first;
  notes.emplace_back(
      "The history has no dates, so it is taken to be of one year. If not, give --period.");
  return kAssumedPeriod;
}

History::Replay replay_history(const PastJobs& past, const std::vector<NodePool>& pools,
                               double nodes) {
  if (std::ranges::none_of(past.jobs, &PastJob::knows_wait)) {
    throw InputError("a replay needs the times at which the jobs were submitted and started",
                     kSacctForHistory);
  }
  const double from = std::ranges::find_if(past.jobs, &PastJob::knows_wait)->submit;
  const double to = from < past.jobs.back().submit ? past.jobs.back().submit : from + 1;
  WaitTally recorded(from, to);
  WaitTally replayed(from, to);
  for (std::size_t pool = 0; pool < pools.size(); ++pool) {
    const auto takes_part = [&](const PastJob& job) {
      return job.partition == pool && job.submit > 0;
    };
    std::vector<Arrival> arrivals;
    arrivals.reserve(std::ranges::count_if(past.jobs, takes_part));
    for (const PastJob& job : past.jobs) {
      if (!takes_part(job)) continue;
      arrivals.push_back({1.0 * job.submit, std::min<double>(job.nodes, pools[pool].nodes),
                          1.0 * job.seconds, 1.0 * job.limit});
    }
    const std::vector<double> starts = replay_queue(arrivals, pools[pool].nodes);
    std::size_t i = 0;
    for (const PastJob& job : past.jobs) {
      if (!takes_part(job)) continue;
      recorded.add_run(arrivals[i], job.start);
      replayed.add_run(arrivals[i], starts[i]);
      if (job.knows_wait) {
        recorded.add_wait(job.nodes, job.start - job.submit);
        replayed.add_wait(job.nodes, starts[i] - job.submit);
      }
      ++i;
    }
  }
  return {recorded.conclude(nodes), replayed.conclude(nodes)};
}

void note_assumptions(const PastJobs& past, History& history) {
  double asked = 0;
  double unknown = 0;
  for (const PastJob& job : past.jobs) {
    const double part = 1.0 * job.nodes * job.seconds / kSecondsPerHour / history.node_hours;
    if (!job.memory_used) (job.memory > 0 ? asked : unknown) += part;
  }
  std::vector<std::string>& notes = history.notes;
  if (asked > 0.005) {
    notes.push_back(fmt::format(
        "For {:.0f}% of the node-hours, the memory is what was asked for, and not what was used.",
        100 * asked));
  }
  if (unknown > 0.005) {
    notes.push_back(
        fmt::format("For {:.0f}% of the node-hours the memory is not known, so any node is taken "
                    "to have enough.",
                    100 * unknown));
  }
  if (past.has_job_names && !past.names.knows_users()) {
    notes.emplace_back(
        "The history has no User column, so users' names within job names cannot be found and "
        "removed.");
  }
  if (history.node_hours * kSecondsPerHour > 1.02 * history.nodes * history.period) {
    notes.push_back(
        fmt::format("The jobs held more than {:.0f} node(s) can give in this time. Check the "
                    "cluster's size, and "
                    "whether the jobs shared nodes.",
                    history.nodes));
  }
}

}  // namespace

History read_history(std::span<const std::filesystem::path> files, const HistoryOptions& options) {
  if (files.empty()) throw InputError("no history is named", kSacctForHistory);
  if (options.today != nullptr && (options.nodes || options.cores)) {
    throw InputError("today's cluster tells its nodes and cores itself", "leave them out");
  }
  if (options.period && !(*options.period >= 1 && *options.period <= 100 * kAssumedPeriod)) {
    throw InputError("the period must lie between a second and a century",
                     "give a time such as 365d");
  }
  PastJobs past(options.patterns);
  for (const std::filesystem::path& file : files) read_past_jobs(file, past);
  History history;
  history.notes = past.remarks();
  if (past.jobs.empty()) {
    throw InputError({files[0].string()}, "it holds no job that ran",
                     history.notes.empty() ? kSacctForHistory
                                           : fmt::format("see {}", fmt::join(history.notes, " ")));
  }
  drop_repeats(past, history.notes);
  sort_by_submission(past.jobs);
  complete_limits(past.jobs, history.notes);
  const std::vector<NodePool> pools = place_in_pools(past, options, history.notes);
  history.jobs = past.jobs.size();
  history.period = options.period ? *options.period : period_of(past, history.notes);
  for (const NodePool& pool : pools) history.nodes += pool.nodes;
  for (const PastJob& job : past.jobs)
    history.node_hours += 1.0 * job.nodes * job.seconds / kSecondsPerHour;
  classify_jobs(past, pools, options, history);
  note_assumptions(past, history);
  if (options.replay) history.replay = replay_history(past, pools, history.nodes);
  return history;
}

}  // namespace hlogn
