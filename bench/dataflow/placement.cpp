// How the time to analyse and place grows with the graph, and how near the best a placement is.
//   bench-placement [SMALL_GRAPHS]     The exit status is 1 if a target is missed.
#include <algorithm>
#include <cstdio>
#include <ctime>

#include "dataflow/random_graphs.hpp"

namespace {

using namespace hlogn::dataflow;
using namespace hlogn::dataflow::testing;

double cpu_seconds() { return 1.0 * std::clock() / CLOCKS_PER_SEC; }

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// All nodes lie on one cycle, so the analysis cannot take it apart.
Graph ladder(Dice& dice, int nodes, Costs& costs) {
  Graph graph;
  for (int n = 0; n < nodes; ++n) {
    costs[graph.nodes[add_node(graph)].name] = {dice.spread(5e-5, 2e-3)};
    if (n > 0) connect(graph, {n - 1, n, 1, 1, 0, 0, 1000});
    if (n > 1) connect(graph, {n - 2, n, 2, 2, 0, 0, 1000});
  }
  connect(graph, {nodes - 1, 0, 1, 1, 100});
  return graph;
}

Graph split_and_join(Dice& dice, int nodes, Costs& costs) {
  Graph graph = graph_of(2, {});
  for (int n = 2; n < nodes; ++n) {
    costs[graph.nodes[add_node(graph)].name] = {dice.spread(5e-5, 2e-3)};
    connect(graph, {0, n, 2, 1, 0, 0, 1000});
    connect(graph, {n, 1, 1, 2, 0, 0, 1000});
  }
  return graph;
}

bool time_large_graphs(const char* name, Graph (*make)(Dice&, int, Costs&)) {
  constexpr int kSizes[] = {1'000, 10'000};
  std::vector<double> analysing[2];
  std::vector<double> total[2];
  std::vector<double> gains;
  for (int seed = 0; seed < 5; ++seed) {
    for (int k = 0; k < 2; ++k) {
      Dice dice(seed);
      Costs costs;
      const std::vector<Rank> ranks = random_ranks(dice, 16);
      const Graph graph = make(dice, kSizes[k], costs);
      const double start = cpu_seconds();
      const Analysis analysis = analyse(graph);
      analysing[k].push_back(cpu_seconds() - start);
      const Placer placer(graph, analysis, ranks, nullptr, costs);
      const Placement best = placer.best();
      total[k].push_back(cpu_seconds() - start);
      if (!analysis.proved()) return std::printf("%s: not proved\n", name), false;
      if (k == 1)
        gains.push_back(placer.throughput(best) / placer.throughput(placer.round_robin()));
    }
  }
  const double ratio = median(total[1]) / median(total[0]);
  std::printf("%s on 16 ranks: %.1f times as long, %.2f times round-robin\n", name, ratio,
              median(gains));
  for (int k = 0; k < 2; ++k) {
    std::printf("  %5d nodes: %.0f ms, of which %.1f analysing\n", kSizes[k],
                1e3 * median(total[k]), 1e3 * median(analysing[k]));
  }
  return ratio < 13;
}

bool compare_small_graphs(int count) {
  double worst = 1;
  int exact = 0;
  for (int seed = 0; seed < count; ++seed) {
    Dice dice(1'000'000 + seed);
    Costs costs;
    const int ranks = dice.between(2, 4);
    const Graph graph = random_program(dice, dice.between(5, 12 - ranks), costs);
    const Placer placer(graph, analyse(graph), random_ranks(dice, ranks), nullptr, costs);
    const double part =
        placer.throughput(placer.best()) / highest_throughput(placer, graph.nodes.size());
    worst = std::min(worst, part);
    exact += part > 1 - 1e-9 ? 1 : 0;
  }
  std::printf("%d small graphs: the best placement in %d, at worst %.1f%% below it\n", count, exact,
              100 * (1 - worst));
  return worst >= 0.95;
}

}  // namespace

int main(int argc, char** argv) {
  bool scales = time_large_graphs("a branching pipeline", random_program);
  scales &= time_large_graphs("a ladder with feedback", ladder);
  scales &= time_large_graphs("a split and join", split_and_join);
  return compare_small_graphs(argc > 1 ? std::stoi(argv[1]) : 500) && scales ? 0 : 1;
}
