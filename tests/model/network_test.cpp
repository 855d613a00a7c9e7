// Topologies and placements, on cases worked on paper.

#include <hlogn/predict.hpp>

#include "fixtures.hpp"

namespace hlogn::testing {
namespace {

using enum Network::Topology;
constexpr double kBytes = 1e6;
/// One message of kBytes between neighbours; each further flow that shares its way adds kFlow.
constexpr double kAlone = 10 * kUs + (kBytes - 1) * kNs;
constexpr double kFlow = kBytes * kNs;

Machine with(Network network, double hop_latency = 0) {
  Machine machine = machine_of({cpu_group("cpu", 4096)});
  machine.network = std::move(network);
  machine.network.hop_latency.value = hop_latency;
  return machine;
}

double exchange(const Machine& machine, const std::string& pattern, int distance, Layout layout) {
  const Workload workload =
      parse_workload(R"({"steps": [{"bytes": 1e6, "exchange": ")" + pattern + R"(", "distance": )" +
                         std::to_string(distance) + "}]}",
                     "w.json");
  return Predictor(machine, workload).predict(layout).seconds;
}

auto as_if_shared_by(double flows) { return Within(kAlone + (flows - 1) * kFlow, 0.02); }

TEST(Network, CountsTheSwitchesBeyondANeighbours) {
  const Network tree{FatTree, {4, 16}, {1, 1}};
  EXPECT_EQ(tree.extra_hops(0, 3), 0);
  EXPECT_EQ(tree.extra_hops(3, 4), 2);
  EXPECT_EQ(tree.extra_hops(0, 16), 4);
  const Network dragonfly{Dragonfly, {4, 16}, {1, 1}};
  EXPECT_EQ(dragonfly.extra_hops(0, 4), 1);
  EXPECT_EQ(dragonfly.extra_hops(0, 16), 3);
  const Network torus{Torus, {8, 8}, {1, 1}};
  EXPECT_EQ(torus.extra_hops(0, 7), 0);
  EXPECT_EQ(torus.extra_hops(0, 4 + 8 * 6), 4 + 2 - 1);
}

TEST(Network, APingPongAcrossTheTopPaysEachSwitch) {
  const Machine machine = with({FatTree, {4, 16}, {2, 2}}, kUs);
  EXPECT_THAT(predict_collective(machine, {"pingpong", 1}, {4}).seconds, about(10 * kUs));
  EXPECT_THAT(predict_collective(machine, {"pingpong", 1}, {64}).seconds, about(14 * kUs));
}

TEST(Network, ATaperSlowsOnlyTheTrafficThatCrossesIt) {
  const Machine machine = with({FatTree, {8, 1024}, {2, 3}});
  EXPECT_THAT(exchange(machine, "xor", 4, {2048, 1}), as_if_shared_by(1));
  EXPECT_THAT(exchange(machine, "xor", 8, {2048, 1}), as_if_shared_by(2));
  EXPECT_THAT(exchange(machine, "xor", 1024, {2048, 1}), as_if_shared_by(6));
  // Six of a leaf's eight nodes send beyond it, over the bandwidth of four.
  EXPECT_THAT(exchange(machine, "shift", 6, {2048, 1}), as_if_shared_by(1.5));
  EXPECT_THAT(exchange(machine, "shift", 1, {2048, 1}), as_if_shared_by(1));
}

TEST(Network, ADragonflysGlobalLinksAreSharedByAGroup) {
  const Machine machine = with({Dragonfly, {4, 64}, {1, 4}});
  EXPECT_THAT(exchange(machine, "xor", 32, {256, 1}), as_if_shared_by(1));
  EXPECT_THAT(exchange(machine, "xor", 64, {256, 1}), as_if_shared_by(4));
}

TEST(Network, ATorusLinkCarriesEveryMessageThatPasses) {
  const Machine machine = with({Torus, {16, 16}, {1, 1}});
  EXPECT_THAT(exchange(machine, "shift", 16, {256, 1}), as_if_shared_by(1));
  EXPECT_THAT(exchange(machine, "shift", 3 * 16, {256, 1}), as_if_shared_by(3));
  EXPECT_THAT(machine.network.for_job(40).sizes, ::testing::ElementsAre(16, 3));
  EXPECT_THAT(machine.network.for_job(1024).sizes, ::testing::ElementsAre(32, 32));
}

TEST(Network, AllToAllMeetsTheTaper) {
  const auto seconds = [](double taper) {
    const Machine machine = with({FatTree, {32}, {taper}});
    return predict_collective(machine, {"alltoall", kBytes, "linear"}, {256, 4}).seconds;
  };
  // Of a node's 255 peers, 224 are beyond its leaf.
  EXPECT_THAT(seconds(4) / seconds(1), Within(4 * 224.0 / 255, 0.02));
}

TEST(Placement, DealingRanksRoundPutsNeighboursOnOtherNodes) {
  const Machine machine = with({});
  const double within_node = kUs + (kBytes - 1) * 0.1 * kNs;
  EXPECT_THAT(exchange(machine, "xor", 1, {8, 4}), about(within_node));
  EXPECT_THAT(exchange(machine, "xor", 1, {8, 4, {}, true}), as_if_shared_by(4));
  EXPECT_THAT(exchange(machine, "xor", 8, {8, 4, {}, true}), about(within_node));
}

}  // namespace
}  // namespace hlogn::testing
