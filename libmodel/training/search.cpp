#include "training/search.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include <fmt/format.h>

#include <hlogn/error.hpp>
#include <hlogn/progress.hpp>

#include "training/flags.hpp"
#include "training/footprint.hpp"
#include "training/layout.hpp"
#include "training/step.hpp"

namespace hlogn::training {
namespace {

constexpr std::size_t kMostListed = 5;
/// A layout counts as fitting with this chance. One that may well fail wastes a wait in the queue.
constexpr double kLikelyToFit = 0.75;
/// Assumed: nobody goes beyond these, and a rank's part of the context is at least this long.
constexpr Count kMostTp = 64;
constexpr Count kMostVp = 16;
constexpr Count kLeastContext = 2048;
constexpr Count kMostMicroBatchTokens = Count{1} << 17;

using Counts = std::vector<Count>;

struct Scored {
  Run run;
  /// 0 if it is likely to fit, 1 if it just does, and else 2; then its seconds, or its bytes.
  std::pair<int, double> rank;
};

class Search {
 public:
  /// With `launchable`, only among the layouts that the framework's launcher takes.
  Search(const Run& wanted, const Framework& framework, const Belief& belief, const Rates& rates,
         Site& site, bool launchable)
      : wanted_(wanted),
        framework_(framework),
        belief_(belief),
        rates_(rates),
        site_(site),
        launchable_(launchable) {}

  Found run() {
    const Count gpus = site_.gpus();
    Run run = wanted_;
    const Counts tps = options(wanted_.tp, std::gcd(gpus, run.heads), kMostTp);
    for (std::size_t t = 0; t < tps.size(); ++t) {
      report_progress("tensor degrees tried", t, tps.size());
      run.tp = tps[t];
      if (!splits_heads(run, run.tp)) continue;
      const Count most_cp = framework_.splits_context ? run.seq / kLeastContext : 1;
      for (const Count cp : options(wanted_.cp, std::gcd(gpus / run.tp, run.seq), most_cp)) {
        run.cp = cp;
        for (const Count pp : options(wanted_.pp, gpus / run.tp / cp, run.layers)) {
          run.pp = pp;
          run.dp = gpus / (run.tp * cp * pp);
          if (run.global_batch % run.dp != 0 || (wanted_.dp != kOpen && wanted_.dp != run.dp))
            continue;
          const Count experts = std::gcd(std::max<Count>(run.experts, 1), gpus / pp);
          for (const Count ep : options(wanted_.ep, experts, experts)) {
            run.ep = ep;
            try_degrees(run);
          }
        }
      }
    }
    std::ranges::stable_sort(best_, {}, &Scored::rank);
    Found found{{}, tried_};
    for (const Scored& scored : best_) {
      const bool fails = scored.rank.first == 2;
      if (found.runs.size() == kMostListed || (fails && !found.runs.empty())) break;
      found.runs.push_back(scored.run);
    }
    return found;
  }

 private:
  /// The divisors of a number up to `most`, or only the one that is given.
  static Counts options(Count given, Count number, Count most) {
    Counts divisors = divisors_of(number);
    std::erase_if(divisors,
                  [&](Count d) { return given != kOpen ? d != given : d > 1 && d > most; });
    return divisors;
  }
  static Counts either(Count given, const Counts& open) {
    return given == kOpen ? open : Counts{given};
  }

  /// Chunks must be alike, with or without the embedding and the loss counted as layers.
  [[nodiscard]] Counts chunk_counts(const Run& run) const {
    Counts counts{1};
    if (run.pp == 1 || wanted_.vp != kOpen) return run.pp == 1 ? counts : Counts{wanted_.vp};
    if (!framework_.interleaves || run.micro_batches() % run.pp != 0) return counts;
    for (Count vp = 2; vp <= kMostVp; ++vp) {
      if (run.layers % (run.pp * vp) == 0 || (run.layers + 2) % (run.pp * vp) == 0) {
        counts.push_back(vp);
      }
    }
    return counts;
  }

