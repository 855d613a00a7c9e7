#include <cmath>

#include <fmt/format.h>

#include <hlogn/dataflow/analysis.hpp>

#include "graph/block.hpp"
#include "graph/routes.hpp"

namespace hlogn::dataflow {
namespace {

using Kind = Finding::Kind;

std::string tokens(std::int64_t count) {
  return fmt::format("{} token{}", count, count == 1 ? "" : "s");
}

/// Of a long list, the first few.
std::string listed(const std::vector<std::string>& items, std::string_view between) {
  constexpr std::size_t kMost = 12;
  std::string text;
  for (std::size_t i = 0; i < std::min(items.size(), kMost); ++i) {
    text.append(i > 0 ? between : "").append(items[i]);
  }
  if (items.size() > kMost) text += fmt::format("{}and {} more", between, items.size() - kMost);
  return text;
}

class Analyser {
 public:
  explicit Analyser(const Graph& graph) : graph_(graph) {}

  Analysis run() {
    check_parts();
    if (!result_.sound()) return std::move(result_);
    wires_ = wires_of(graph_);
    result_.capacities.resize(wires_.size());
    for (const std::vector<int>& pipes : blocks_of(graph_, wires_, true)) check_block(pipes);
    for (const std::vector<int>& pipes : blocks_of(graph_, wires_, false)) check_varying(pipes);
    if (result_.sound()) find_livelocks();
    if (result_.sound()) {
      count_firings();
      result_.buffers = buffers_for(graph_, wires_, result_.capacities);
    } else {
      result_.capacities.clear();
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::string node_name(int node) const { return in_quotes(graph_.nodes[node].name); }
  [[nodiscard]] std::string pipe_name(int pipe) const { return in_quotes(graph_.pipes[pipe].name); }
  [[nodiscard]] std::string pipe_names(const std::vector<int>& pipes) const {
    std::vector<std::string> names;
    names.reserve(pipes.size());
    for (const int pipe : pipes) names.push_back(pipe_name(pipe));
    return listed(names, ", ");
  }

  void refuse(const Place& place, const std::string& what, const std::string& problem) {
    result_.findings.push_back({Kind::Malformed, true, place, what + " " + problem});
  }
  void report(Kind kind, bool fatal, std::vector<int> cycle, std::string text) {
    const Place& place = graph_.pipes[cycle.front()].place;
    result_.findings.push_back({kind, fatal, place, std::move(text), std::move(cycle)});
  }

  void check_node(const Node& node) {
    const auto wrong = [&](const std::string& problem) {
      refuse(node.place, "the node " + in_quotes(node.name), problem);
    };
    const bool varies = std::ranges::any_of(node.ports, &Port::varies);
    if (node.replicas < 1 || node.replicas > kMaxReplicas) {
      wrong(fmt::format("has {} replicas; give 1 to {}", node.replicas, kMaxReplicas));
    }
    if (node.replicas > 1 && node.stateful) {
      wrong("has state, which its replicas could not share; do not replicate it");
    }
    if (varies && (node.replicas > 1 || node.runs != Runs::OnCpu)) {
      wrong("has a rate that varies, so it cannot be replicated or run on a GPU; fix the rate");
    }
    if (node.runs != Runs::OnGpu && !node.on_cpu) wrong("has no code; give it a body");
    if (!(node.flops >= 0 && node.bytes >= 0 && std::isfinite(node.flops + node.bytes))) {
      wrong("has a cost that is negative or not finite; give its flops and bytes");
    }
    for (const Port& port : node.ports) {
      if (port.rate < 1 || port.rate > kMaxTokens) {
        wrong(fmt::format("has a rate of {}; give 1 to {}", port.rate, kMaxTokens));
      }
      if (port.pipe < 0 || port.pipe >= std::ssize(graph_.pipes)) {
        wrong("has a port that is not connected; give it a pipe of this graph");
      }
    }
  }

  void check_pipe(const Channel& pipe, const std::vector<std::string>& writers,
                  const std::vector<std::string>& readers) {
    const auto wrong = [&](const std::string& problem) {
      refuse(pipe.place, "the pipe " + in_quotes(pipe.name), problem);
    };
    for (const auto& [ends, role] : {std::pair(&writers, "writer"), {&readers, "reader"}}) {
      if (ends->empty()) wrong(fmt::format("has no {}; connect it, or take it out", role));
      if (ends->size() > 1) {
        wrong(fmt::format("has {} {}s ({}); give each a pipe of its own", ends->size(), role,
                          listed(*ends, ", ")));
      }
    }
    if (pipe.token_bytes < 1 || pipe.token_bytes > kMaxTokens) {
      wrong(fmt::format("has tokens of {} bytes; keep them within 1 GiB", pipe.token_bytes));
    } else if (pipe.capacity < 0 || std::max(pipe.capacity, pipe.initial_tokens()) > kMaxTokens) {
      wrong(fmt::format("has a capacity of {}; give 1 to {}", pipe.capacity, kMaxTokens));
    } else if (pipe.capacity > 0 && pipe.capacity < pipe.initial_tokens()) {
      wrong(fmt::format("starts with {} but holds only {}; raise its capacity",
                        tokens(pipe.initial_tokens()), pipe.capacity));
    }
  }

  void check_parts() {
    if (graph_.nodes.empty()) refuse({}, "the graph", "has no node; add one");
    std::vector<std::vector<std::string>> writers(graph_.pipes.size());
    std::vector<std::vector<std::string>> readers(graph_.pipes.size());
    for (const Node& node : graph_.nodes) {
      check_node(node);
      for (const Port& port : node.ports) {
        if (port.pipe < 0 || port.pipe >= std::ssize(graph_.pipes)) continue;
        (port.writes ? writers : readers)[port.pipe].push_back(in_quotes(node.name));
      }
    }
    for (std::size_t p = 0; p < writers.size(); ++p) {
      check_pipe(graph_.pipes[p], writers[p], readers[p]);
    }
  }

  void report_imbalance(const Block& block, const Block::Imbalance& imbalance) {
    std::vector<int> cycle;
    cycle.reserve(imbalance.cycle.size());
    for (const int e : imbalance.cycle) cycle.push_back(block.edges()[e].pipe);
    const Wire& wire = wires_[cycle[0]];
    report(Kind::Inconsistent, true, cycle,
           fmt::format("the rates around the pipes {} do not balance: {} writes {} to {} for every "
                       "{} that {} reads, so it must {}; change a rate on this cycle",
                       pipe_names(cycle), node_name(wire.writer.node), tokens(imbalance.written),
                       pipe_name(cycle[0]), imbalance.read, node_name(wire.reader.node),
                       imbalance.written > imbalance.read ? "overflow" : "run dry"));
  }

  void report_deadlock(Block& block, const std::vector<Block::Wait>& waits) {
    std::vector<int> cycle;
    std::vector<std::string> steps;
    for (const Block::Wait& wait : waits) {
      const int pipe = cycle.emplace_back(block.edges()[wait.edge].pipe);
      const std::string writer = node_name(wires_[pipe].writer.node);
      const std::string reader = node_name(wires_[pipe].reader.node);
      steps.push_back(wait.for_room ? fmt::format("{} waits for {} to make room in {}", writer,
                                                  reader, pipe_name(pipe))
                                    : fmt::format("{} waits for {} from {} in {}", reader,
                                                  tokens(wait.missing), writer, pipe_name(pipe)));
    }
    const Block::Filling cured = block.cured();
    std::vector<std::string> changes;
    for (std::size_t e = 0; e < block.edges().size(); ++e) {
      const int pipe = block.edges()[e].pipe;
      const std::int64_t capacity = cured.capacities[e] == kEndless ? 0 : cured.capacities[e];
      const std::size_t before = changes.size();
      if (cured.tokens[e] != block.stated().tokens[e]) {
        changes.push_back(
            fmt::format("start {} with {}", pipe_name(pipe), tokens(cured.tokens[e])));
      }
      if (capacity != graph_.pipes[pipe].capacity) {
        changes.push_back(fmt::format("give {} a capacity of {}", pipe_name(pipe), capacity));
      }
      if (changes.size() == before) continue;
      result_.cures.push_back({pipe, cured.tokens[e], capacity});
      // The message points at a pipe to change.
      std::ranges::rotate(cycle, std::ranges::find(cycle, pipe));
    }
    report(Kind::Deadlock, true, cycle,
           fmt::format("deadlock: {}; {}", listed(steps, ", "), listed(changes, " and ")));
  }

  /// Enough for this pipe alone, whatever the counts of each firing.
  void size_alone(int pipe) {
    const Wire& wire = wires_[pipe];
    const Channel& channel = graph_.pipes[pipe];
    result_.capacities[pipe] =
        channel.capacity > 0
            ? channel.capacity
            : std::max(wire.writer.rate + wire.reader.rate - 1, channel.initial_tokens());
  }

  void check_block(const std::vector<int>& pipes) {
    Block block(graph_, wires_, pipes);
    try {
      if (const auto imbalance = block.balance()) return report_imbalance(block, *imbalance);
      if (const auto waits = block.deadlock(block.stated()); !waits.empty()) {
        return report_deadlock(block, waits);
      }
      const Block::Sizes sizes = block.sizes();
      for (std::size_t e = 0; e < pipes.size(); ++e) {
        result_.capacities[pipes[e]] = sizes.capacities[e];
      }
      result_.smallest &= sizes.smallest;
    } catch (const TooLong&) {
      for (const int pipe : pipes) size_alone(pipe);
      result_.smallest = false;
      report(Kind::Unproven, false, pipes,
             fmt::format("freedom from deadlock is not proved: the rates around {} repeat only "
                         "after too many firings to try; a standstill will be reported at run time",
                         pipe_names(pipes)));
    }
  }

  void check_varying(const std::vector<int>& pipes) {
    std::vector<int> varying;
    for (const int pipe : pipes) {
      if (!wires_[pipe].varies()) continue;
      varying.push_back(pipe);
      size_alone(pipe);
      const Wire& wire = wires_[pipe];
      const std::int64_t needed = wire.writer.rate + wire.reader.rate - 1;
      if (result_.capacities[pipe] >= needed) continue;
      const bool certain = result_.capacities[pipe] < std::max(wire.writer.rate, wire.reader.rate);
      if (certain) result_.cures.push_back({pipe, graph_.pipes[pipe].initial_tokens(), needed});
      report(certain ? Kind::Deadlock : Kind::Unproven, certain, {pipe},
             fmt::format("{}: {} waits for room in {} while {} waits for tokens there; give it a "
                         "capacity of {}",
                         certain ? "deadlock" : "with some data", node_name(wire.writer.node),
                         pipe_name(pipe), node_name(wire.reader.node), needed));
    }
    const Wire& first = wires_[pipes[0]];
    if (varying.empty() || (pipes.size() == 1 && first.writer.node != first.reader.node)) return;
    result_.smallest = false;
    report(Kind::Unproven, false, varying,
           fmt::format("freedom from deadlock is beyond proof: the data decide the rates of {}, "
                       "on a cycle of the pipes {}; a standstill will be reported at run time",
                       pipe_names(varying), pipe_names(pipes)));
  }

  /// The nodes that can keep each other firing without a token from or to any other.
  [[nodiscard]] std::vector<bool> self_sufficient() const {
    std::vector<bool> inside(graph_.nodes.size(), true);
    std::vector<int> inputs(inside.size());
    std::vector<int> outputs(inside.size());
    for (const Wire& wire : wires_) {
      ++inputs[wire.reader.node];
      ++outputs[wire.writer.node];
    }
    std::vector<int> left;
    const auto leave = [&](int node) {
      if (inside[node]) left.push_back(node);
      inside[node] = false;
    };
    for (int node = 0; node < std::ssize(inside); ++node) {
      if (inputs[node] == 0 || outputs[node] == 0) leave(node);
    }
    while (!left.empty()) {
      const int gone = left.back();
      left.pop_back();
      for (const Port& port : graph_.nodes[gone].ports) {
        const End& end = port.writes ? wires_[port.pipe].reader : wires_[port.pipe].writer;
        if (--(port.writes ? inputs : outputs)[end.node] == 0 || !end.varies) leave(end.node);
      }
    }
    return inside;
  }

  void report_livelock(int node, const std::vector<bool>& inside, bool certain,
                       std::vector<int>& seen_at) {
    std::vector<int> cycle;
    while (seen_at[node] < 0) {
      seen_at[node] = static_cast<int>(cycle.size());
      cycle.push_back(std::ranges::find_if(graph_.nodes[node].ports, [&](const Port& port) {
                        return port.writes && inside[wires_[port.pipe].reader.node];
                      })->pipe);
      node = wires_[cycle.back()].reader.node;
    }
    cycle.erase(cycle.begin(), cycle.begin() + seen_at[node]);
    std::vector<std::string> names{node_name(node)};
    for (const int pipe : cycle) names.push_back(node_name(wires_[pipe].reader.node));
    report(Kind::Livelock, certain, cycle,
           fmt::format("{}livelock: the cycle {} {} for ever without taking input or giving "
                       "output; {}",
                       certain ? "" : "possible ", listed(names, " -> "),
                       certain ? "fires" : "can fire",
                       certain ? "connect it to a source or a sink, or let one of its nodes stop"
                               : "see that its code comes to an end"));
  }

  void find_livelocks() {
    const std::vector<bool> inside = self_sufficient();
    std::vector<bool> grouped(inside.size(), false);
    std::vector<int> seen_at(inside.size(), -1);
    for (int first = 0; first < std::ssize(inside); ++first) {
      if (!inside[first] || grouped[first]) continue;
      bool certain = true;
      std::vector<int> group{first};
      grouped[first] = true;
      for (std::size_t i = 0; i < group.size(); ++i) {
        certain &= !graph_.nodes[group[i]].may_stop;
        for (const Port& port : graph_.nodes[group[i]].ports) {
          const int next = wires_[port.pipe].other(group[i]);
          certain &= !wires_[port.pipe].varies();
          if (!inside[next] || grouped[next]) continue;
          grouped[next] = true;
          group.push_back(next);
        }
      }
      report_livelock(first, inside, certain, seen_at);
    }
  }

  void count_firings() {
    const int nodes = static_cast<int>(graph_.nodes.size());
    result_.output = nodes - 1;
    for (int node = 0; node < nodes; ++node) {
      if (graph_.nodes[node].is_sink()) result_.output = node;
    }
    // Rates can multiply along a chain beyond what any run could reach.
    constexpr double kMost = 1e12;
    std::vector<double>& firings = result_.firings;
    firings.assign(nodes, 0);
    for (int k = 0; k < nodes; ++k) {
      // Fixed rates are followed first, since only they are sure.
      std::vector<std::pair<int, double>> sure{{(result_.output + k) % nodes, 1}};
      std::vector<std::pair<int, double>> guessed;
      while (!sure.empty() || !guessed.empty()) {
        auto& from = sure.empty() ? guessed : sure;
        const auto [node, often] = from.back();
        from.pop_back();
        if (firings[node] > 0) continue;
        firings[node] = std::clamp(often, 1 / kMost, kMost);
        for (const Port& port : graph_.nodes[node].ports) {
          const Wire& wire = wires_[port.pipe];
          const End& far = port.writes ? wire.reader : wire.writer;
          (wire.varies() ? guessed : sure).emplace_back(far.node, often * port.rate / far.rate);
        }
      }
    }
  }

  const Graph& graph_;
  std::vector<Wire> wires_;
  Analysis result_;
};

}  // namespace

std::string Finding::message() const {
  return fmt::format("{}{}{}: {}\n", place.text(), place.file.empty() ? "" : ": ",
                     fatal ? "error" : "warning", text);
}

bool Analysis::sound() const { return std::ranges::none_of(findings, &Finding::fatal); }

bool Analysis::proved() const { return sound() && !found(Kind::Unproven); }

bool Analysis::found(Kind kind) const {
  return std::ranges::find(findings, kind, &Finding::kind) != findings.end();
}

void Analysis::require_sound() const {
  if (sound()) return;
  std::string text;
  for (const Finding& finding : findings) text += finding.message();
  throw GraphError(text);
}

Analysis analyse(const Graph& graph) { return Analyser(graph).run(); }

}  // namespace hlogn::dataflow
