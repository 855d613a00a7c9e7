#include "profile/unlike_ranks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "profile/stated_times.hpp"
#include "profile/traffic_steps.hpp"

namespace hlogn {
namespace {

/// A run, parted by the classes of its ranks.
struct PartedRun {
  struct Crossing {
    double messages = 0;
    double bytes = 0;
  };
  /// Each class as a run of its own, with the traffic within it; and its ranks' times.
  std::vector<ProfiledRun> within;
  std::vector<RunSummary> summaries;
  /// The collectives that join classes, as the largest class calls them.
  ProfiledRun joint;
  /// By sender, receiver and whether they lie in the main loop.
  std::map<std::tuple<int, int, bool>, Crossing> crossings;

  [[nodiscard]] double busy(int c) const {
    return summaries[c].compute + summaries[c].gpu.lone_seconds;
  }
};

ProfiledRun without_ranks(const ProfiledRun& run) {
  return {.name = run.name, .ranks = run.ranks, .nodes = run.nodes, .crowding = run.crowding};
}

/// Leaves in a record of sends only those within the sender's class, at their distances there.
void part_sends(int sender, const std::vector<int>& classes, const std::vector<int>& places,
                SiteRecord& record, PartedRun& parted) {
  double listed = 0;
  for (const auto& peer : record.peers) listed += peer.second;
  if (listed == 0) return;
  const int own = classes[sender];
  const int members = parted.within[own].ranks;
  double kept = 0;
  for (const auto& [distance, count] : std::exchange(record.peers, {})) {
    const std::size_t peer = (sender + distance) % classes.size();
    if (classes[peer] == own) {
      record.peers[(places[peer] - places[sender] + members) % members] += count;
      kept += count / listed;
      continue;
    }
    PartedRun::Crossing& crossing = parted.crossings[{own, classes[peer], record.in_loop}];
    crossing.messages += record.calls * count / listed;
    crossing.bytes += record.bytes * count / listed;
  }
  for (double* figure : {&record.calls, &record.bytes, &record.rounds, &record.seconds}) {
    *figure *= kept;
  }
}

PartedRun part_run(const ProfiledRun& run, const std::vector<int>& classes, int count,
                   int largest) {
  PartedRun parted{std::vector(count, without_ranks(run)), {}, without_ranks(run)};
  std::vector<ProfiledRun> members = parted.within;
  std::vector<int> places;
  for (const RankProfile& rank : run.by_rank) {
    auto& list = members[classes[rank.rank]].by_rank;
    places.push_back(static_cast<int>(list.size()));
    list.push_back(rank);
  }
  for (int c = 0; c < count; ++c) {
    parted.summaries.push_back(summarise(members[c]));
    parted.within[c].ranks = static_cast<int>(members[c].by_rank.size());
  }
  for (RankProfile rank : run.by_rank) {
    const int own = classes[rank.rank];
    RankProfile joint{.rank = rank.rank};
    for (SiteRecord& record : rank.records) {
      if (record.kind == "send") part_sends(rank.rank, classes, places, record, parted);
      if (record.kind != "collective") continue;
      if (record.members <= parted.within[own].ranks) {
        // Within a class, its members lie side by side.
        if (record.members == parted.within[own].ranks) record.stride = 1;
        record.blocks.reset();
        record.peers.clear();
        continue;
      }
      joint.records.push_back(record);
      record.calls = 0;
    }
    if (own == largest) parted.joint.by_rank.push_back(std::move(joint));
    rank.rank = places[rank.rank];
    parted.within[own].by_rank.push_back(std::move(rank));
  }
  return parted;
}

/// Leaves all traffic to the ranks together, as in the run.
void keep_traffic_whole(const ProfiledRun& run, PartedRun& parted) {
  parted.joint = run;
  parted.crossings.clear();
  for (ProfiledRun& own : parted.within) {
    for (RankProfile& rank : own.by_rank) rank.records.clear();
  }
}

class UnlikeRanks {
 public:
  /// `series` has those points whose runs have all classes.
  UnlikeRanks(ProfileSeries series, const RankClasses& classes)
      : series_(std::move(series)), count_(static_cast<int>(classes.size())) {
    const std::vector<int> last = classes.of(*series_.last().run).value();
    for (int c = 0; c < count_; ++c) {
      if (std::ranges::count(last, c) > std::ranges::count(last, largest_)) largest_ = c;
    }
    for (const ProfiledRun* run : series_.runs()) {
      runs_.push_back(part_run(*run, classes.of(*run).value(), count_, largest_));
      if (classes.share_sites()) keep_traffic_whole(*run, runs_.back());
    }
  }

