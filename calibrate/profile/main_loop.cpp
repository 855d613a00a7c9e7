#include "profile/main_loop.hpp"

#include <algorithm>
#include <cmath>

#include <hlogn/calibrate/statistics.hpp>

namespace hlogn {
namespace {

constexpr double kLeastTurns = 3;
constexpr double kFewTurns = 10;

/// All records of one site.
struct SiteSpan {
  std::array<double, 2> times{HUGE_VAL, 0};
  std::array<double, 2> outside{HUGE_VAL, 0};
  double steady = 0;
  double calls = 0;
  std::vector<const SiteRecord*> records;

  void add(const SiteRecord& record) {
    times = {std::min(times[0], record.times[0]), std::max(times[1], record.times[1])};
    calls += record.calls;
    if (record.steady == 0) return;
    outside = {std::min(outside[0], record.outside[0]), std::max(outside[1], record.outside[1])};
    steady += record.steady;
    records.push_back(&record);
  }

  [[nodiscard]] const SiteRecord& chief() const {
    return *std::ranges::max(records, {}, &SiteRecord::steady);
  }

  /// A record whose calls follow next to no computing has counted each as a turn.
  [[nodiscard]] double turns() const {
    const auto each = [](const SiteRecord& r) { return r.steady / std::max(r.turns - 2, 1.0); };
    double sum = 0;
    for (const SiteRecord* r : records) sum += 4 * each(*r) >= each(chief()) ? r->turns : 0;
    return sum;
  }
};

std::map<std::string, SiteSpan> spans_of(const RankProfile& rank) {
  std::map<std::string, SiteSpan> sites;
  for (const SiteRecord& record : rank.records) sites[record.site + record.call].add(record);
  return sites;
}

/// What the calls since `start` would have taken if each took its usual time.
double usual_seconds(const RankProfile& rank, double start) {
  double seconds = 0;
  for (const SiteRecord& record : rank.records) {
    if (record.times[1] < start) continue;
    seconds += record.samples.empty() ? record.seconds : record.calls * median(record.samples);
  }
  return seconds;
}

/// `reached` has the time by which all ranks had called each site.
void find_main_loop(const std::map<std::string, double>& reached, RankProfile& rank) {
  const std::map<std::string, SiteSpan> sites = spans_of(rank);
  const SiteSpan* pace = nullptr;
  for (const auto& [name, site] : sites) {
    if (site.turns() < kLeastTurns || site.outside[1] <= site.outside[0]) continue;
    if (pace == nullptr || site.steady > pace->steady) pace = &site;
  }
  if (pace == nullptr) return;
  const double turns = pace->turns();
  // Its first and its last call lie one turn less apart.
  const double between = std::max(pace->outside[1] - pace->outside[0] - pace->chief().warm_up, 0.0);
  rank.loop = {turns, std::min(between * turns / (turns - 1), rank.seconds - rank.mpi_seconds)};
  const double end = pace->times[1];
  double start = std::min(pace->times[0] + pace->chief().warm_up, end);
  // The first turn may wait for a rank that still reads the input. That rank reaches the sites of
  // every turn late, by no more than the calls here waited.
  double latest = start;
  for (const auto& [name, site] : sites) {
    if (site.calls >= turns / 2 && reached.at(name) < end)
      latest = std::max(latest, reached.at(name));
  }
  start = std::max(start, std::min(latest, end - between - usual_seconds(rank, start)));
  const double turn = (end - start) / (turns - 1);
  for (SiteRecord& record : rank.records) {
    const SiteSpan& site = sites.at(record.site + record.call);
    const auto [first, last] = site.times;
    const bool at_its_ends =
        site.calls == 2 && turns > kFewTurns && last - first > 0.9 * (end - start);
    const bool spans_it = std::min(last, end) - std::max(first, start) >= (end - start) / 3;
    record.in_loop =
        spans_it && !at_its_ends && record.times[1] >= start && record.times[0] <= end + turn;
  }
}

}  // namespace

void find_main_loops(ProfiledRun& run) {
  std::map<std::string, double> reached;
  for (const RankProfile& rank : run.by_rank) {
    for (const auto& [name, site] : spans_of(rank))
      reached[name] = std::max(reached[name], site.times[0]);
  }
  for (RankProfile& rank : run.by_rank) find_main_loop(reached, rank);
}

}  // namespace hlogn
