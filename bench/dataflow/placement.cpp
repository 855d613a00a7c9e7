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

bool time_large_graphs() {
  constexpr int kSizes[] = {1'000, 10'000};
  std::vector<double> analysing[2];
  std::vector<double> placing[2];
  std::vector<double> gains[2];
  for (int seed = 0; seed < 5; ++seed) {
    for (int k = 0; k < 2; ++k) {
      Dice dice(seed);
      Costs costs;
      const std::vector<Rank> ranks = random_ranks(dice, 16);
      const Graph graph = random_program(dice, kSizes[k], costs);
      const double start = cpu_seconds();
      const Analysis analysis = analyse(graph);
      analysing[k].push_back(cpu_seconds() - start);
      const Placer placer(graph, analysis, ranks, nullptr, costs);
      const Placement best = placer.best();
      placing[k].push_back(cpu_seconds() - start - analysing[k].back());
      gains[k].push_back(placer.throughput(best) / placer.throughput(placer.round_robin()));
    }
  }
  double total[2];
  for (int k = 0; k < 2; ++k) {
    total[k] = median(analysing[k]) + median(placing[k]);
    std::printf(
        "%5d nodes on 16 ranks: analysed in %.1f ms, placed in %.0f ms, %.1f times round-robin\n",
        kSizes[k], 1e3 * median(analysing[k]), 1e3 * median(placing[k]), median(gains[k]));
  }
  std::printf("ten times the nodes take %.1f times as long\n", total[1] / total[0]);
  return total[1] < 15 * total[0];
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
  const bool scales = time_large_graphs();
  return compare_small_graphs(argc > 1 ? std::stoi(argv[1]) : 500) && scales ? 0 : 1;
}