  InferredSteps describe(std::vector<std::string>& notes) && {
    std::vector<std::string> sizes;
    for (int c = 0; c < count_; ++c) {
      add_class(c);
      sizes.push_back(fmt::format("{} {}", runs_.back().within[c].ranks, name(c)));
    }
    notes.push_back(
        fmt::format("The largest profile has unlike ranks: {}. Each class is taken to "
                    "lie together, and {}.",
                    fmt::join(sizes, ", "), "to keep its number or its share as in the profiles"));
    std::string needed = "0";
    for (int c = 0; c < count_; ++c) needed += " + ranks_" + name(c);
    found_.workload.requirements.push_back(
        {"ranks >= " + needed,
         fmt::format(
             "the program was profiled with unlike ranks, {}, and this job has too few for that",
             fmt::join(sizes, " and ")),
         "give more nodes or more ranks a node"});
    Workload shared;
    for (int one = 0; one < count_; ++one) {
      for (int other = one + 1; other < count_; ++other) {
        for (const bool in_loop : {true, false}) add_crossing(one, other, in_loop, shared.steps);
      }
    }
    ProfileSeries joint = series_;
    for (ProfilePoint& point : joint.points) point.run = &runs_[joint.index_of(point)].joint;
    const TrafficSteps collectives = traffic_steps(joint, false);
    for (const Steps* some :
         {&collectives.beside_cpu, &collectives.beside_gpu, &collectives.exposed}) {
      shared.steps.insert(shared.steps.end(), some->begin(), some->end());
    }
    add_idle_time(shared.steps);
    define_laws(series_, shared);
    take(shared);
    return std::move(found_);
  }

 private:
  [[nodiscard]] bool is_fixed(int c) const {
    return c != largest_ && std::ranges::all_of(runs_, [&](const PartedRun& run) {
             return run.within[c].ranks == runs_.back().within[c].ranks;
           });
  }

  [[nodiscard]] std::string name(int c) const {
    if (c == largest_) return "workers";
    if (c == 0 && is_fixed(c) && runs_.back().within[c].ranks == 1) return "master";
    return count_ == 2 ? "others" : fmt::format("others{}", c + 1);
  }

  [[nodiscard]] std::string size_of(int c) const {
    if (is_fixed(c)) return std::to_string(runs_.back().within[c].ranks);
    if (c != largest_) {
      const auto share = series_.by_ranks([&](const ProfilePoint& point) {
        return runs_[series_.index_of(point)].within[c].ranks / point.ranks;
      });
      return fmt::format("max({}, 1)", whole("ranks * " + through(share)));
    }
    std::string left = "ranks";
    for (int other = 0; other < count_; ++other) {
      if (other != c) left += " - ranks_" + name(other);
    }
    return fmt::format("max({}, 1)", left);
  }

  void take(const Workload& part) {
    Workload& all = found_.workload;
    all.let.insert(all.let.end(), part.let.begin(), part.let.end());
    all.steps.insert(all.steps.end(), part.steps.begin(), part.steps.end());
  }

  /// A class of a fixed size follows the whole job's ranks, and any other its own.
  void add_class(int c) {
    ProfileSeries own = series_;
    for (ProfilePoint& point : own.points) {
      const PartedRun& run = runs_[own.index_of(point)];
      point.run = &run.within[c];
      point.summary = run.summaries[c];
      if (!series_.last().summary.loop_part) point.summary.loop_part.reset();
      if (!is_fixed(c)) point.ranks = run.within[c].ranks;
    }
    part_loop_from_start(own);
    InferredSteps steps = steps_of_like_ranks(own);
    Workload& part = steps.workload;
    part.steps.front().holds = part.memory;
    part.steps.front().gpu_holds = part.gpu_memory;
    for (Step& step : part.steps) step.on = name(c);
    std::map<std::string, std::string, std::less<>> names;
    for (const auto& definition : part.let)
      names[definition.first] = definition.first + "_" + name(c);
    if (!is_fixed(c)) names["ranks"] = "ranks_" + name(c);
    rename_values(names, part);
    part.let.emplace_back("ranks_" + name(c), size_of(c));
    take(part);
    found_.workload.classes.push_back({name(c), c == largest_ ? "" : "ranks_" + name(c)});
    found_.irregular += steps.irregular;
    found_.irregular_part = std::max(found_.irregular_part, steps.irregular_part);
    if (c == largest_) found_.size_doubt = steps.size_doubt;
  }

