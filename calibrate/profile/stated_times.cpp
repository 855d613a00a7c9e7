#include "profile/stated_times.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "profile/footprint.hpp"

namespace hlogn {
namespace {

const std::map<std::string, std::string> kUnmodelled{
    {"cuda", "Starting CUDA and allocating its memory"},
    {"io", "MPI's file I/O"},
    {"one-sided", "One-sided calls"},
    {"setup", "Making communicators"},
    {"unknown", "Calls whose traffic is unknown"},
    {"other", "Neighbourhood collectives and calls between groups"}};

/// The part of a kind's time that lies in the main loop. Time in no call does.
double part_in_loop(const ProfilePoint& point, const std::string& kind) {
  const auto all = point.summary.unmodelled.find(kind);
  if (kind == "cuda" || all == point.summary.unmodelled.end() || all->second <= 0) return 0;
  double before = 0;
  for (const RunSummary::Site& site : point.summary.sites) {
    if (site.kind == kind && !site.in_loop) before += site.seconds;
  }
  return std::max(1 - before / all->second, 0.0);
}

void add_kept_seconds(const ProfileSeries& series, InferredSteps& found,
                      std::vector<std::string>& notes) {
  for (const auto& [kind, name] : kUnmodelled) {
    const double in_loop = series.longer.empty() ? 0 : part_in_loop(series.last(), kind);
    // Ranks that share a GPU start CUDA one after another.
    const auto in_turn = [&](const ProfilePoint& point) {
      return kind == "cuda" ? point.summary.gpu.sharers : 1;
    };
    const auto seconds = series.by_ranks([&](const ProfilePoint& point) {
      const auto at = point.summary.unmodelled.find(kind);
      return at == point.summary.unmodelled.end()
                 ? 0
                 : at->second / std::lerp(1.0, point.length, in_loop) / in_turn(point);
    });
    if (std::ranges::all_of(seconds, [](auto& at) { return at.second == 0; })) continue;
    const std::string growth = kind == "cuda" ? "ranks_per_gpu"
                               : in_loop > 0  ? fmt::format("(1 + {:.4g} * (longer - 1))", in_loop)
                                              : "";
    found.workload.steps.push_back(stated_step(
        name + ", not modelled", through(seconds) + times(growth), steps::CountsAs::Communication));
    const double part =
        seconds.rbegin()->second * in_turn(series.last()) / series.last().summary.seconds;
    found.unknown_part += part;
    if (part < kLeastPart) continue;
    notes.push_back(
        fmt::format("{} took {:.0f}% of the largest profile. That is not modelled, and "
                    "keeps its seconds at any scale and on any network.",
                    name, 100 * part));
  }
}

/// Calls that have a time and no count, and how that time is assumed to grow.
struct TimedFamily {
  const char* name;
  bool (*has)(const RunSummary::Site&);
  /// With a rank's share of the problem, and with the ranks.
  double share_power;
  const char* with_ranks;
};

bool is_all_to_all(const RunSummary::Site& site) {
  return site.call.find("lltoall") != site.call.npos;
}

constexpr std::array<TimedFamily, 3> kTimedFamilies{{
    // Faces.
    {"Messages", [](auto& site) { return site.kind != "collective"; }, 2.0 / 3, ""},
    // A rank's whole share, in ever more and smaller messages.
    {"Alltoalls", [](auto& site) { return site.kind == "collective" && is_all_to_all(site); }, 1,
     "{beyond}"},
    {"Collectives", [](auto& site) { return site.kind == "collective" && !is_all_to_all(site); }, 0,
     "max(log2(ranks) / {doublings}, 1)"},
}};

void add_timed_calls(const ProfileSeries& series, InferredSteps& found,
                     std::vector<std::string>& notes) {
  const WorkGrowth work = series.fit_loop();
  const bool weak = is_weak_scaling(series, work);
  const double power = work.growth.size_power;
  const double ranks = series.last().ranks;
  const std::string size = series.size.empty() ? "1" : fmt::format("{}^{:.4g}", series.size, power);
  const std::string share = weak ? size : fmt::format("({} / beyond)", size);
  double part = 0;
  for (const TimedFamily& family : kTimedFamilies) {
    const auto seconds = series.by_ranks([&](const ProfilePoint& point) {
      double sum = 0;
      for (const RunSummary::Site& site : point.summary.sites) {
        if (site.calls > 0 || !family.has(site) || kUnmodelled.contains(site.kind)) continue;
        sum += (site.seconds - site.waiting) / point.length;
      }
      return sum / std::pow(point.size, power * family.share_power);
    });
    if (seconds.rbegin()->second <= 0) continue;
    part += seconds.rbegin()->second / series.last().summary.seconds;
    const std::string growth = fmt::format(fmt::runtime(family.with_ranks),
                                           fmt::arg("beyond", weak ? "sqrt(beyond)" : "beyond"),
                                           fmt::arg("doublings", std::log2(std::max(ranks, 2.0))));
    found.workload.steps.push_back(stated_step(
        fmt::format("{}, by their time", family.name),
        fmt::format("(ranks > 1) * {} * {}^{:.4g}", through(seconds), share, family.share_power) +
            times(growth) + times(series.longer),
        steps::CountsAs::Communication));
  }
  found.unknown_part += part;
  if (part < kLeastPart) return;
  notes.push_back(fmt::format(
      "{} gives no counts or sizes, so its transfers, {:.0f}% of the largest profile, grow by "
      "assumed laws and do not follow another network. hlogn profile records both.",
      series.last().run->tool, 100 * part));
}

/// Ranks also wait for their node's link, so another layout tells of the traffic only.
bool tells_waiting(const ProfiledRun& run, double usual_ranks) {
  constexpr double kOtherLayout = 1.5;
  return run.crowding.empty() &&
         (run.nodes == 1 ||
          std::abs(std::log(ranks_per_node(run) / usual_ranks)) < std::log(kOtherLayout));
}

/// Messages that cross get in each other's way, and then take up to twice their quick time. The
/// Machine's exchanges hold that. So this is the waiting that late ranks cannot explain, as far as
/// the messages can.
double waiting_for_traffic(const ProfilePoint& point) {
  constexpr double kMostJitter = 0.1;
  const RunSummary& s = point.summary;
  if (!point.run->tool.empty()) return 0;
  double transfer = 0;
  double waiting = 0;
  for (const RunSummary::Site& site : s.sites) {
    if (site.kind != "send" && site.kind != "wait") continue;
    transfer += site.seconds - site.waiting;
    waiting += site.waiting;
  }
  const double late = (kMostJitter + s.imbalance) * (s.compute + s.on_gpu);
  return std::max(std::min({waiting - late, transfer, s.transfer}), 0.0);
}

/// In a pipeline, the waiting's share of the computing grows as a power of the ranks: the root on a
/// grid, and 1 along a line. Returns 0 unless it is large and grew so.
double power_of_pipeline(const std::map<double, double>& shares) {
  constexpr double kLeastShare = 0.5;
  constexpr double kLeastPower = 0.4;
  if (shares.size() < 2 || shares.rbegin()->second < kLeastShare ||
      shares.upper_bound(1)->second < kLeastShare / 10)
    return 0;
  double power = 1;
  for (auto at = shares.upper_bound(1); std::next(at) != shares.end(); ++at) {
    const auto next = std::next(at);
    power =
        std::min(power, std::log(next->second / at->second) / std::log(next->first / at->first));
  }
  return std::distance(shares.upper_bound(1), shares.end()) >= 3 && power >= kLeastPower ? power
                                                                                         : 0;
}

/// Its ranks are alike, and wait for each other's messages.
bool may_be_pipeline(const RunSummary& summary) {
  constexpr double kEvenEnough = 0.25;
  double for_messages = 0;
  for (const RunSummary::Site& site : summary.sites) {
    if (site.kind != "collective") for_messages += site.waiting;
  }
  return summary.imbalance < kEvenEnough && 3 * for_messages > summary.waiting;
}

double waiting_part_before_loop(const ProfilePoint& point) {
  const RunSummary& summary = point.summary;
  if (!summary.loop_part || point.loop_part >= 1 || summary.waiting * summary.compute <= 0)
    return 0;
  double before = 0;
  for (const RunSummary::Site& site : summary.sites) before += site.in_loop ? 0 : site.waiting;
  return std::min(before / summary.waiting, 1.0);
}

}  // namespace

std::optional<int> usual_ranks_per_node(const ProfileSeries& series) {
  std::map<int, int> votes;
  for (const ProfiledRun* run : series.runs()) {
    if (run->nodes > 1) ++votes[ranks_per_node(*run)];
  }
  if (votes.empty()) return std::nullopt;
  return std::ranges::max_element(votes, {}, [](auto& vote) { return vote.second; })->first;
}

/// The latest of n ranks is late by about sqrt(log n).
void add_waiting(const ProfileSeries& series, const std::string& suffix,
                 const std::function<double(const ProfilePoint&)>& waiting, Steps& steps) {
  const double usual = usual_ranks_per_node(series).value_or(0);
  const std::string gpu = series.last().summary.gpu.name.empty() ? "" : " + gpu_compute" + suffix;
  // A smaller problem waits for more of its time.
  const auto tells = [&](const ProfilePoint& point) {
    return tells_waiting(*point.run, usual) &&
           std::ranges::none_of(series.points, [&](const ProfilePoint& other) {
             return other.ranks == point.ranks && other.size > point.size &&
                    tells_waiting(*other.run, usual);
           });
  };
  for (const bool in_loop : {true, false}) {
    const auto shares = series.by_ranks([&](const ProfilePoint& point) {
      const RunSummary& s = point.summary;
      // Of k ranks that take turns on a GPU, all but the last wait in MPI; the GPU's step has that.
      const double for_turns = s.on_gpu * (s.gpu.sharers - 1) / (s.gpu.sharers + 1);
      const double all = std::max(waiting(point) - for_turns - waiting_for_traffic(point), 0.0);
      const double before = waiting_part_before_loop(point);
      const double share =
          in_loop      ? (1 - before) * all /
                             std::max(point.loop_part * s.compute + s.gpu.lone_seconds, 1e-12)
          : before > 0 ? before * all / ((1 - point.loop_part) * s.compute)
                       : 0;
      return only_if(tells(point), share);
    });
    if (std::ranges::all_of(shares, [](auto& at) { return at.second == 0; })) continue;
    const double most = std::max(shares.rbegin()->first, 2.0);
    const double power =
        in_loop && may_be_pipeline(series.last().summary) ? power_of_pipeline(shares) : 0;
    const std::string text = fmt::format(
        "(ranks > 1) * ({}) * {} * {}",
        in_loop ? fmt::format("in_loop{}{}", suffix, gpu) : "start_up" + suffix, through(shares),
        power > 0 ? fmt::format("max(ranks / {}, 1)^{:.2g}", most, power)
                  : fmt::format("sqrt(max(log2(ranks) / {:.4g}, 1))", std::log2(most)));
    steps.push_back(stated_step(in_loop ? "waiting for late ranks" : "waiting in the start-up",
                                text, steps::CountsAs::Waiting));
  }
}

void add_unmodelled(const ProfileSeries& series, InferredSteps& found,
                    std::vector<std::string>& notes) {
  // It may have been waiting for ranks that are late by turns, as in a pipeline.
  found.unknown_part += waiting_for_traffic(series.last()) / series.last().summary.seconds / 2;
  add_timed_calls(series, found, notes);
  add_kept_seconds(series, found, notes);
}

}  // namespace hlogn
