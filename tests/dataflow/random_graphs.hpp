// Seeded graphs for the tests and the benchmark.
#pragma once

#include <cmath>
#include <numeric>
#include <random>

#include <hlogn/dataflow/placement.hpp>

namespace hlogn::dataflow::testing {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}
  /// Both ends are included.
  int between(int least, int most) { return least + random_() % (most - least + 1); }
  bool one_in(int count) { return between(1, count) == 1; }
  /// Evenly in the logarithm.
  double spread(double least, double most) {
    return least * std::pow(most / least, between(0, 1000) / 1000.0);
  }

 private:
  std::mt19937_64 random_;
};

inline int add_node(Graph& graph, Runs runs = Runs::OnCpu, int replicas = 1) {
  const int index = static_cast<int>(graph.nodes.size());
  Node& node = graph.nodes.emplace_back(Node{
      .name = "n" + std::to_string(index), .replicas = replicas, .runs = runs, .may_stop = true});
  node.on_cpu = [](Batch&) {};
  if (runs != Runs::OnCpu) node.on_gpu = node.on_cpu;
  return index;
}

struct Link {
  int from = 0;
  int to = 0;
  std::int64_t put = 1;
  std::int64_t take = 1;
  std::int64_t initial = 0;
  std::int64_t capacity = 0;
  std::int64_t token_bytes = 1;
};

inline void connect(Graph& graph, const Link& link) {
  const int pipe = static_cast<int>(graph.pipes.size());
  Channel& channel = graph.pipes.emplace_back();
  channel.name = "p" + std::to_string(pipe);
  channel.token_bytes = link.token_bytes;
  channel.capacity = link.capacity;
  channel.initial.resize(link.initial * link.token_bytes);
  graph.nodes[link.from].ports.push_back({pipe, true, link.put});
  graph.nodes[link.to].ports.push_back({pipe, false, link.take});
}

/// Connected, with rates that balance, and with pipes in any direction, also from a node to itself.
inline std::vector<Link> random_links(Dice& dice, int nodes, int further_pipes) {
  std::vector<int> often(nodes);
  for (int& count : often) count = dice.between(1, 4);
  std::vector<Link> links;
  for (int k = 1; k < nodes + further_pipes; ++k) {
    Link link{k < nodes ? k : dice.between(0, nodes - 1), dice.between(0, std::min(k, nodes) - 1)};
    if (!dice.one_in(4) && link.from > link.to) std::swap(link.from, link.to);
    const int tokens = std::lcm(often[link.from], often[link.to]) * dice.between(1, 2);
    link.put = tokens / often[link.from];
    link.take = tokens / often[link.to];
    if (link.from >= link.to || dice.one_in(4)) link.initial = dice.between(0, 2 * tokens);
    link.capacity =
        std::max<std::int64_t>(link.initial, link.put + link.take - 2 + dice.between(1, 8));
    links.push_back(link);
  }
  return links;
}

inline Graph graph_of(int nodes, const std::vector<Link>& links) {
  Graph graph;
  while (std::ssize(graph.nodes) < nodes) add_node(graph);
  for (const Link& link : links) connect(graph, link);
  return graph;
}

/// A pipeline with branches that rejoin and some feedback, in which messages cost about as much as
/// firings. Some nodes can use a GPU, and a few must.
inline Graph random_program(Dice& dice, int nodes, Costs& costs) {
  Graph graph;
  std::vector<int> often;
  const auto join = [&](int from, int to, int rounds) {
    const auto bytes = static_cast<std::int64_t>(dice.spread(1e3, 1e6));
    connect(graph, {from, to, often[to], often[from], rounds * often[to] * often[from], 0,
                    rounds > 0 ? 64 : bytes});
  };
  for (int n = 0; n < nodes; ++n) {
    add_node(graph, dice.one_in(8) ? Runs::OnGpu : dice.one_in(3) ? Runs::OnEither : Runs::OnCpu);
    often.push_back(dice.between(1, 3));
    const double seconds = dice.spread(5e-5, 2e-3);
    costs[graph.nodes[n].name] = {seconds, seconds / dice.spread(0.5, 20)};
    if (n > 0) join(dice.between(std::max(n - 2, 0), n - 1), n, 0);
    if (n > 1 && dice.one_in(3)) join(dice.between(std::max(n - 5, 0), n - 1), n, 0);
    if (n > 1 && dice.one_in(12))
      join(n, dice.between(std::max(n - 4, 0), n - 1), dice.between(1, 3));
  }
  return graph;
}

/// The first has a GPU; others may have one, or share a host.
inline std::vector<Rank> random_ranks(Dice& dice, int count) {
  std::vector<Rank> ranks{{0, 0, dice.between(1, 2)}};
  for (int gpus = 1; std::ssize(ranks) < count;) {
    ranks.push_back({ranks.back().host + (dice.one_in(4) ? 0 : 1), dice.one_in(4) ? gpus++ : -1,
                     dice.between(1, 3)});
  }
  return ranks;
}

/// By trying every placement.
inline double highest_throughput(const Placer& placer, std::size_t tasks) {
  std::vector<std::size_t> digits(tasks);
  Placement placement(tasks);
  double best = 0;
  for (std::size_t carry = 0; carry < tasks;) {
    for (std::size_t t = 0; t < tasks; ++t) placement[t] = placer.choices(t)[digits[t]];
    best = std::max(best, placer.throughput(placement));
    for (carry = 0; carry < tasks && ++digits[carry] == placer.choices(carry).size(); ++carry) {
      digits[carry] = 0;
    }
  }
  return best;
}

}  // namespace hlogn::dataflow::testing
