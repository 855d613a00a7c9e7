#include "graph/block.hpp"

#include <deque>
#include <set>
#include <unordered_map>

namespace hlogn::dataflow {
namespace {

/// With kMaxTokens, a count of tokens stays below kEndless.
constexpr std::int64_t kMostRepetitions = std::int64_t{1} << 30;
/// Visits to an edge; about a second.
constexpr std::int64_t kMostSteps = 100'000'000;
/// The smallest buffers are NP-hard to find, so the exact search is for blocks up to this size.
constexpr std::size_t kMostSearchedEdges = 32;
constexpr int kMostSearchedSizes = 2000;
/// Each further change that is made as small as it can be costs whole executions.
constexpr int kMostTrimmed = 8;

struct Ratio {
  std::int64_t above = 0;
  std::int64_t below = 1;

  [[nodiscard]] Ratio times(std::int64_t up, std::int64_t down) const {
    const std::int64_t common = std::gcd(above * up, below * down);
    return {above * up / common, below * down / common};
  }
  friend bool operator==(Ratio, Ratio) = default;
};

std::int64_t countable(std::int64_t count) {
  if (count > kMostRepetitions) throw TooLong{};
  return count;
}

}  // namespace

// Hopcroft and Tarjan's search, without recursion since a chain may be long.
std::vector<std::vector<int>> blocks_of(const Graph& graph, const std::vector<Wire>& wires,
                                        bool only_fixed_rates) {
  struct Visit {
    int node;
    int by_pipe;
    std::size_t open_before;
    std::size_t port = 0;
  };
  std::vector<std::vector<int>> blocks;
  std::vector<int> depth(graph.nodes.size(), -1);
  std::vector<int> low(graph.nodes.size());
  std::vector<int> open;
  std::vector<Visit> path;
  for (int root = 0; root < std::ssize(graph.nodes); ++root) {
    if (depth[root] >= 0) continue;
    depth[root] = low[root] = 0;
    for (path.push_back({root, -1, 0}); !path.empty();) {
      const Visit at = path.back();
      if (at.port == graph.nodes[at.node].ports.size()) {
        path.pop_back();
        if (path.empty()) break;
        const int parent = path.back().node;
        low[parent] = std::min(low[parent], low[at.node]);
        if (low[at.node] < depth[parent]) continue;
        blocks.emplace_back(open.begin() + at.open_before, open.end());
        open.resize(at.open_before);
        continue;
      }
      const Port& port = graph.nodes[at.node].ports[path.back().port++];
      if (port.pipe == at.by_pipe || (only_fixed_rates && wires[port.pipe].varies())) continue;
      const int next = wires[port.pipe].other(at.node);
      if (next == at.node) {
        if (port.writes) blocks.push_back({port.pipe});
      } else if (depth[next] < 0) {
        depth[next] = low[next] = depth[at.node] + 1;
        path.push_back({next, port.pipe, open.size()});
        open.push_back(port.pipe);
      } else if (depth[next] < depth[at.node]) {
        low[at.node] = std::min(low[at.node], depth[next]);
        open.push_back(port.pipe);
      }
    }
  }
  for (std::vector<int>& block : blocks) std::ranges::sort(block);
  return blocks;
}

/// Fires each node up to its repetitions. No firing disables another, so the order cannot matter.
class Block::Execution {
 public:
  Execution(Block& block, Filling start)
      : block_(block),
        now_(std::move(start)),
        left_(block.repetitions_),
        queued_(left_.size(), false),
        seen_at_(left_.size(), -1) {
    for (int node = 0; node < std::ssize(left_); ++node) wake(node);
  }

  /// Goes as far as it can. Returns a cycle of waits, or nothing if it came to the end.
  std::vector<Wait> run() {
    for (; !ready_.empty(); ready_.pop_front()) {
      fire(ready_.front());
      queued_[ready_.front()] = false;
    }
    while (unfinished_ < std::ssize(left_) && left_[unfinished_] == 0) ++unfinished_;
    if (unfinished_ == std::ssize(left_)) return {};
    // A node that has finished has given all the tokens and room that the others need.
    std::vector<Wait> waits;
    int node = left_[last_waiter_] > 0 ? last_waiter_ : unfinished_;
    while (seen_at_[node] < 0) {
      seen_at_[node] = static_cast<int>(waits.size());
      waits.push_back(wait_of(node));
      const Edge& edge = block_.edges_[waits.back().edge];
      node = waits.back().for_room ? edge.to : edge.from;
    }
    const int first = seen_at_[node];
    for (const Wait& wait : waits) seen_at_[waiter(wait)] = -1;
    last_waiter_ = node;
    return {waits.begin() + first, waits.end()};
  }

  void relieve(const Wait& wait) {
    (wait.for_room ? now_.capacities : now_.tokens)[wait.edge] += wait.missing;
    wake(waiter(wait));
  }

 private:
  [[nodiscard]] int waiter(const Wait& wait) const {
    return wait.for_room ? block_.edges_[wait.edge].from : block_.edges_[wait.edge].to;
  }
  [[nodiscard]] std::int64_t room(int e) const { return now_.capacities[e] - now_.tokens[e]; }

