#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <hlogn/calibrate/accept.hpp>
#include <hlogn/files.hpp>

#include "accept/judge.hpp"
#include "accept/survey.hpp"
#include "launch/campaign.hpp"

namespace hlogn {
namespace {

/// A fault shows in each of this many measurements.
constexpr int kPasses = 3;
/// More slow pairs than this are not each tried alone, which would take nodes² rounds.
constexpr std::size_t kMostLonePairs = 32;
/// Memory grows with the square of this.
constexpr int kMostNodes = 8192;

Cluster with_all_nodes(Cluster cluster) {
  if (cluster.node_count() > kMostNodes) {
    throw InputError({cluster.file}, fmt::format("one test takes up to {} nodes", kMostNodes),
                     "test the cluster in parts, each with its own \"hosts\"");
  }
  cluster.probes.max_nodes = kMostNodes;
  return cluster;
}

/// The Campaign would refuse a node that lacks cores or GPUs, which here is a finding.
Cluster without_promises(Cluster cluster) {
  for (NodeSpec& node : cluster.nodes) node.cores = node.gpus = std::nullopt;
  return cluster;
}

class Test {
 public:
  Test(const Cluster& cluster, const AcceptOptions& options)
      : cluster_(cluster),
        options_(options),
        probed_(without_promises(with_all_nodes(cluster))),
        campaign_(probed_, {.programs = options.jobs.programs, .progress = options.jobs.progress}),
        survey_(campaign_.hosts()) {}

  Acceptance run() {
    const int count = static_cast<int>(survey_.hosts().size());
    Acceptance result{.name = cluster_.name, .nodes = count};
    bool of_nodes = options_.of_nodes;
    bool of_links = options_.of_links && count > 1;
    for (int pass = 1; pass == 1 || (pass <= kPasses && (of_nodes || of_links)); ++pass) {
      const std::string again = pass > 1 ? fmt::format(", pass {}", pass) : "";
      if (of_nodes) probe("each node" + again, {"--series", "hosts,nodes"});
      if (of_links) probe("all pairs" + again, {"--series", "hosts,all_pairs"});
      of_nodes = of_links = false;
      // A near miss is measured again too, since a disturbance may have slowed its peers.
      for (const Finding& finding : judge(survey_.readings(), cluster_, options_.tolerance / 2)) {
        const std::string& check = finding.reading.check;
        if (!unit_of_check(check).empty()) (check.starts_with("link") ? of_links : of_nodes) = true;
      }
    }
    result.rounds = survey_.rounds();
    if (options_.of_links && count > 1 && result.rounds == 0) {
      throw RunError(
          "the probe of all pairs reported none; check what the launcher does to its output");
    }
    const std::vector<Finding> of_pairs = confirm_pairs(result.notes);
    result.pairs = survey_.pair_map();
    result.readings = survey_.readings();
    result.findings = judge(result.readings, cluster_, options_.tolerance);
    result.findings.insert(result.findings.end(), of_pairs.begin(), of_pairs.end());
    note_limits(result.notes);
    return result;
  }

 private:
  void probe(const std::string& title, std::vector<std::string> arguments) {
    campaign_.tell("probing " + title);
    const std::vector<Host> hosts = campaign_.hosts();
    arguments.insert(arguments.end(),
                     {"--quiet", "--max-bytes", fmt::format("{:.0f}", cluster_.probes.max_bytes)});
    std::vector<std::string> names;
    int done = 0;
    std::string failure =
        campaign_.launch(campaign_.allocate(hosts, static_cast<int>(hosts.size()), 1),
                         "hlogn-probe", arguments, 0, [&](const Field& line) {
                           if (const auto host = line.find("host")) {
                             names.push_back(host->text());
                           } else if (!line.find("done")) {
                             survey_.read(line);
                           } else if (++done == 1) {
                             survey_.number_by(names);
                           }
                         });
    if (failure.empty() && done < 2) failure = "ended before it was done";
    if (!failure.empty()) throw RunError(fmt::format("the probe of {} {}", title, failure));
  }

  /// Pairs that run at once share the links between switches, so a slow one is tried alone.
  std::vector<Finding> confirm_pairs(std::vector<std::string>& notes) {
    std::set<std::pair<int, int>> tried;
    for (const Survey::Pair& pair : survey_.slow_pairs(options_.tolerance)) {
      if (tried.size() < kMostLonePairs) tried.emplace(pair.first, pair.second);
    }
    const auto still_slow = [&] {
      std::vector<Survey::Pair> pairs = survey_.slow_pairs(options_.tolerance);
      std::erase_if(pairs, [&](auto& pair) { return !tried.contains({pair.first, pair.second}); });
      return pairs;
    };
    for (int pass = 2; pass <= kPasses && !still_slow().empty(); ++pass) {
      std::vector<int> ranks;
      for (const auto& pair : still_slow()) ranks.insert(ranks.end(), {pair.first, pair.second});
      probe(fmt::format("{} slow pair(s) alone", ranks.size() / 2),
            {"--series", "hosts,all_pairs", "--pairs", fmt::to_string(fmt::join(ranks, ","))});
    }
    std::vector<Finding> findings;
    for (const Survey::Pair& pair : still_slow()) {
      const Host& host = survey_.hosts()[pair.first];
      findings.push_back({{host.name, host.group, "pair_bandwidth", -1, {pair.bandwidth}},
                          survey_.hosts()[pair.second].name,
                          "its peers",
                          pair.expected});
    }
    if (const auto more = survey_.slow_pairs(options_.tolerance).size() - findings.size()) {
      notes.push_back(
          fmt::format("{} more pair(s) were slow while others ran beside them, as on a "
                      "tapered network, and were not tried alone.",
                      more));
    }
    return findings;
  }

  void note_limits(std::vector<std::string>& notes) const {
    const auto count = std::ssize(survey_.hosts());
    if (count < cluster_.node_count()) {
      notes.push_back(
          fmt::format("Only {} of the {} nodes were tested.", count, cluster_.node_count()));
    }
    if (count == 1) {
      notes.emplace_back("One node has no peers and no links, so only its spec sheet can fail it.");
    } else if (count == 2 && options_.of_links) {
      notes.emplace_back(
          "Two nodes have one link, so only a figure in the cluster file can fail it.");
    }
  }

  const Cluster& cluster_;
  const AcceptOptions& options_;
  Cluster probed_;
  Campaign campaign_;
  Survey survey_;
};

}  // namespace

Acceptance accept(const Cluster& cluster, const AcceptOptions& options) {
  if (!needs_batch_job(cluster)) return Test(cluster, options).run();
  const std::filesystem::path result = acceptance_job(cluster, options).run();
  return parse_acceptance(read_text(result), result.string());
}

BatchJob acceptance_job(const Cluster& cluster, const AcceptOptions& options) {
  std::vector<std::string> words{"accept", "--tolerance",
                                 fmt::format("{}%", 100 * options.tolerance)};
  if (options.of_nodes != options.of_links) {
    words.insert(words.end(), {"--only", options.of_nodes ? "nodes" : "links"});
  }
  std::filesystem::path folder = options.jobs.journal.empty() ? "acceptance" : options.jobs.journal;
  return {with_all_nodes(cluster),
          {words, "result.json", folder.replace_extension(".slurm")},
          options.jobs};
}

}  // namespace hlogn
