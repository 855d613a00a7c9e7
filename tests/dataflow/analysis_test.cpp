#include <set>

#include <gmock/gmock.h>

#include <hlogn/dataflow.hpp>

#include "dataflow/random_graphs.hpp"

namespace hlogn::dataflow::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Kind = Finding::Kind;

/// Fires one node at a time in every order, and tells whether any order comes to a halt.
bool can_halt(int nodes, const std::vector<Link>& links) {
  std::string start;
  for (const Link& link : links) start += static_cast<char>(link.initial);
  std::set<std::string> seen{start};
  for (std::vector<std::string> open{start}; !open.empty();) {
    const std::string now = open.back();
    open.pop_back();
    bool any = false;
    for (int node = 0; node < nodes; ++node) {
      std::string next = now;
      bool enabled = true;
      for (std::size_t p = 0; enabled && p < links.size(); ++p) {
        const std::int64_t taken = links[p].to == node ? links[p].take : 0;
        const std::int64_t put = links[p].from == node ? links[p].put : 0;
        enabled = now[p] >= taken && now[p] + put <= links[p].capacity;
        next[p] += put - taken;
      }
      any |= enabled;
      if (enabled && seen.insert(next).second) open.push_back(next);
    }
    if (!any) return true;
  }
  return false;
}

std::string messages_of(const Graph& graph) {
  std::string text;
  for (const Finding& finding : analyse(graph).findings) text += finding.message();
  return text;
}

TEST(Deadlock, AgreesWithExhaustiveExecutionAndItsCureWorks) {
  constexpr int kGraphs = 2000;
  int deadlocks = 0;
  for (int seed = 0; seed < kGraphs; ++seed) {
    Dice dice(seed);
    const int nodes = dice.between(2, 6);
    std::vector<Link> links = random_links(dice, nodes, dice.between(1, 3));
    const Analysis analysis = analyse(graph_of(nodes, links));
    ASSERT_FALSE(analysis.found(Kind::Unproven) || analysis.found(Kind::Inconsistent)) << seed;
    ASSERT_EQ(analysis.found(Kind::Deadlock), can_halt(nodes, links)) << seed;
    if (analysis.sound()) continue;
    ++deadlocks;
    for (const Cure& cure : analysis.cures) {
      links[cure.pipe].initial = cure.initial_tokens;
      links[cure.pipe].capacity = cure.capacity;
    }
    ASSERT_FALSE(can_halt(nodes, links)) << seed;
  }
  RecordProperty("deadlocks", deadlocks);
  EXPECT_GT(deadlocks, kGraphs / 4);
  EXPECT_LT(deadlocks, 3 * kGraphs / 4);
}

TEST(Deadlock, NamesTheCycleAndTheTokens) {
  const Graph ring = graph_of(3, {{0, 1, 2, 3}, {1, 2}, {2, 0, 3, 2, 2}});
  EXPECT_THAT(analyse(ring).findings.at(0).cycle, ElementsAre(2, 1, 0));
  EXPECT_THAT(messages_of(ring), HasSubstr(R"("n1" waits for 1 token from "n0" in "p0")"));
  EXPECT_THAT(messages_of(ring), HasSubstr(R"(; start "p2" with 4 tokens)"));
}

TEST(Deadlock, NamesTheCapacityBesideALongerWay) {
  const Graph fork = graph_of(3, {{0, 1, 1, 8}, {1, 2, 8, 1}, {0, 2, 1, 1, 0, 4}});
  EXPECT_THAT(messages_of(fork), HasSubstr(R"("n0" waits for "n2" to make room in "p2")"));
  EXPECT_THAT(messages_of(fork), HasSubstr(R"(; give "p2" a capacity of 8)"));
}

/// Whether the capacities from `pipe` on can be chosen safely, in fewer bytes than these.
bool safe_below(int nodes, std::vector<Link>& links, std::size_t pipe, std::int64_t bytes) {
  if (pipe == links.size()) return !can_halt(nodes, links);
  Link& link = links[pipe];
  for (link.capacity = std::max({link.put, link.take, link.initial});
       link.capacity * link.token_bytes < bytes; ++link.capacity) {
    if (safe_below(nodes, links, pipe + 1, bytes - link.capacity * link.token_bytes)) return true;
  }
  return false;
}

