#include "profile/traffic_steps.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <hlogn/rounds.hpp>

#include "profile/call_sites.hpp"

namespace hlogn {
namespace {

/// A count or a size that strays this far from its best law changes with scale in its own way.
constexpr double kIrregular = 0.1;
/// Ranks at which the laws lie far apart.
constexpr double kMany = 1024;
/// A message of no more bytes may only announce a halo's size.
constexpr double kHeader = 64;

class TrafficFit {
 public:
  TrafficFit(const ProfileSeries& series, bool weak)
      : series_(series), ranks_(series.last().run->ranks), weak_(weak) {}

  TrafficSteps fit() && {
    std::vector<CallSite> sites = call_sites_of(series_.runs());
    const auto volume = [](const CallSite& s) { return s.seen.back().count * s.seen.back().bytes; };
    std::ranges::sort(sites, {}, [&](const CallSite& s) { return std::pair(-volume(s), s.label); });
    const RunSummary& summary = series_.last().summary;
    for (const CallSite& site : sites) {
      const std::optional<Step> loop = loop_of(site);
      if (!loop) continue;
      const bool beside_gpu =
          site.is_nccl && summary.gpu.nccl_hidden > kLeastPart * summary.gpu.lone_seconds;
      const bool beside_cpu = site.seen.back().overlapped > kLeastPart * summary.compute;
      (beside_gpu   ? found_.beside_gpu
       : beside_cpu ? found_.beside_cpu
                    : found_.exposed)
          .push_back(*loop);
    }
    return std::move(found_);
  }

 private:
  /// `figure` takes what was seen of the site in a point, and that point.
  [[nodiscard]] ProfileSeries::Figure of(const CallSite& site, auto figure) const {
    return [this, &site, figure](const ProfilePoint& point) -> std::optional<double> {
      return figure(site.seen[series_.index_of(point)], point);
    };
  }

  /// Where the problem grows with the ranks unannounced, a face keeps its size.
  [[nodiscard]] Growth fit_size(const CallSite& site, const Growth& count) const {
    const bool messages = site.collective.empty();
    const auto observed = series_.observe(of(site, [&](auto& seen, auto& at) {
      return only_if(seen.count > 0 && (messages || at.run->ranks > 1), seen.bytes);
    }));
    if (!messages) {
      return fit_growth(observed, series_.has_one_scale()
                                      ? usual_size_law(site.collective, site.is_nccl)
                                      : collective_size_laws());
    }
    Growth constant = fit_growth(observed, constant_law());
    if (weak_ && constant.misfit < kIrregular) return constant;
    // On 2, 4 and 8 ranks a cube's face halves just as a rank's share does. But no face grows as
    // the cube of the size, or goes to every rank.
    Growth best = fit_growth(observed, message_size_laws(series_.flat));
    const bool as_work = !series_.has_one_size() && best.size_power > 2.5;
    if (as_work || count.law->at(kMany) > kMany / 2) {
      Growth share = fit_growth(observed, share_laws());
      if (share.misfit <= best.misfit + kIrregular / 10) return share;
    }
    return best;
  }

  /// The members of a collective's communicator, if they are not all ranks.
  void add_group(const CallSite& site, const CallSite::Seen& last, RankGroup& group) const {
    const auto always = [&](auto members) {
      return std::ranges::all_of(series_.points, [&](const ProfilePoint& point) {
        const CallSite::Seen& seen = site.seen[series_.index_of(point)];
        return seen.count == 0 || seen.members == members(point.run->ranks);
      });
    };
    if (series_.last().ranks != ranks_ || always([](int ranks) { return ranks; })) return;
    std::string members;
    for (const int dimensions : {3, 2}) {
      for (int axis = dimensions - 1; axis >= 0; --axis) {
        // One rank count fits some grid by chance.
        if (series_.has_one_scale() ||
            !always([&](int ranks) { return process_grid(ranks, dimensions)[axis]; }))
          continue;
        members = fmt::format("grid(ranks, {}, {})", dimensions, axis);
      }
    }
    if (members.empty()) {
      const int groups = std::max(ranks_ / std::max(last.members, 1), 1);
      const bool fixed =
          series_.has_one_scale() ? !last.strided : always([&](int) { return last.members; });
      members = fmt::format("(mod(ranks, {0}) == 0 ? {1}{0} : ranks)",
                            fixed ? last.members : groups, fixed ? "" : "ranks / ");
    }
    group.ranks = members;
    if (last.strided) group.stride = "ranks / " + members;
  }

  /// By the ranks, in the runs in which the site has traffic.
  [[nodiscard]] std::map<double, double> parts_of(const CallSite& site,
                                                  double CallSite::Seen::* part) const {
    return series_.by_ranks(of(site, [part](auto& seen, auto& at) {
      return only_if(seen.count > 0 && at.run->ranks > 1, seen.*part);
    }));
  }

  /// A rank sends to itself along an axis that is not divided yet, which the next doubling divides.
  [[nodiscard]] std::string remote_part(const CallSite& site) const {
    std::map<double, double> parts = parts_of(site, &CallSite::Seen::remote);
    if (series_.last().ranks < kFullGrid) parts[std::max(2 * series_.last().ranks, kFullGrid)] = 1;
    return through(parts);
  }

  /// By 27 ranks, any grid has some with a neighbour on both sides.
  [[nodiscard]] std::string part_alone(const CallSite& site) const {
    std::map<double, double> parts = parts_of(site, &CallSite::Seen::alone);
    parts[std::max(2 * series_.last().ranks, 27.0)] = 1;
    return through(parts);
  }

