// How long each part of a cluster is busy for one firing of a placed graph's output. All parts work
// at once, so the busiest sets the throughput. Each task and each route adds its own seconds, which
// lets a search price a move from the tasks that it touches.
#pragma once

#include "graph/routes.hpp"
#include "place/prices.hpp"

namespace hlogn::dataflow {

/// So many seconds on one part.
struct Charge {
  int part = 0;
  double seconds = 0;
};

class LoadModel {
 public:
  struct TaskInfo {
    int node = 0;
    int replica = 0;
    std::vector<int> routes;
  };

  LoadModel(const Graph& graph, const Analysis& analysis, std::vector<Rank> ranks,
            const Machine* machine, const Costs& costs);

  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] const std::vector<Wire>& wires() const { return wires_; }
  [[nodiscard]] const std::vector<Rank>& ranks() const { return ranks_; }
  [[nodiscard]] const std::vector<TaskInfo>& tasks() const { return tasks_; }
  [[nodiscard]] const std::vector<Route>& routes() const { return routes_; }
  [[nodiscard]] int output() const { return output_; }
  [[nodiscard]] const std::vector<Slot>& choices(std::size_t task) const;
  [[nodiscard]] const std::string& group_of(int rank) const {
    return groups_.at(kind_of_.at(rank));
  }

  /// These two append.
  void charge_task(int task, Slot slot, std::vector<Charge>& charges) const;
  void charge_route(int route, Slot from, Slot to, std::vector<Charge>& charges) const;
  [[nodiscard]] int parts() const { return first_part_.back(); }
  /// The seconds of each part.
  [[nodiscard]] std::vector<double> loads(const Placement& placement) const;
  [[nodiscard]] Forecast forecast(const Placement& placement) const;

  /// For one firing of the output.
  [[nodiscard]] double task_seconds(int task, Slot slot) const;
  [[nodiscard]] double route_bytes(int route) const;

 private:
  /// The parts of one family are numbered by rank, GPU, host, task or cycle.
  enum Family { Cores, Messages, Gpu, ToGpu, FromGpu, LinkOut, LinkIn, Alone, Cycle, kFamilies };
  /// Each of a cycle's seconds counts so often for one firing of the output.
  struct OnCycle {
    int cycle = 0;
    double weight = 0;
  };
  struct NodeInfo {
    /// Of one replica, for one of the output's.
    double firings = 0;
    double batch = 1;
    std::vector<FiringPrice> by_kind;
    std::vector<OnCycle> cycles;
    bool cpu_timed = false;
    bool gpu_timed = false;
  };
  struct PipeInfo {
    double bytes = 0;
    double messages = 0;
    std::vector<MessagePrice> by_kind;
    std::vector<OnCycle> cycles;
  };

  void price_nodes(const Analysis& analysis, const Prices& prices, const Costs& costs);
  void follow_recorded_firings(const Costs& costs);
  void add_cycles();
  void price_pipes(const Analysis& analysis, const Prices& prices);
  [[nodiscard]] int part(Family family, int index) const { return first_part_[family] + index; }
  /// Returns the seconds until the tokens are there.
  double charge_way(const Route& route, Slot from, Slot to, std::vector<Charge>& charges) const;
  void charge_thread(int rank, double seconds, std::vector<Charge>& charges) const;
  [[nodiscard]] Forecast::Load describe(Family family, int index, const Placement& placement) const;

  const Graph& graph_;
  std::vector<Wire> wires_;
  std::vector<Rank> ranks_;
  int output_;
  std::vector<int> kind_of_;
  std::vector<std::string> groups_;
  std::vector<std::string> assumed_;
  std::vector<Route> routes_;
  std::vector<TaskInfo> tasks_;
  std::vector<NodeInfo> nodes_;
  std::vector<PipeInfo> pipes_;
  /// By where a node can run: on a CPU, on a GPU, or on both.
  std::array<std::vector<Slot>, 3> choices_;
  std::vector<std::string> cycle_names_;
  std::array<int, kFamilies + 1> first_part_{};
};

}  // namespace hlogn::dataflow
