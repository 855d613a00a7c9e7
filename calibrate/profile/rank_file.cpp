#include "profile/rank_file.hpp"

#include <algorithm>

namespace hlogn {
namespace {

/// Only earlier profilers wrote the last two.
const std::vector<std::string> kKinds{"send",  "post", "wait",    "poll",      "collective",
                                      "setup", "io",   "unknown", "one-sided", "other"};

std::array<double, 2> ends_at(const Field& record, const char* key) {
  const auto field = record.find(key);
  if (!field) return {};
  const std::vector<Field> ends = field->items();
  if (ends.size() != 2) field->fail("it needs a first and a last", "profile it again");
  return {ends[0].non_negative(), ends[1].non_negative()};
}

/// Calls that went into a CUDA graph happened each time that it ran.
void replay(double times, SiteRecord& record) {
  for (double* figure : {&record.calls, &record.bytes, &record.rounds}) *figure *= times;
  for (auto& peer : record.peers) peer.second *= times;
  record.samples.clear();
}

SiteRecord read_record(const Field& field, int ranks) {
  const auto to_self = field.find("to_self");
  SiteRecord record{.site = field.at("site").text(),
                    .function = field.text_or("function"),
                    .call = field.at("call").text(),
                    .kind = kKinds[field.at("kind").choice(kKinds)],
                    .size_class = field.integer_or("size_class", 0, -1, 64),
                    .to_self = to_self && to_self->flag(),
                    .members = field.integer_or("members", 0, 1, ranks),
                    .stride = field.integer_or("stride", 1, 1, kMostProfiledRanks),
                    .calls = field.at("calls").positive(),
                    .bytes = field.non_negative_or("bytes", 0),
                    .seconds = field.at("seconds").non_negative(),
                    .compute = field.non_negative_or("compute", 0),
                    .overlapped = field.non_negative_or("overlapped", 0),
                    .rounds = field.non_negative_or("rounds", 0),
                    .steady = field.non_negative_or("steady", 0),
                    .warm_up = field.non_negative_or("warm_up", 0),
                    .turns = field.non_negative_or("turns", 0),
                    .times = ends_at(field, "times"),
                    .outside = ends_at(field, "outside")};
  if (const auto peers = field.find("peers")) {
    for (const Field& peer : peers->items()) {
      const std::vector<Field> pair = peer.items();
      if (pair.size() != 2) peer.fail("a peer needs a distance and a count", "profile it again");
      record.peers[pair[0].integer(1, ranks - 1)] = pair[1].positive();
    }
  }
  if (const auto blocks = field.find("blocks")) {
    record.blocks = blocks->non_negative();
    record.block_bytes = field.at("block_bytes").non_negative();
  }
  for (const Field& sample : field.at("sampled_ns").items()) {
    record.samples.push_back(1e-9 * sample.non_negative());
  }
  return record;
}

GpuProfile read_gpu(const Field& field) {
  const auto sum = [](const Field& of) {
    return GpuProfile::Sum{of.at("calls").non_negative(), of.non_negative_or("bytes", 0),
                           of.at("seconds").non_negative()};
  };
  GpuProfile gpu{.name = field.at("name").text(),
                 .uuid = field.at("uuid").text(),
                 .waits = sum(field.at("waits")),
                 .queueing = sum(field.at("queueing")),
                 .setup = sum(field.at("setup")),
                 .memory = field.non_negative_or("memory", 0)};
  if (const auto nccl = field.find("nccl")) {
    gpu.nccl = sum(*nccl);
    gpu.nccl_hidden = std::min(nccl->non_negative_or("hidden", 0), gpu.nccl.seconds);
  }
  if (gpu.name.empty()) gpu.name = "unknown";
  for (const Field& kernel : field.at("kernels").items()) {
    gpu.kernels[kernel.at("name").text()].add(sum(kernel));
  }
  for (const Field& copy : field.at("copies").members()) gpu.copies[copy.key()] = sum(copy);
  // Where a file lacks them: a pageable copy is a wait of its own, and only a result needs kernels.
  const double results = std::min(gpu.copies_on("d2h.pageable").calls, gpu.waits.calls);
  gpu.turns = field.non_negative_or(
      "turns", std::max(gpu.waits.calls - gpu.copies_on("h2d.pageable").calls - results, results));
  return gpu;
}

}  // namespace

RankProfile read_rank(const Field& root, int ranks) {
  RankProfile rank{.rank = static_cast<int>(root.at("rank").integer(0, ranks - 1)),
                   .host = root.at("host").text(),
                   .seconds = root.at("seconds").non_negative(),
                   .overlapped_seconds = root.non_negative_or("overlapped_seconds", 0),
                   .memory = root.non_negative_or("memory", 0),
                   .base_memory = root.non_negative_or("base_memory", 0)};
  rank.mpi_seconds = std::min(root.at("mpi_seconds").non_negative(), rank.seconds);
  double replays = 0;
  if (const auto gpu = root.find("gpu")) {
    rank.gpu = read_gpu(*gpu);
    if (const auto nccl = gpu->find("nccl")) {
      replays = nccl->non_negative_or("replayed", 0) /
                std::max(nccl->non_negative_or("captured", 0), 1.0);
    }
  }
  if (!root.find("program")) return rank;
  for (const Field& site : root.at("sites").items()) {
    SiteRecord& record = rank.records.emplace_back(read_record(site, ranks));
    const auto captured = site.find("captured");
    if (captured && captured->flag() && replays > 0) replay(replays, record);
  }
  // A kernel takes at least one call, so any more are of an NCCL that the wrappers did not reach.
  double calls = 0;
  for (const SiteRecord& record : rank.records) {
    const bool known =
        record.kind == "send" || record.kind == "collective" || record.call == "ncclRecv";
    if (record.is_nccl() && known) calls += record.calls;
  }
  rank.gpu.nccl_unknown = std::max(1 - calls / std::max(rank.gpu.nccl.calls, 1.0), 0.0);
  return rank;
}

}  // namespace hlogn
