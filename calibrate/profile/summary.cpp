#include <algorithm>
#include <cmath>
#include <tuple>

#include <hlogn/calibrate/profile.hpp>
#include <hlogn/calibrate/statistics.hpp>
#include <hlogn/json_writer.hpp>

namespace hlogn {
namespace {

/// A late peer can only lengthen a call, so its quick calls show the transfer alone. The very
/// quickest are those whose message had already come, which the lower quartile passes over. In a
/// collective, only the last member to arrive does not wait.
constexpr double kQuickPart = 0.25;
constexpr double kLeastQuickPart = 0.05;
/// Assumed: no cluster's network is slower than this.
constexpr double kMostLatency = 2e-4;
constexpr double kMostPerByte = 2e-8;
/// Of a run's time, in its file.
constexpr double kRounding = 1e-4;

/// Calls that are alike, over all ranks.
struct Alike {
  const SiteRecord* first = nullptr;
  double calls = 0;
  double bytes = 0;
  double seconds = 0;
  double compute = 0;
  double in_loop = 0;
  std::vector<double> samples;

  [[nodiscard]] bool is_local() const {
    return first->to_self || first->size_class < 0 || first->members == 1;
  }

  /// Calls within a node, `near` of them, are the quickest, and must not stand for the others.
  [[nodiscard]] double waiting(double near) {
    if (first->kind == "poll") return seconds;
    if (calls == 0) return seconds * first->waiting_part;
    if (samples.empty() || first->kind == "post") return 0;
    const double part = std::clamp(1.0 / std::max(first->members, 1), kLeastQuickPart, kQuickPart);
    std::ranges::sort(samples);
    const auto at = [&](double place) {
      return samples[static_cast<std::size_t>(place * (samples.size() - 1))];
    };
    const double quick = near * at(part * near) + (1 - near) * at(near + part * (1 - near));
    return std::max(seconds - quick * calls, 0.0);
  }
};

/// The part of some messages that stays within a node.
struct Nearness {
  double near = 0;
  double all = 0;