  void wake(int node) {
    if (left_[node] == 0 || queued_[node]) return;
    queued_[node] = true;
    ready_.push_back(node);
  }

  const std::vector<int>& visit(int node) {
    block_.steps_left_ -= std::ssize(block_.edges_at_[node]);
    if (block_.steps_left_ < 0) throw TooLong{};
    return block_.edges_at_[node];
  }

  void fire(int node) {
    std::int64_t times = left_[node];
    for (const int e : visit(node)) {
      const Edge& edge = block_.edges_[e];
      std::int64_t allowed = kEndless;
      if (edge.to == node) allowed = now_.tokens[e] / edge.take;
      if (edge.from == node) allowed = std::min(allowed, room(e) / edge.put);
      if (allowed == 0) return;
      if (edge.from != edge.to) times = std::min(times, allowed);
    }
    left_[node] -= times;
    for (const int e : block_.edges_at_[node]) {
      const Edge& edge = block_.edges_[e];
      if (edge.to == node) now_.tokens[e] -= times * edge.take;
      if (edge.from == node) now_.tokens[e] += times * edge.put;
      wake(edge.to == node ? edge.from : edge.to);
    }
  }

  Wait wait_of(int node) {
    Wait wait;
    for (const int e : visit(node)) {
      const Edge& edge = block_.edges_[e];
      if (edge.to == node && now_.tokens[e] < edge.take) {
        return {e, false, edge.take - now_.tokens[e]};
      }
      if (edge.from == node && room(e) < edge.put) wait = {e, true, edge.put - room(e)};
    }
    return wait;
  }