TEST(Buffers, AreSafeAndNoSafeOnesAreSmaller) {
  int tried = 0;
  for (int seed = 0; seed < 150; ++seed) {
    Dice dice(seed);
    std::vector<Link> links = random_links(dice, 3, dice.between(1, 2));
    for (Link& link : links) link.capacity = 0, link.token_bytes = dice.between(2, 4);
    const Analysis analysis = analyse(graph_of(3, links));
    if (!analysis.sound()) continue;
    ++tried;
    std::int64_t bytes = 0;
    for (std::size_t p = 0; p < links.size(); ++p) {
      links[p].capacity = analysis.capacities[p];
      bytes += links[p].capacity * links[p].token_bytes;
    }
    ASSERT_TRUE(analysis.smallest) << seed;
    ASSERT_FALSE(can_halt(3, links)) << seed;
    ASSERT_FALSE(safe_below(3, links, 0, bytes)) << seed;
  }
  EXPECT_GT(tried, 50);
}

TEST(Rates, AreCountedForOneFiringOfTheOutput) {
  EXPECT_THAT(analyse(graph_of(3, {{0, 1, 2, 3}, {1, 2, 1, 4}})).firings, ElementsAre(6, 4, 1));
}

TEST(Rates, MustBalanceAroundACycle) {
  const Graph fork = graph_of(3, {{0, 1}, {1, 2, 2, 1}, {0, 2}});
  EXPECT_TRUE(analyse(fork).found(Kind::Inconsistent));
  EXPECT_THAT(messages_of(fork), HasSubstr(R"("n1" writes 2 tokens to "p1" for every 1)"));
}

TEST(Rates, ThatVaryAreBeyondProofOnlyOnACycle) {
  Graph chain = graph_of(3, {{0, 1}, {1, 2}});
  chain.nodes[1].ports[1].varies = true;
  EXPECT_TRUE(analyse(chain).proved());
  connect(chain, {0, 2});
  EXPECT_TRUE(analyse(chain).sound());
  EXPECT_FALSE(analyse(chain).proved());
  EXPECT_THAT(messages_of(chain), HasSubstr("warning: freedom from deadlock is beyond proof"));
}

TEST(Rates, ThatRepeatTooLateAreNotCalledProved) {
  const Analysis analysis = analyse(
      graph_of(4, {{0, 1, 99991, 1}, {1, 2, 99989, 1}, {0, 3, 99989, 1}, {3, 2, 99991, 1}}));
  EXPECT_TRUE(analysis.sound());
  EXPECT_FALSE(analysis.proved());
}

TEST(Livelock, IsACycleThatNeedsNothingFromOutside) {
  Graph ring = graph_of(2, {{0, 1}, {1, 0, 1, 1, 1}});
  for (Node& node : ring.nodes) node.may_stop = false;
  EXPECT_THAT(messages_of(ring), HasSubstr(R"(error: livelock: the cycle "n0" -> "n1" -> "n0")"));
  connect(ring, {1, add_node(ring)});
  EXPECT_EQ(messages_of(ring), "");
  ring.nodes[1].ports.back().varies = true;
  EXPECT_THAT(messages_of(ring), HasSubstr("warning: possible livelock"));
}

TEST(Building, ReportsEachFaultAtItsLine) {
  Graph graph;
  const Scope scope(graph);
  const std::string line = "analysis_test.cpp:" + std::to_string(__LINE__ + 1) + ": error: ";
  const auto loose = scope.pipe<int>("loose");
  const auto full = scope.pipe<int>("full", 1, {1, 2});
  scope.replicated(2).node("twice", writes(loose)).cpu([n = 0](Firing&, int* out) mutable {
    *out = ++n;
  });
  (void)scope.node("bare", reads(full, 0), writes(full), reads(Pipe<int>{}));
  const std::string text = messages_of(graph);
  EXPECT_THAT(text, HasSubstr(line + R"(the pipe "loose" has no reader)"));
  for (const char* fault : {"starts with 2 tokens but holds only 1", R"("twice" has state)",
                            R"("bare" has no code)", "has a rate of 0", "is not connected"}) {
    EXPECT_THAT(text, HasSubstr(fault));
  }
  EXPECT_THAT(messages_of({}), HasSubstr("has no node"));
}

TEST(Building, RefusesEndlessNesting) {
  Graph graph;
  const auto nest = [&] {
    for (Scope scope(graph);;) scope = scope.nested("again");
  };
  EXPECT_THAT(nest, ThrowsMessage<GraphError>(HasSubstr("seems to contain itself")));
}

}  // namespace
}  // namespace hlogn::dataflow::testing
