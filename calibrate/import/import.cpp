#include <algorithm>

#include <fmt/format.h>

#include <hlogn/calibrate/import.hpp>
#include <hlogn/files.hpp>
#include <hlogn/machine.hpp>
#include <hlogn/rounds.hpp>

#include "import/log.hpp"

namespace hlogn {
namespace {

void complete_run(Measurement& row, const LogFile& log, const Place& place) {
  if (log.nodes && log.ranks_per_node &&
      std::int64_t{*log.nodes} * *log.ranks_per_node != row.ranks) {
    throw InputError(place,
                     fmt::format("{} holds a run on {} ranks, not on {} x {}", log.file.string(),
                                 row.ranks, *log.nodes, *log.ranks_per_node),
                     R"(correct "nodes" and "ranks_per_node")");
  }
  if (row.ranks == 1) row.nodes = 1;
  if (row.nodes == 0 && row.ranks_per_node > 0) {
    row.nodes = (row.ranks + row.ranks_per_node - 1) / row.ranks_per_node;
  }
  if (row.nodes > 0) row.ranks_per_node = (row.ranks + row.nodes - 1) / row.nodes;
}

void complete_layout(Measurement& row, const LogFile& log, const Cluster& cluster) {
  const Place place = log.place.file.empty() ? Place{log.file.string()} : log.place;
  if (row.group.empty()) row.group = log.group;
  // The probes and the kernels say how they ran.
  if (row.nodes > 0 && row.ranks_per_node > 0) return;
  if (row.nodes == 0) row.nodes = log.nodes.value_or(cluster.node_count() == 1 ? 1 : 0);
  if (row.ranks_per_node == 0) row.ranks_per_node = log.ranks_per_node.value_or(0);
  const bool between_ranks = row.benchmark == "pingpong" || row.benchmark.ends_with("stream");
  if (row.ranks > 0) {
    complete_run(row, log, place);
  } else if (between_ranks && row.ranks_per_node == 0 && row.pairs > 0 && row.nodes > 0) {
    row.ranks_per_node = std::max(2 * row.pairs / row.nodes, 1);
  }
  if (row.nodes == 0 || row.ranks_per_node == 0) {
    throw InputError(place,
                     fmt::format("{} does not tell on how many {} its {} ran", log.file.string(),
                                 row.nodes == 0 ? "nodes" : "ranks a node",
                                 row.workload.empty() ? row.benchmark : row.workload),
                     R"(list it in the cluster file as {"file": "...", "nodes": 2, )"
                     R"("ranks_per_node": 1})");
  }
  const std::int64_t ranks = std::int64_t{row.nodes} * row.ranks_per_node;
  if (between_ranks && ranks < 2 && !row.memory.starts_with("h2d") &&
      !row.memory.starts_with("d2")) {
    throw InputError(place, fmt::format("{} holds a test between two ranks", log.file.string()),
                     "give 2 nodes with 1 rank each, or 1 node with 2 ranks");
  }
  if (row.pairs == 0) row.pairs = std::min<std::int64_t>(ranks / 2, 1 << 30);
}

}  // namespace

Measurements import_text(std::string_view text, const std::string& file) {
  const Log log(text, file);
  Measurements table;
  bool seen = false;
  for (const auto importer : {import_own, import_osu, import_npb}) seen |= importer(log, table);
  const auto first = text.find_first_not_of(" \t\n");
  if (!seen && first != std::string_view::npos && text[first] == '{') {
    table = parse_measurements(text, file);
    for (Measurement& row : table.rows) {
      if (row.origin.source.empty()) row.origin.source = file;
    }
    seen = true;
  }
  if (!seen) {
    throw InputError({file}, "no benchmark output was recognised",
                     "give a log of OSU (with its \"# OSU\" header), NPB, or hlogn's own probes or "
                     "kernels; if it is one, the job may have failed before it printed");
  }
  if (table.rows.empty() && table.hosts.empty()) {
    throw InputError({file}, "it holds no usable measurement",
                     table.notes.empty() ? "the benchmark printed no result: run it again"
                                         : "the first was " + table.notes.front());
  }
  return table;
}

Measurements import_file(const std::filesystem::path& file) {
  return import_text(read_text(file), file.string());
}

Measurements import_log(const LogFile& log, const Cluster& cluster) {
  if (std::error_code ignored; !std::filesystem::exists(log.file, ignored) && log.place.line > 0) {
    throw InputError(log.place, log.file.string() + " does not exist",
                     "paths are relative to the cluster file");
  }
  Measurements table = import_file(log.file);
  for (Measurement& row : table.rows) complete_layout(row, log, cluster);
  for (Host& host : table.hosts) {
    if (host.group.empty()) host.group = log.group;
  }
  return table;
}

}  // namespace hlogn
