#include "place/cycles.hpp"

#include <deque>
#include <unordered_map>

#include "graph/block.hpp"

namespace hlogn::dataflow {
namespace {

constexpr std::int64_t kStepsForEachPipe = 64;

class CycleFinder {
 public:
  CycleFinder(const std::vector<Wire>& wires, const std::vector<int>& block)
      : wires_(wires), steps_left_(kStepsForEachPipe * std::ssize(block)) {
    for (const int pipe : block) {
      leaving_[wires[pipe].writer.node].push_back(pipe);
      if (wires[pipe].writer.start > 0) open_.push_back(pipe);
    }
  }

  void add_to(std::vector<std::vector<int>>& cycles, std::vector<bool>& tried) {
    for (; !open_.empty() && steps_left_ > 0; open_.pop_front()) {
      if (tried[open_.front()]) continue;
      tried[open_.front()] = true;
      std::vector<int> cycle = through(open_.front());
      for (const int pipe : cycle) {
        tried[pipe] = true;
        const std::vector<int>& beside = leaving_[wires_[pipe].writer.node];
        open_.insert(open_.end(), beside.begin(), beside.end());
        steps_left_ -= std::ssize(beside);
      }
      if (!cycle.empty()) cycles.push_back(std::move(cycle));
    }
  }

 private:
  /// Breadth first, with empty pipes before all others.
  std::vector<int> through(int first) {
    const int goal = wires_[first].writer.node;
    std::unordered_map<int, int> reached_by;
    for (std::deque<int> front{first}; !front.empty() && !reached_by.contains(goal);) {
      const int pipe = front.front();
      front.pop_front();
      if (!reached_by.try_emplace(wires_[pipe].reader.node, pipe).second) continue;
      for (const int next : leaving_[wires_[pipe].reader.node]) {
        --steps_left_;
        front.insert(wires_[next].writer.start > 0 ? front.end() : front.begin(), next);
      }
    }
    if (!reached_by.contains(goal)) return {};
    std::vector<int> cycle{reached_by[goal]};
    while (cycle.back() != first) cycle.push_back(reached_by[wires_[cycle.back()].writer.node]);
    std::ranges::reverse(cycle);
    return cycle;
  }

  const std::vector<Wire>& wires_;
  std::unordered_map<int, std::vector<int>> leaving_;
  std::deque<int> open_;
  std::int64_t steps_left_;
};

}  // namespace

std::vector<std::vector<int>> feedback_cycles(const Graph& graph, const std::vector<Wire>& wires) {
  std::vector<std::vector<int>> cycles;
  std::vector<bool> tried(wires.size(), false);
  for (const std::vector<int>& block : blocks_of(graph, wires, false)) {
    CycleFinder(wires, block).add_to(cycles, tried);
  }
  return cycles;
}

}  // namespace hlogn::dataflow
