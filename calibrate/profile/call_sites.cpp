#include "profile/call_sites.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <deque>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include <hlogn/rounds.hpp>

namespace hlogn {
namespace {

/// A site is parted in two if its sizes span this many doublings in some run.
constexpr int kWideSpan = 4;
/// The profiler closes a round after this many messages.
constexpr double kMostAtOnce = 64;
/// Of the other members. A ring of four ranks reaches two thirds.
constexpr double kSparse = 0.75;
constexpr double kFewCalls = 32;
constexpr double kFewBytes = 1024;

struct Call {
  int rank;
  const SiteRecord* record;
};
using Calls = std::vector<Call>;

/// "Iallgatherv" and "Allgather_init" are allgathers. A scan takes as many rounds as an allreduce.
std::string collective_of(std::string call) {
  std::ranges::transform(call, call.begin(), [](unsigned char c) { return std::tolower(c); });
  if (call == "win_fence") return "barrier";
  if (call.starts_with("nccl")) call.erase(0, 4);
  if (call == "broadcast") return "bcast";
  if (call == "reducescatter") return "reduce_scatter";
  if (call.starts_with('i')) call.erase(0, 1);
  std::string longest;
  for (const std::string& name : collective_names()) {
    if (call.starts_with(name) && name.size() > longest.size()) longest = name;
  }
  return longest.empty() ? "allreduce" : longest;
}

double mean_bytes(const Calls& calls) {
  double count = 0;
  double bytes = 0;
  for (const auto& [rank, record] : calls) count += record->calls, bytes += record->bytes;
  return count > 0 ? bytes / count : 0;
}

bool is_wide(const Calls& calls) {
  if (calls.empty()) return false;
  const auto doubling = [](const Call& call) {
    return std::floor(std::log2(std::max(call.record->bytes / call.record->calls, 0.5)));
  };
  const auto [least, most] = std::ranges::minmax(calls, {}, doubling);
  return doubling(most) - doubling(least) >= kWideSpan;
}

/// Whether an Alltoallv leaves many members out, in the largest run that has it. Smaller runs
/// cannot tell, since a few ranks are all neighbours.
bool is_sparse(const std::vector<Calls>& by_run) {
  double blocks = 0;
  double possible = 0;
  for (const Calls& calls : by_run) {
    if (!calls.empty()) blocks = possible = 0;
    for (const auto& [rank, record] : calls) {
      if (!record->blocks) return false;
      blocks += *record->blocks;
      possible += record->calls * (record->members - 1);
    }
  }
  return blocks > 0 && blocks <= kSparse * possible;
}

/// Puts the messages that an Alltoallv sends in its place. `kept` owns their records.
void take_as_messages(Calls& calls, std::deque<SiteRecord>& kept) {
  std::erase_if(calls, [](const Call& call) { return call.record->blocks == 0; });
  for (Call& call : calls) {
    SiteRecord& messages = kept.emplace_back(*call.record);
    messages.kind = "send";
    messages.rounds = std::min(messages.calls, *messages.blocks);
    messages.calls = *messages.blocks;
    messages.bytes = messages.block_bytes;
    messages.members = 0;
    call.record = &messages;
  }
}

CallSite::Seen look_at(const Calls& calls, const ProfiledRun& run) {
  const int ranks = run.ranks;
  CallSite::Seen seen{.bytes = mean_bytes(calls)};
  if (calls.empty()) return seen;
  std::map<int, double> all;
  std::map<int, double> sent;
  std::map<int, double> received;
  double messages = 0;
  double rounds = 0;
  double log_distances = 0;
  double placed = 0;
  double most_calls = 0;
  double strided = 0;
  double calls_in_all = 0;
  for (const auto& [rank, record] : calls) {
    all[rank] += record->calls;
    seen.seconds += record->seconds / run.by_rank.size();
    seen.overlapped += record->overlapped / run.by_rank.size();
    if (record->calls > most_calls) {
      most_calls = record->calls;
      seen.members = record->members;
      seen.in_loop = record->in_loop;
    }
    // Of NCCL's groups, only some members can tell the stride.
    strided += record->stride > 1 ? record->calls : 0;
    calls_in_all += record->calls;
    if (record->to_self) continue;
    sent[rank] += record->calls;
    messages += record->calls;
    rounds += record->rounds;
    for (const auto& [distance, count] : record->peers) {
      received[(rank + distance) % ranks] += count;
      log_distances += count * std::log(std::min(distance, ranks - distance));
      placed += count;
    }
  }
  seen.strided = 4 * strided > calls_in_all;
  const auto most = [](const std::map<int, double>& counts) {
    double largest = 0;
    for (const auto& entry : counts) largest = std::max(largest, entry.second);
    return largest;
  };
  const double remote = std::max(most(sent), most(received));
  seen.count = std::max(most(all), remote);
  seen.remote = remote / seen.count;
  if (rounds > 0) seen.at_once = std::clamp(messages / rounds, 1.0, std::min(remote, kMostAtOnce));
  if (placed > 0) seen.distance = std::exp(log_distances / placed);
  return seen;
}

/// The messages that do not block, by their sender and their receiver.
using Routes = std::map<std::pair<int, int>, double>;

Routes routes_of(const Calls& calls, int ranks, bool reversed) {
  Routes routes;
  for (const auto& [rank, record] : calls) {
    if (record->kind != "send" ||
        !(record->call.starts_with('I') || record->call.starts_with("Start")))
      return {};
    for (const auto& [distance, count] : record->peers) {
      const int peer = (rank + distance) % ranks;
      routes[reversed ? std::pair(peer, rank) : std::pair(rank, peer)] += count;
    }
  }
  return routes;
}

/// Sets `alone` in one run. On an axis of two ranks that is not periodic, one only sends left and
/// the other only right, and the two sites make one exchange.
void pair_mirrors(std::span<CallSite> sites, std::span<const Calls> calls, std::size_t run,
                  int ranks) {
  constexpr double kLikeSize = 0.2;
  std::multimap<Routes, std::size_t> unpaired;
  for (std::size_t s = 0; s < sites.size(); ++s) {
    const Routes own = routes_of(calls[s], ranks, false);
    const auto is_sender = [&](const auto& route) {
      const auto from_receiver = own.lower_bound({route.first.second, 0});
      return from_receiver != own.end() && from_receiver->first.first == route.first.second;
    };
    if (own.empty() || std::ranges::any_of(own, is_sender)) continue;
    CallSite::Seen& seen = sites[s].seen[run];
    const auto [first, end] = unpaired.equal_range(routes_of(calls[s], ranks, true));
    const auto mirror = std::find_if(first, end, [&](const auto& other) {
      return std::abs(sites[other.second].seen[run].bytes - seen.bytes) <= kLikeSize * seen.bytes;
    });
    if (mirror == end) {
      unpaired.emplace(own, s);
      continue;
    }
    seen.alone = sites[mirror->second].seen[run].alone = 0.5;
    unpaired.erase(mirror);
  }
}

/// A program's set-up has dozens of small collectives that are the same at every scale. One site
/// for each kind keeps the Workload readable.
std::vector<CallSite> merge_trivial(std::vector<CallSite> sites,
                                    std::span<const ProfiledRun* const> runs) {
  const auto is_trivial = [&](const CallSite& site) {
    const CallSite::Seen& last = site.seen.back();
    for (std::size_t r = 0; r < runs.size(); ++r) {
      const CallSite::Seen& seen = site.seen[r];
      if (runs[r]->ranks > 1 &&
          (seen.members != runs[r]->ranks || seen.count != last.count || seen.bytes != last.bytes))
        return false;
    }
    return last.count <= kFewCalls && last.bytes <= kFewBytes && last.overlapped == 0 &&
           !last.in_loop && !site.is_nccl;
  };
  std::map<std::string, CallSite> merged;
  std::erase_if(sites, [&](const CallSite& site) {
    if (site.collective.empty() || !is_trivial(site)) return false;
    const auto [entry, is_new] = merged.try_emplace(site.collective, site);
    for (std::size_t r = 0; r < runs.size() && !is_new; ++r) {
      CallSite::Seen& sum = entry->second.seen[r];
      const CallSite::Seen& more = site.seen[r];
      if (more.count == 0) continue;
      sum.bytes = std::lerp(sum.bytes, more.bytes, more.count / (sum.count + more.count));
      sum.count += more.count;
      sum.seconds += more.seconds;
      entry->second.label = "Rare, small calls at several sites";
    }
    return true;
  });
  for (auto& entry : merged) sites.push_back(std::move(entry.second));
  return sites;
}

/// The sites whose sizes part them, and better than their communicators could.
std::set<std::string> wide_sites(std::span<const ProfiledRun* const> runs) {
  std::set<std::string> wide;
  for (const ProfiledRun* run : runs) {
    if (run->by_rank.empty()) continue;
    std::map<std::string, Calls> by_site;
    for (const SiteRecord& record : run->by_rank.front().records) {
      if (record.calls > 0) by_site[record.site + record.call].push_back({0, &record});
    }
    for (const auto& [site, calls] : by_site) {
      if (is_wide(calls)) wide.insert(site);
    }
  }
  return wide;
}

/// One site may serve several communicators, as a transpose does a grid's rows and its columns.
/// These are the records on other than the rank's widest, in their order.
std::vector<bool> in_smaller_groups(const RankProfile& rank) {
  const auto shape = [](const SiteRecord& it) { return std::pair(it.members, it.stride > 1); };
  std::map<std::string, std::pair<int, bool>> widest;
  for (const SiteRecord& record : rank.records) {
    auto& known = widest[record.site + record.call];
    known = std::max(known, shape(record));
  }
  std::vector<bool> smaller;
  smaller.reserve(rank.records.size());
  for (const SiteRecord& record : rank.records) {
    // Of NCCL's groups, only some members can tell the stride.
    const auto most = widest[record.site + record.call];
    smaller.push_back(record.is_nccl() ? record.members < most.first : shape(record) < most);
  }
  return smaller;
}

}  // namespace

std::vector<CallSite> call_sites_of(std::span<const ProfiledRun* const> runs) {
  std::map<std::tuple<std::string, std::string, std::string, bool>, std::vector<Calls>> by_site;
  const std::set<std::string> by_size = wide_sites(runs);
  for (std::size_t r = 0; r < runs.size(); ++r) {
    for (const RankProfile& rank : runs[r]->by_rank) {
      const std::vector<bool> smaller = in_smaller_groups(rank);
      for (const SiteRecord& record : rank.records) {
        if ((record.kind != "send" && record.kind != "collective") || record.calls == 0) continue;
        const std::tuple key(record.site, record.call, record.kind,
                             smaller.at(&record - rank.records.data()) &&
                                 !by_size.contains(record.site + record.call));
        by_site.try_emplace(key, runs.size()).first->second[r].push_back({rank.rank, &record});
      }
    }
  }
  std::vector<CallSite> sites;
  std::vector<std::vector<Calls>> of_sites(runs.size());
  std::deque<SiteRecord> messages;
  for (auto& [key, by_run] : by_site) {
    if (is_sparse(by_run)) {
      for (Calls& calls : by_run) take_as_messages(calls, messages);
    }
    const SiteRecord& any = *std::ranges::max_element(by_run, {}, &Calls::size)->front().record;
    const bool wide = std::ranges::any_of(by_run, is_wide);
    for (const bool large : {true, false}) {
      if (!large && !wide) break;
      CallSite& site = sites.emplace_back(
          fmt::format("{} {}at {}{}{}", full_name(any.call),
                      any.function.empty() ? "" : "in " + any.function + " ", any.site,
                      std::get<bool>(key) ? ", in smaller groups" : "",
                      !wide   ? ""
                      : large ? ", large"
                              : ", small"),
          any.kind == "collective" ? collective_of(any.call) : "", any.is_nccl());
      for (std::size_t r = 0; r < runs.size(); ++r) {
        Calls own = by_run[r];
        const double boundary = mean_bytes(own) / 2;
        std::erase_if(own, [&](const Call& call) {
          return wide && (call.record->bytes / call.record->calls >= boundary) != large;
        });
        site.seen.push_back(look_at(own, *runs[r]));
        of_sites[r].push_back(std::move(own));
      }
    }
  }
  for (std::size_t r = 0; r < runs.size(); ++r) pair_mirrors(sites, of_sites[r], r, runs[r]->ranks);
  return merge_trivial(std::move(sites), runs);
}

}  // namespace hlogn
