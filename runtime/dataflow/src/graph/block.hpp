// Nodes that wait on each other lie on a cycle of pipes, whichever way those point. So each set of
// joined cycles, and each pipe that is on none, is a problem of its own: a block.
#pragma once

#include <optional>

#include "graph/wiring.hpp"

namespace hlogn::dataflow {

/// The pipes of each biconnected component.
[[nodiscard]] std::vector<std::vector<int>> blocks_of(const Graph& graph,
                                                      const std::vector<Wire>& wires,
                                                      bool only_fixed_rates);

/// Its firings are too many to count or to try.
struct TooLong {};

/// Nodes and edges are numbered within the block.
class Block {
 public:
  struct Edge {
    int pipe = 0;
    int from = 0;
    int to = 0;
    std::int64_t put = 1;
    std::int64_t take = 1;
    std::int64_t token_bytes = 1;
  };
  /// For each edge. A capacity that is not stated is kEndless.
  struct Filling {
    std::vector<std::int64_t> tokens;
    std::vector<std::int64_t> capacities;
  };
  /// For room, the edge's writer waits on its reader; otherwise the reader waits on the writer.
  struct Wait {
    int edge = 0;
    bool for_room = false;
    std::int64_t missing = 0;
  };
  struct Imbalance {
    /// Edges; the first gets `written` tokens for every `read` that leave it.
    std::vector<int> cycle;
    std::int64_t written = 0;
    std::int64_t read = 0;
  };
  struct Sizes {
    std::vector<std::int64_t> capacities;
    bool smallest = true;
  };

  /// All rates are fixed. What follows may throw TooLong.
  Block(const Graph& graph, const std::vector<Wire>& wires, const std::vector<int>& pipes);

  [[nodiscard]] const std::vector<Edge>& edges() const { return edges_; }
  [[nodiscard]] const Filling& stated() const { return stated_; }

  /// Finds how often each node fires before all is as it was. The rest needs that to succeed.
  [[nodiscard]] std::optional<Imbalance> balance();
  /// The cycle that comes to wait, or nothing if it can go on for ever.
  [[nodiscard]] std::vector<Wait> deadlock(const Filling& filling);
  /// The stated filling, changed so that it goes on. Tokens are added only where room cannot help.
  [[nodiscard]] Filling cured();
  /// If it has no deadlock as stated.
  [[nodiscard]] Sizes sizes();

 private:
  class Execution;
  [[nodiscard]] std::vector<int> cycle_through(int edge, const std::vector<int>& reached_by) const;
  [[nodiscard]] double bytes_of(const std::vector<std::int64_t>& capacities) const;
  void trim(Filling& filling, std::vector<std::int64_t>& amounts,
            const std::vector<std::int64_t>& least);
  void search(Filling least, Sizes& best);

  std::vector<Edge> edges_;
  std::vector<std::vector<int>> edges_at_;
  Filling stated_;
  std::vector<std::int64_t> repetitions_;
  std::int64_t steps_left_;
};

}  // namespace hlogn::dataflow
