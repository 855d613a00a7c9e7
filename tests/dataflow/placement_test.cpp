#include <gmock/gmock.h>

#include "dataflow/random_graphs.hpp"

namespace hlogn::dataflow::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// With no Machine, a link is assumed to carry this, in bytes a second.
constexpr double kLinkRate = 1.1e9;
const std::vector<Rank> kTwoHosts{{0, -1, 1}, {1, 0, 1}};
const Costs kThreeStages{{"n0", {1e-3}}, {"n1", {4e-3, 1e-4}}, {"n2", {2e-3}}};

Graph three_stages(std::int64_t token_bytes, Runs middle = Runs::OnCpu, int replicas = 1) {
  Graph graph;
  add_node(graph);
  connect(graph, {0, add_node(graph, middle, replicas), 1, 1, 0, 0, token_bytes});
  connect(graph, {1, add_node(graph), 1, 1, 0, 0, token_bytes});
  return graph;
}

Placer placer_of(const Graph& graph, const std::vector<Rank>& ranks = kTwoHosts) {
  return {graph, analyse(graph), ranks, nullptr, kThreeStages};
}

TEST(Placement, IsWithinFivePercentOfTheBestOfAll) {
  for (int seed = 0; seed < 40; ++seed) {
    Dice dice(seed);
    Costs costs;
    const int ranks = dice.between(2, 4);
    const Graph graph = random_program(dice, dice.between(4, 10 - ranks), costs);
    const Placer placer(graph, analyse(graph), random_ranks(dice, ranks), nullptr, costs);
    EXPECT_GE(placer.throughput(placer.best()),
              0.95 * highest_throughput(placer, graph.nodes.size()))
        << seed;
  }
}

TEST(Placement, OfALargeGraphBeatsRoundRobin) {
  Dice dice(1);
  Costs costs;
  const Graph graph = random_program(dice, 1000, costs);
  const Placer placer(graph, analyse(graph), random_ranks(dice, 16), nullptr, costs);
  EXPECT_GT(placer.throughput(placer.best()), 2 * placer.throughput(placer.round_robin()));
}

TEST(Placement, KeepsHeavyPipesOffTheNetwork) {
  const Graph graph = three_stages(100'000'000);
  const Placer placer = placer_of(graph);
  const Placement best = placer.best();
  EXPECT_TRUE(best[0] == best[1] && best[1] == best[2]);
  const Forecast::Load cut = placer.forecast({{0}, {0}, {1}}).loads.front();
  EXPECT_EQ(cut.kind, Forecast::Load::Kind::Link);
  EXPECT_NEAR(cut.seconds, 1e8 / kLinkRate, 1e-3);
}

TEST(Placement, PutsAGpuNodeOnlyWhereThereIsOne) {
  Graph graph = three_stages(8, Runs::OnGpu);
  graph.nodes[1].place = {"blur.stream", 7};
  EXPECT_EQ(placer_of(graph).best()[1], (Slot{1, true}));
  EXPECT_THROW((void)placer_of(graph).forecast({{0}, {0, true}, {0}}), InputError);
  EXPECT_THAT([&] { placer_of(graph, {{0}, {1}}); },
              ThrowsMessage<GraphError>(
                  HasSubstr(R"(blur.stream:7: error: the node "n1" runs only on a GPU)")));
}

TEST(Forecast, FollowsTheSlowestStageOrTheCores) {
  const Graph one = three_stages(8);
  const Forecast apart = placer_of(one).forecast({{0}, {1}, {0}});
  EXPECT_NEAR(apart.throughput, 1 / 4e-3, 2);
  EXPECT_NEAR(placer_of(one).throughput({{0}, {0}, {0}}), 1 / 7e-3, 1);
  EXPECT_EQ(placer_of(one, {{0, -1, 4}}).forecast({{0}, {0}, {0}}).loads.front().name,
            R"(the node "n1" on rank 0)");
  const Graph many = three_stages(8, Runs::OnCpu, 4);
  EXPECT_NEAR(placer_of(many, {{0, -1, 8}}).throughput(Placement(6)), 1 / 2e-3, 2);
}

TEST(Forecast, OfACycleFollowsItsTokens) {
  for (const int tokens : {1, 2}) {
    Graph graph = three_stages(8);
    connect(graph, {2, 0, 1, 1, tokens});
    EXPECT_NEAR(placer_of(graph, {{0, -1, 4}}).throughput(Placement(3)),
                std::min(tokens / 7e-3, 1 / 4e-3), 1);
  }
}

TEST(Forecast, TakesRecordedCountsOnlyWhereRatesVary) {
  Graph graph = three_stages(8);
  connect(graph, {1, 0, 1, 1, 1});
  graph.nodes[1].ports[1].varies = true;
  Costs costs = kThreeStages;
  costs["n0"].firings = 10.01;
  costs["n1"].firings = 10;
  const Placer placer(graph, analyse(graph), {{0, -1, 4}}, nullptr, costs);
  EXPECT_NEAR(placer.throughput(Placement(3)), 1 / (10 * 5e-3), 0.2);
}

TEST(Drawing, KeepsNamesAsText) {
  Graph graph = three_stages(8);
  graph.nodes[0].name = R"(a"];x[\N &lt;)";
  EXPECT_THAT(placer_of(graph).drawing(Placement(3)), HasSubstr(R"("a\"];x[\\N &amp;lt;\n)"));
}

}  // namespace
}  // namespace hlogn::dataflow::testing