  Block& block_;
  Filling now_;
  std::vector<std::int64_t> left_;
  std::deque<int> ready_;
  std::vector<bool> queued_;
  std::vector<int> seen_at_;
  int unfinished_ = 0;
  int last_waiter_ = 0;
};

Block::Block(const Graph& graph, const std::vector<Wire>& wires, const std::vector<int>& pipes)
    : steps_left_(kMostSteps) {
  std::unordered_map<int, int> numbers;
  const auto join = [&](int node) {
    const auto [at, added] = numbers.try_emplace(node, static_cast<int>(numbers.size()));
    if (added) edges_at_.emplace_back();
    edges_at_[at->second].push_back(static_cast<int>(edges_.size()));
    return at->second;
  };
  for (const int pipe : pipes) {
    const Wire& wire = wires[pipe];
    const Channel& channel = graph.pipes[pipe];
    const int from = join(wire.writer.node);
    const int to = wire.reader.node == wire.writer.node ? from : join(wire.reader.node);
    edges_.push_back({pipe, from, to, wire.writer.rate, wire.reader.rate, channel.token_bytes});
    stated_.tokens.push_back(channel.initial_tokens());
    stated_.capacities.push_back(channel.capacity > 0 ? channel.capacity : kEndless);
  }
}

std::vector<int> Block::cycle_through(int edge, const std::vector<int>& reached_by) const {
  const auto to_root = [&](int node) {
    std::vector<int> path;
    for (; reached_by[node] >= 0; node = edges_[path.back()].from + edges_[path.back()].to - node) {
      path.push_back(reached_by[node]);
    }
    return path;
  };
  std::vector<int> up = to_root(edges_[edge].to);
  std::vector<int> down = to_root(edges_[edge].from);
  for (; !up.empty() && !down.empty() && up.back() == down.back(); down.pop_back()) up.pop_back();
  up.insert(up.begin(), edge);
  up.insert(up.end(), down.rbegin(), down.rend());
  return up;
}

std::optional<Block::Imbalance> Block::balance() {
  std::vector<Ratio> often(edges_at_.size());
  std::vector<int> reached_by(edges_at_.size(), -1);
  std::vector<int> order{0};
  often[0] = {1, 1};
  std::int64_t common = 1;
  for (std::size_t i = 0; i < order.size(); ++i) {
    const int node = order[i];
    for (const int e : edges_at_[node]) {
      const Edge& edge = edges_[e];
      const int next = edge.from + edge.to - node;
      const Ratio due = edge.from == node ? often[node].times(edge.put, edge.take)
                                          : often[node].times(edge.take, edge.put);
      if (often[next].above == 0) {
        often[next] = {countable(due.above), countable(due.below)};
        common = countable(std::lcm(common, due.below));
        reached_by[next] = e;
        order.push_back(next);
      } else if (often[next] != due) {
        const Ratio fired = often[edge.from].times(often[edge.to].below, often[edge.to].above);
        const Ratio flow =
            Ratio{countable(fired.above), countable(fired.below)}.times(edge.put, edge.take);
        return Imbalance{cycle_through(e, reached_by), flow.above, flow.below};
      }
    }
  }
  for (const Ratio& ratio : often) {
    repetitions_.push_back(countable(common / ratio.below * ratio.above));
  }
  return std::nullopt;
}

std::vector<Block::Wait> Block::deadlock(const Filling& filling) {
  return Execution(*this, filling).run();
}

/// Lowers some of `amounts`, which belong to `filling`, as far as it still goes on.
void Block::trim(Filling& filling, std::vector<std::int64_t>& amounts,
                 const std::vector<std::int64_t>& least) {
  for (int e = 0, trimmed = 0; e < std::ssize(edges_) && trimmed < kMostTrimmed; ++e) {
    std::int64_t enough = amounts[e];
    trimmed += enough > least[e] ? 1 : 0;
    for (std::int64_t low = least[e]; low < enough;) {
      amounts[e] = std::midpoint(low, enough);
      if (deadlock(filling).empty()) {
        enough = amounts[e];
      } else {
        low = amounts[e] + 1;
      }
    }
    amounts[e] = enough;
  }
}

Block::Filling Block::cured() {
  Filling filling{stated_.tokens, std::vector(edges_.size(), kEndless)};
  // Tokens go where the program already has some, or else where a pipe leads back.
  const auto unsuited = [&](const Wait& wait) {
    return std::pair(filling.tokens[wait.edge] == 0, edges_[wait.edge].to - edges_[wait.edge].from);
  };
  Execution unbounded(*this, filling);
  for (std::vector<Wait> cycle; !(cycle = unbounded.run()).empty();) {
    const Wait wait = std::ranges::min(cycle, {}, unsuited);
    filling.tokens[wait.edge] += wait.missing;
    unbounded.relieve(wait);
  }
  trim(filling, filling.tokens, stated_.tokens);

  for (std::size_t e = 0; e < edges_.size(); ++e) {
    filling.capacities[e] = std::max(stated_.capacities[e], filling.tokens[e]);
  }
  const std::vector<std::int64_t> least = filling.capacities;
  const auto dear = [&](const Wait& wait) {
    return std::tuple(!wait.for_room, filling.capacities[wait.edge] == least[wait.edge],
                      wait.missing);
  };
  Execution bounded(*this, filling);
  for (std::vector<Wait> cycle; !(cycle = bounded.run()).empty();) {
    const Wait wait = std::ranges::min(cycle, {}, dear);
    filling.capacities[wait.edge] += wait.missing;
    bounded.relieve(wait);
  }
  trim(filling, filling.capacities, least);
  return filling;
}

double Block::bytes_of(const std::vector<std::int64_t>& capacities) const {
  double bytes = 0;
  for (std::size_t e = 0; e < edges_.size(); ++e) {
    bytes += 1.0 * capacities[e] * edges_[e].token_bytes;
  }
  return bytes;
}

Block::Sizes Block::sizes() {
  // What each edge needs if nothing else holds its two nodes back.
  Filling least = stated_;
  for (std::size_t e = 0; e < edges_.size(); ++e) {
    if (least.capacities[e] != kEndless) continue;
    const Edge& edge = edges_[e];
    const std::int64_t step = std::gcd(edge.put, edge.take);
    least.capacities[e] =
        std::max(edge.put + edge.take - step + least.tokens[e] % step, least.tokens[e]);
  }
  // Parks' rule: at each standstill, grow the full pipe that takes least.
  Sizes sizes{least.capacities};
  const auto dear = [&](const Wait& wait) {
    return std::pair(!wait.for_room || stated_.capacities[wait.edge] != kEndless,
                     wait.missing * edges_[wait.edge].token_bytes);
  };
  Execution execution(*this, least);
  for (std::vector<Wait> cycle; !(cycle = execution.run()).empty();) {
    const Wait wait = std::ranges::min(cycle, {}, dear);
    sizes.capacities[wait.edge] += wait.missing;
    sizes.smallest = false;
    execution.relieve(wait);
  }
  if (sizes.smallest || edges_.size() > kMostSearchedEdges) return sizes;
  try {
    search(std::move(least), sizes);
  } catch (const TooLong&) {
    sizes.smallest = false;
  }
  return sizes;
}

/// Any safe choice gives what is missing to one of the full pipes on a cycle of waits. Trying each
/// of them, the fewest bytes first, therefore ends at the smallest.
void Block::search(Filling least, Sizes& best) {
  const double known = bytes_of(best.capacities);
  std::set<std::pair<double, std::vector<std::int64_t>>> open{
      {bytes_of(least.capacities), least.capacities}};
  for (int tried = 0; !open.empty() && open.begin()->first < known; ++tried) {
    if (tried == kMostSearchedSizes) return;
    least.capacities = open.extract(open.begin()).value().second;
    const std::vector<Wait> cycle = deadlock(least);
    if (cycle.empty()) {
      best.capacities = least.capacities;
      break;
    }
    for (const Wait& wait : cycle) {
      if (!wait.for_room || stated_.capacities[wait.edge] != kEndless) continue;
      std::vector<std::int64_t> larger = least.capacities;
      larger[wait.edge] += wait.missing;
      open.emplace(bytes_of(larger), larger);
    }
  }
  best.smallest = true;
}

}  // namespace hlogn::dataflow