  [[nodiscard]] Steps exchanges(const CallSite::Seen& last, const Growth& count,
                                const std::string& bytes, const std::string& at_once,
                                MemoryKind memory) const {
    const auto exchange = [&](const std::string& distance) {
      const auto unless_one = [](const std::string& text) {
        return text == "1" ? Expression() : text;
      };
      return Step{steps::Exchange{.bytes = bytes,
                                  .distance = unless_one(distance),
                                  .count = unless_one(at_once),
                                  .memory = memory}};
    };
    const int dimensions = count.law->dimensions;
    const double power = std::min(std::log(last.distance) / std::log(std::max(ranks_, 2)), 1.0);
    if (dimensions == 0) {
      const std::string far =
          fmt::format("max(floor(min(ranks^{:.2g} + 0.5, ranks / 2)), 1)", power);
      return {exchange(power < 0.1 ? "1" : far)};
    }
    Steps axes;
    std::string distance = "1";
    for (int axis = 0; axis < dimensions; ++axis) {
      const std::string extent = fmt::format("grid(ranks, {}, {})", dimensions, axis);
      axes.push_back(exchange(distance));
      axes.back().condition = extent + " > 1";
      distance = axis == 0 ? extent : fmt::format("{} * {}", distance, extent);
    }
    return axes;
  }

  /// Whether a site's calls grow with the steps, if two runs differ in those alone.
  [[nodiscard]] std::optional<bool> follows_lengths(const CallSite& site) const {
    for (const auto& [one, other] : series_.pairs_of_lengths()) {
      const double few = site.seen[series_.index_of(other)].count;
      const double many = site.seen[series_.index_of(one)].count;
      if (few > 0) return many / few > std::lerp(1, one.length / other.length, 0.25);
    }
    return std::nullopt;
  }

  /// A group of one rank stays so, once a grid's second axis would have been divided.
  [[nodiscard]] bool stays_alone(const CallSite& site) const {
    return !site.collective.empty() && ranks_ >= 4 && std::ranges::all_of(site.seen, [](auto& it) {
      return it.count == 0 || it.members == 1;
    });
  }

  /// Empty for a site that only a single rank alone ever reached.
  [[nodiscard]] std::optional<Step> loop_of(const CallSite& site) {
    const auto last = std::find_if(site.seen.rbegin(), site.seen.rend(),
                                   [](auto& seen) { return seen.count > 0; });
    if (last == site.seen.rend() || stays_alone(site)) return std::nullopt;
    // Where no loop shows, all is taken to lie within it.
    const bool in_loop =
        follows_lengths(site).value_or(last->in_loop || !series_.last().summary.loop_part);
    const auto counts = series_.observe(of(site, [&](auto& seen, auto& at) {
      return only_if(at.run->ranks > 1, seen.count / (in_loop ? at.length : 1));
    }));
    if (std::ranges::all_of(counts, [](auto& at) { return at.value == 0; })) return std::nullopt;
    Growth count = fit_growth(counts, count_laws(series_.flat));
    const Growth size = fit_size(site, count);
    // Up to 8 ranks, a tree has a round for each axis of a grid. Its messages do not shrink,
    // though.
    if (count.law->text == "axes3" && size.law->text.empty() && size.levels.size() > 2 &&
        size.misfit < kIrregular && last->bytes > kHeader && !weak_ && !series_.uses_crowded &&
        series_.last().size == series_.points.front().size) {
      Growth rounds = fit_growth(counts, tree_law());
      if (rounds.misfit <= count.misfit + kIrregular / 10) count = std::move(rounds);
    }
    if (count.misfit > kIrregular || (last->bytes > 0 && size.misfit > kIrregular)) {
      found_.irregular_part += site.seen.back().seconds / series_.last().summary.seconds;
      ++found_.irregular;
    }
    const MemoryKind memory = site.is_nccl ? MemoryKind::Nccl : MemoryKind::Host;
    const std::string longer = in_loop ? times(series_.longer) : "";
    const std::string bytes = size.expression(series_.size);
    std::string repeats = count.expression(series_.size);
    if (!site.collective.empty()) {
      steps::Collective call{.operation = site.collective, .bytes = bytes, .memory = memory};
      add_group(site, *last, call.unnamed);
      return Step{steps::Repeat{site.label, whole(repeats + longer), {{call}}}};
    }
    const auto together = series_.by_ranks(of(site, [](auto& seen, auto&) {
      return only_if(seen.count * seen.remote > 0, std::round(seen.at_once));
    }));
    const std::string at_once = together.empty() ? "1" : whole(through(together));
    // Each turn of the loop goes along every divided axis.
    const int dimensions = count.law->dimensions;
    if (count.law->text == fmt::format("axes{}", dimensions)) {
      repeats =
          Growth{constant_law().data(), count.size_power, count.levels}.expression(series_.size);
    } else if (dimensions > 0) {
      repeats += fmt::format(" / max(axes{}, 1)", dimensions);
    }
    repeats += times(remote_part(site)) + times(part_alone(site)) + longer;
    if (at_once != "1") repeats += fmt::format(" / {}", at_once);
    return Step{
        steps::Repeat{site.label, whole(repeats), exchanges(*last, count, bytes, at_once, memory)}};
  }

  const ProfileSeries& series_;
  /// Of the last run.
  int ranks_;
  bool weak_;
  TrafficSteps found_;
};

}  // namespace

TrafficSteps traffic_steps(const ProfileSeries& series, bool weak) {
  return TrafficFit(series, weak).fit();
}

}  // namespace hlogn