  /// FSDP may shard over a few nodes only, and keep copies beyond.
  [[nodiscard]] Counts groups_of_shards(const Run& run) const {
    Counts groups{wanted_.zero_group};
    if (wanted_.zero_group != kOpen || run.zero < 2) return groups;
    for (const Count shards : divisors_of(run.dp)) {
      const Count ranks = shards * run.cp * run.tp;
      if (shards > 1 && shards < run.dp && ranks % site_.ranks_per_node == 0 &&
          std::has_single_bit(static_cast<std::uint64_t>(ranks / site_.ranks_per_node))) {
        groups.push_back(shards * run.cp);
      }
    }
    return groups;
  }

  void try_degrees(Run run) {
    std::optional<Scored> best;
    const Counts recomputes = either(wanted_.recompute, framework_.recompute);
    const Count most = kMostMicroBatchTokens * run.cp / run.seq;
    for (const Count micro_batch : options(wanted_.micro_batch, run.global_batch / run.dp, most)) {
      run.micro_batch = micro_batch;
      for (const Count vp : chunk_counts(run)) {
        for (const Count zero : either(wanted_.zero, framework_.zero)) {
          if (!is_offered(zero, run)) continue;
          run.vp = vp;
          run.zero = zero;
          run.sp = wanted_.sp != kOpen ? wanted_.sp : framework_.sequence_parallel ? 1 : 0;
          for (const Count sharers : groups_of_shards(run)) {
            run.zero_group = sharers;
            tidy(run);
            if (!fault_of(run, site_.gpus()).empty()) continue;
            if (launchable_ && objection_to(run, framework_) != nullptr) continue;
            try_recomputing(run, recomputes, best);
          }
        }
      }
    }
    if (best) best_.push_back(*best);
  }

  /// Of the two launchers, only torchtitan shards gradients within a pipeline, where its two stages
  /// of ZeRO are the same.
  [[nodiscard]] bool is_offered(Count zero, const Run& run) const {
    return wanted_.zero != kOpen || zero < 2 || run.pp == 1 || zero == framework_.zero.front();
  }

  /// More recomputation than fits only takes longer.
  void try_recomputing(Run run, const Counts& recomputes, std::optional<Scored>& best) {
    for (const Count recompute : recomputes) {
      if (recompute == kAttentionCore && run.attention_kernel == kFlash && recomputes.size() > 1) {
        continue;
      }
      run.recompute = recompute;
      ++tried_;
      const Shard shard(run, framework_);
      const double capacity = capacity_of(site_.group());
      const Peak peak = peak_of(shard, belief_.values, capacity);
      const double chance = chance_to_fit(peak, belief_, capacity);
      Scored scored{run, {2, peak.needed()}};
      if (chance >= 0.5) {
        scored.rank = {
            chance >= kLikelyToFit ? 0 : 1,
            step_of(shard, rates_, site_, belief_.values, PartMaker::Keep::Seconds).time.seconds};
      }
      if (!best || scored.rank < best->rank) best = scored;
      if (scored.rank.first == 0) return;
    }
  }

  const Run& wanted_;
  const Framework& framework_;
  const Belief& belief_;
  const Rates& rates_;
  Site& site_;
  const bool launchable_;
  std::vector<Scored> best_;
  int tried_ = 0;
};

}  // namespace

Found search_layouts(const Run& wanted, const Framework& framework, const Belief& belief,
                     const Rates& rates, Site& site) {
  if (wanted.global_batch == kOpen) {
    throw InputError(R"(a search of layouts needs "global_batch")",
                     "give the sequences of a step, as in --set global_batch=1024");
  }
  for (const bool launchable : {true, false}) {
    Found found = Search(wanted, framework, belief, rates, site, launchable).run();
    if (!found.runs.empty()) return found;
  }
  // What is wrong with the plainest layout names the nearest that works.
  return {{with_defaults(wanted, framework, site.gpus(), site.ranks_per_node)}, 1};
}

}  // namespace hlogn::training