  [[nodiscard]] double part() const { return all > 0 ? near / all : 0; }
};

/// By site and size; under the empty site, by size alone, which is all that a wait can tell.
auto nearness_of(const ProfiledRun& run) {
  std::map<int, const std::string*> hosts;
  for (const auto* ranks : {&run.by_rank, &run.brief}) {
    for (const RankProfile& rank : *ranks) hosts[rank.rank] = &rank.host;
  }
  std::map<std::pair<std::string, int>, Nearness> found;
  for (const RankProfile& rank : run.by_rank) {
    for (const SiteRecord& record : rank.records) {
      for (const auto& [distance, count] : record.peers) {
        const auto peer = hosts.find((rank.rank + distance) % run.ranks);
        for (const std::string& site : {record.site, std::string()}) {
          Nearness& sum = found[{site, record.size_class}];
          sum.all += count;
          if (peer != hosts.end() && *peer->second == rank.host) sum.near += count;
        }
      }
    }
  }
  return found;
}

auto group_alike(const ProfiledRun& run) {
  std::map<std::tuple<std::string, std::string, std::string, int, bool, int>, Alike> groups;
  const double ranks = run.by_rank.size();
  for (const RankProfile& rank : run.by_rank) {
    double in_calls = 0;
    for (const SiteRecord& record : rank.records) in_calls += record.seconds;
    // Threads that are in MPI at the same time share that time.
    const double weight = in_calls > rank.mpi_seconds ? rank.mpi_seconds / in_calls : 1;
    for (const SiteRecord& r : rank.records) {
      Alike& alike = groups[{r.site, r.call, r.kind, r.size_class, r.to_self, r.members}];
      alike.first = &r;
      alike.calls += r.calls;
      alike.bytes += r.bytes;
      alike.seconds += weight * r.seconds;
      alike.compute += r.compute / ranks;
      alike.in_loop += r.in_loop ? r.seconds : -r.seconds;
      for (const double sample : r.samples) alike.samples.push_back(weight * sample);
    }
  }
  return groups;
}

bool is_modelled(const std::string& kind) {
  return kind == "send" || kind == "post" || kind == "wait" || kind == "poll" ||
         kind == "collective";
}

GpuProfile mean_gpu(const ProfiledRun& run, double seconds) {
  GpuProfile mean;
  const double weight = 1.0 / run.by_rank.size();
  std::map<std::string, int> users;
  for (const RankProfile& rank : run.by_rank) {
    const GpuProfile& gpu = rank.gpu;
    if (gpu.name.empty()) continue;
    mean.name = gpu.name;
    mean.sharers = std::max(mean.sharers, ++users[gpu.uuid]);
    for (const auto& [name, sum] : gpu.kernels) mean.kernels[name].add(sum, weight);
    for (const auto& [path, sum] : gpu.copies) mean.copies[path].add(sum, weight);
    mean.waits.add(gpu.waits, weight);
    mean.turns += weight * gpu.turns;
    mean.queueing.add(gpu.queueing, weight);
    mean.setup.add(gpu.setup, weight);
    mean.nccl.add(gpu.nccl, weight);
    mean.nccl_hidden += weight * gpu.nccl_hidden;
    mean.nccl_unknown += weight * gpu.nccl_unknown;
    mean.memory = std::max(mean.memory, gpu.memory);
  }
  // A long kernel's time includes the turns of the others on its GPU.
  mean.lone_seconds =
      std::min(mean.all_kernels().seconds + mean.copies_on("d2d").seconds, seconds / mean.sharers);
  return mean;
}

/// To wait for NCCL's kernels is communication. The rank that waits least shows the transfers
/// alone.
void part_off_nccl(const ProfiledRun& run, RunSummary& summary) {
  const GpuProfile& gpu = summary.gpu;
  const double exposed = std::min(gpu.nccl.seconds - gpu.nccl_hidden, summary.on_gpu);
  if (exposed <= 0) return;
  double least = exposed;
  for (const RankProfile& rank : run.by_rank) {
    if (rank.gpu.nccl.calls == 0) continue;
    least = std::min(least, rank.gpu.nccl.seconds - rank.gpu.nccl_hidden);
  }
  const double known = std::max(1 - gpu.nccl_unknown, 0.0);
  summary.on_gpu -= exposed;
  summary.transfer += known * least;
  summary.waiting += known * (exposed - least);
  if (known < 1) summary.unmodelled["unknown"] += (1 - known) * exposed;
}

/// In a pipeline every call waits, also the quickest. What the messages cannot have taken on any
/// network is waiting.
void bound_transfers(const ProfiledRun& run, RunSummary& summary) {
  if (!run.tool.empty()) return;
  const double sharers = std::ceil(1.0 * run.ranks / std::max(run.nodes, 1));
  double most = 0;
  double taken = 0;
  for (const RunSummary::Site& site : summary.sites) {
    // A wait may be for a collective too.
    const bool in_background = site.call.starts_with('I') || site.call.starts_with("Start") ||
                               site.call.ends_with("_init");
    const double hops = site.kind == "send"                          ? 2
                        : site.kind == "collective" && in_background ? run.ranks
                                                                     : 0;
    most += hops * (site.calls * kMostLatency + site.bytes * sharers * kMostPerByte) / run.ranks;
    if (site.kind == "wait") taken += site.seconds - site.waiting;
  }
  const double excess = std::min(taken - most, summary.transfer);
  if (excess <= 0) return;
  for (RunSummary::Site& site : summary.sites) {
    if (site.kind == "wait") site.waiting += (site.seconds - site.waiting) * excess / taken;
  }
  summary.transfer -= excess;
  summary.waiting += excess;
}

/// A GPU is taken to work within the loop alone.
void add_main_loop(const ProfiledRun& run, RunSummary& summary) {
  std::vector<double> turns;
  double in_loop = 0;
  double outside = 0;
  for (const RankProfile& rank : run.by_rank) {
    if (rank.loop.outside == 0) continue;
    turns.push_back(rank.loop.turns);
    const GpuProfile& gpu = rank.gpu;
    const double on_gpu = gpu.waits.seconds + gpu.queueing.seconds;
    in_loop += rank.loop.outside - on_gpu;
    outside += rank.seconds - rank.mpi_seconds - on_gpu - gpu.setup.seconds;
  }
  if (turns.empty()) return;
  summary.turns = std::round(median(turns));
  summary.loop_part = outside > 0 ? std::clamp(in_loop / outside, 0.0, 1.0) : 1;
}

Json write_gpu(const GpuProfile& gpu) {
  const auto write = [](const GpuProfile::Sum& sum) {
    return Json::object()
        .set("calls", sum.calls)
        .set_unless("bytes", sum.bytes)
        .set("seconds", sum.seconds);
  };
  Json out = Json::object().set("name", gpu.name).set("ranks", gpu.sharers);
  out.set("kernels", Json::object(gpu.kernels, write))
      .set("copies", Json::object(gpu.copies, write));
  if (gpu.nccl.calls > 0) out.set("nccl", write(gpu.nccl).set("hidden", gpu.nccl_hidden));
  out.set_unless("memory", gpu.memory).set("turns", gpu.turns);
  return out.set("waits", write(gpu.waits)).set("queueing", write(gpu.queueing));
}

Json write_site(const RunSummary::Site& site) {
  Json out = Json::object().set("site", site.site).set_unless("function", site.function);
  out.set("call", site.call).set("kind", site.kind).set("calls", site.calls);
  out.set("bytes", site.bytes).set("seconds", site.seconds).set("waiting", site.waiting);
  return out.set("compute", site.compute).set_unless("in_loop", site.in_loop);
}

Json write_run(const ProfiledRun& run) {
  const RunSummary summary = summarise(run);
  Json out = Json::object().set("run", run.name).set("nodes", run.nodes).set("ranks", run.ranks);
  out.set_unless("tool", run.tool).set_unless("steps", run.steps);
  out.set_unless("turns", summary.turns).set_unless("memory", summary.memory);
  if (summary.loop_part) out.set("start_up", (1 - *summary.loop_part) * summary.compute);
  out.set_unless("size", run.size)
      .set("arguments_digest", run.arguments_digest)
      .set("mpi", run.mpi);
  out.set("complete", run.flaw.empty())
      .set_unless("flaw", run.flaw)
      .set_unless("crowding", run.crowding)
      .set("seconds", summary.seconds);
  Json parts = Json::object(summary.unmodelled).set("compute", summary.compute);
  if (!summary.gpu.name.empty()) {
    parts.set("gpu", summary.on_gpu);
    out.set("gpu", write_gpu(summary.gpu));
  }
  out.set("breakdown",
          parts.set("communication", summary.transfer).set("waiting", summary.waiting));
  out.set("ratio", summary.ratio());
  out.set("imbalance", summary.imbalance).set("overlapped", summary.overlapped);
  out.set("messages", Json::list(summary.sizes, [](auto& entry) {
            Json size = Json::object().set("below", entry.first).set("count", entry.second.count);
            return size.set("bytes", entry.second.bytes);
          }));
  return out.set("sites", Json::list(summary.sites, write_site));
}

}  // namespace

std::string full_name(const std::string& call) {
  return call.starts_with("nccl") ? call : "MPI_" + call;
}

GpuProfile::Sum GpuProfile::all_kernels() const {
  Sum all;
  for (const auto& kernel : kernels) all.add(kernel.second);
  return all;
}

GpuProfile::Sum GpuProfile::copies_on(const std::string& path) const {
  const auto found = copies.find(path);
  return found == copies.end() ? Sum{} : found->second;
}

double RunSummary::ratio() const {
  const double computing = compute + std::min(gpu.lone_seconds, on_gpu);
  return computing / (seconds - computing);
}

RunSummary summarise(const ProfiledRun& run) {
  RunSummary summary;
  const double ranks = run.by_rank.size();
  double most_outside = 0;
  double outside = 0;
  for (const RankProfile& rank : run.by_rank) {
    summary.seconds += rank.seconds / ranks;
    summary.overlapped += rank.overlapped_seconds / ranks;
    outside += (rank.seconds - rank.mpi_seconds) / ranks;
    summary.base_memory += rank.base_memory / ranks;
  }
  for (const auto* some : {&run.by_rank, &run.brief}) {
    for (const RankProfile& rank : *some) {
      most_outside = std::max(most_outside, rank.seconds - rank.mpi_seconds);
      summary.memory = std::max(summary.memory, rank.memory);
    }
  }
  const double stands_for = run.flaw.empty() ? run.ranks / ranks : 1;
  summary.imbalance = outside > 0 ? std::max(most_outside / outside - 1, 0.0) : 0;
  summary.gpu = mean_gpu(run, summary.seconds);
  summary.on_gpu = std::min(summary.gpu.waits.seconds + summary.gpu.queueing.seconds, outside);
  const double cuda_setup = std::min(summary.gpu.setup.seconds, outside - summary.on_gpu);
  if (cuda_setup > 0) summary.unmodelled["cuda"] = cuda_setup;
  summary.compute = outside - summary.on_gpu - cuda_setup;
  double unrecorded = summary.seconds - outside;
  summary.waiting = unrecorded;

  std::map<std::tuple<std::string, std::string, std::string>, RunSummary::Site> sites;
  auto nearness = nearness_of(run);
  for (auto& [key, alike] : group_alike(run)) {
    const SiteRecord& r = *alike.first;
    auto& site = sites.try_emplace({r.site, r.call, r.kind}, r.site, r.function, r.call, r.kind)
                     .first->second;
    const double seconds = alike.seconds / ranks;
    site.calls += stands_for * alike.calls;
    site.bytes += stands_for * alike.bytes;
    if (2 * seconds > site.seconds) site.in_loop = alike.in_loop > 0;
    site.seconds += seconds;
    site.compute += alike.compute;
    unrecorded -= seconds;
    summary.waiting -= seconds;
    if (!is_modelled(r.kind)) {
      summary.unmodelled[r.kind] += seconds;
    } else if (alike.is_local() || run.ranks == 1) {
      summary.compute += seconds;
    } else {
      const double near = nearness[{r.kind == "wait" ? "" : r.site, r.size_class}].part();
      const double waiting = alike.waiting(near) / ranks;
      site.waiting += waiting;
      summary.waiting += waiting;
      summary.transfer += seconds - waiting;
    }
    if (r.kind == "send" && !r.to_self && r.calls > 0) {
      RunSummary::Messages& messages = summary.sizes[alike.bytes > 0 ? std::exp2(r.size_class) : 1];
      messages.count += stands_for * alike.calls;
      messages.bytes += stands_for * alike.bytes;
    }
  }
  // A partial profile may end inside a call, which has no record yet.
  if (unrecorded > kRounding * summary.seconds) {
    summary.unmodelled["unknown"] += unrecorded;
    summary.waiting -= unrecorded;
  }
  summary.waiting = run.ranks == 1 ? 0 : std::max(summary.waiting, 0.0);
  part_off_nccl(run, summary);
  add_main_loop(run, summary);
  for (auto& entry : sites) summary.sites.push_back(std::move(entry.second));
  bound_transfers(run, summary);
  std::ranges::sort(summary.sites, std::greater{}, &RunSummary::Site::seconds);
  return summary;
}

std::string to_json(const Profiles& profiles) {
  return Json::document("hlogn-profile-summary")
      .set("program", profiles.runs.front().program)
      .set_unless("script", profiles.runs.front().script)
      .set("runs", Json::list(profiles.runs, write_run))
      .dump();
}

}  // namespace hlogn