  /// Each rank of the larger class has a peer in the other, and the two take turns.
  void add_crossing(int one, int other, bool in_loop, Steps& all) const {
    const auto seen = [&](const ProfilePoint& point, int from, int to) {
      const auto& crossings = runs_[series_.index_of(point)].crossings;
      const auto found = crossings.find({from, to, in_loop});
      return found == crossings.end() ? PartedRun::Crossing{} : found->second;
    };
    const auto messages = [&](const ProfilePoint& point) {
      return std::max(seen(point, one, other).messages, seen(point, other, one).messages);
    };
    if (messages(series_.last()) == 0) return;
    Steps body;
    for (const auto& [from, to] : {std::pair(one, other), std::pair(other, one)}) {
      if (seen(series_.last(), from, to).messages == 0) continue;
      const auto sizes = series_.observe([&](const ProfilePoint& point) {
        return only_if(messages(point) > 0, seen(point, from, to).bytes / messages(point));
      });
      const std::string bytes =
          fit_growth(sizes, copy_size_laws(series_.flat)).expression(series_.size);
      body.push_back({.action = steps::Send{name(to), bytes}, .on = name(from)});
      body.push_back({.action = steps::Receive{name(from)}, .on = name(to)});
    }
    const bool grows = in_loop || !series_.last().summary.loop_part;
    // Either each pair has its messages, or all pairs share them, as they do a list of tasks.
    const auto count = [&](bool of_a_pair) {
      const auto observed = series_.observe([&](const ProfilePoint& point) {
        const auto& within = runs_[series_.index_of(point)].within;
        return messages(point) / (grows ? point.length : 1) /
               (of_a_pair ? std::max(within[one].ranks, within[other].ranks) : 1);
      });
      return fit_growth(observed, constant_law());
    };
    const bool shared = count(false).misfit < count(true).misfit;
    std::string repeats =
        count(!shared).expression(series_.size) + times(grows ? series_.longer : "");
    if (shared) repeats += fmt::format(" / max(ranks_{}, ranks_{})", name(one), name(other));
    all.push_back({steps::Repeat{fmt::format("between {} and {}", name(one), name(other)),
                                 fmt::format("max({}, 1)", whole(repeats)), body}});
  }

  [[nodiscard]] std::string busy_of(int c) const {
    return fmt::format(fmt::runtime(runs_.back().summaries[c].gpu.name.empty()
                                        ? "compute_{0}"
                                        : "(compute_{0} + gpu_compute_{0})"),
                       name(c));
  }

  /// The classes compute side by side, so only the busiest one's idle time is lost. As far as
  /// another class computes, it is taken to wait for that.
  void add_idle_time(Steps& all) const {
    std::vector<int> order(count_);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater{}, [&](int c) { return runs_.back().busy(c); });
    const auto idle_and_serial = [&](const ProfilePoint& point) {
      const PartedRun& run = runs_[series_.index_of(point)];
      const bool swapped = run.busy(order[1]) > run.busy(order[0]);
      const RunSummary& first = run.summaries[order[swapped]];
      // To wait equally long in every call looks like a transfer.
      const double transfer = std::ranges::min(run.summaries, {}, &RunSummary::transfer).transfer;
      const double idle = first.waiting + first.transfer - transfer;
      return std::pair(idle, std::min(idle, run.busy(order[!swapped])));
    };
    const auto serial = series_.by_ranks([&](const ProfilePoint& point) {
      const PartedRun& run = runs_[series_.index_of(point)];
      const double less = std::min(run.busy(order[0]), run.busy(order[1]));
      return only_if(point.run->crowding.empty() && less > 0, idle_and_serial(point).second / less);
    });
    if (!serial.empty()) {
      all.push_back(stated_step(
          "waiting for another class",
          fmt::format("{} * min({}, {})", through(serial), busy_of(order[0]), busy_of(order[1])),
          steps::CountsAs::Waiting));
    }
    ProfileSeries busiest = series_;
    for (ProfilePoint& point : busiest.points) {
      point.summary = runs_[busiest.index_of(point)].summaries[order[0]];
      if (!series_.last().summary.loop_part) point.summary.loop_part.reset();
    }
    part_loop_from_start(busiest);
    const auto rest = [&](const ProfilePoint& point) {
      const auto [idle, for_class] = idle_and_serial(series_.points[busiest.index_of(point)]);
      return idle - for_class;
    };
    add_waiting(busiest, "_" + name(order[0]), rest, all);
  }

  ProfileSeries series_;
  int count_;
  int largest_ = 0;
  /// One for each point.
  std::vector<PartedRun> runs_;
  InferredSteps found_;
};

}  // namespace

std::optional<InferredSteps> steps_of_unlike_ranks(const ProfileSeries& series,
                                                   const RankClasses& classes,
                                                   std::vector<std::string>& notes) {
  ProfileSeries parted = series;
  std::vector<std::string> left_out;
  std::erase_if(parted.points, [&](const ProfilePoint& point) {
    const ProfiledRun& run = *point.run;
    if (std::ssize(run.by_rank) == run.ranks && classes.of(run)) return false;
    left_out.push_back(
        fmt::format("The profile {} is left out: it lacks a class of ranks.", run.name));
    return true;
  });
  if (std::ranges::none_of(parted.points, &ProfilePoint::tells_times) || parted.has_one_scale() ||
      parted.has_one_size() != series.has_one_size() || parted.last().run != series.last().run) {
    notes.emplace_back(
        "The largest profile has unlike ranks, but all are taken to do the mean, and the interval "
        "is wider. To keep them apart, profile every rank of two such runs of different sizes.");
    return std::nullopt;
  }
  notes.insert(notes.end(), left_out.begin(), left_out.end());
  return UnlikeRanks(std::move(parted), classes).describe(notes);
}

}  // namespace hlogn
