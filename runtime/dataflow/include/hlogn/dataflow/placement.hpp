// Where each node should run, and how fast the graph then goes.
#pragma once

#include <map>
#include <memory>

#include <hlogn/dataflow/analysis.hpp>

namespace hlogn {
struct Machine;
struct Workload;
}  // namespace hlogn

namespace hlogn::dataflow {

struct Rank {
  /// Both count from 0 over the job, and are equal for ranks that share one. No GPU is -1.
  int host = 0;
  int gpu = -1;
  int threads = 1;
};

/// Those of a job that fills the Machine's groups in order, and shares out each node's cores.
[[nodiscard]] std::vector<Rank> ranks_on(const Machine& machine, int nodes, int ranks_per_node = 1);

/// Where one replica of a node runs.
struct Slot {
  int rank = 0;
  bool on_gpu = false;

  friend bool operator==(Slot, Slot) = default;
};

/// A slot for each task: the first node's replicas, then the second's, and so on.
using Placement = std::vector<Slot>;

/// What an earlier run measured of a node.
struct NodeCost {
  /// Of one firing; 0 if it did not run there.
  double cpu_seconds = 0;
  double gpu_seconds = 0;
  /// For one of the output's; 0 if not known.
  double firings = 0;
  /// What a firing reads and writes, which tells a cost of another problem size; 0 if not known.
  double token_bytes = 0;
  /// The Machine's groups that it ran on, by whose rates the seconds are scaled to others.
  std::string cpu_group;
  std::string gpu_group;
};
using Costs = std::map<std::string, NodeCost>;

/// The file that --record writes. Throws InputError.
[[nodiscard]] Costs load_costs(const std::string& file);
[[nodiscard]] std::string to_json(const Costs& costs);

struct Forecast {
  struct Load {
    enum class Kind { Task, Cores, Messages, Gpu, Copies, Link, Cycle };
    Kind kind = Kind::Task;
    /// Such as "the cores of rank 2".
    std::string name;
    /// How long it is busy for one firing of the output.
    double seconds = 0;
    /// Links: what crosses in that time.
    double bytes = 0;
    double messages = 0;
  };
  /// The output's firings a second, once the pipes have filled.
  double throughput = 0;
  /// The busiest first, which is the bottleneck. Of tasks and cycles, only the busiest is listed.
  std::vector<Load> loads;
  /// What it rests on that nobody measured.
  std::vector<std::string> assumed;
};

///   const Placer placer(graph, analysis, ranks_on(machine, 4), &machine);
///   const Forecast forecast = placer.forecast(placer.best());
///
/// The graph must outlive it. Thread-safe.
class Placer {
 public:
  /// Without a Machine, rates and links are assumed. Throws GraphError if the graph is not sound,
  /// or has a node that needs a GPU while no rank has one.
  Placer(const Graph& graph, const Analysis& analysis, std::vector<Rank> ranks,
         const Machine* machine = nullptr, const Costs& costs = {});
  Placer(const Placer&) = delete;
  Placer& operator=(const Placer&) = delete;
  ~Placer();

  /// The highest throughput that a seeded search finds, in a time that grows with the tasks.
  [[nodiscard]] Placement best() const;
  /// Tasks go to the ranks in turn; those that can use a GPU, to the ranks that have one.
  [[nodiscard]] Placement round_robin() const;
  /// To test a program with: every one that can run, or a seeded sample if they exceed `most`.
  [[nodiscard]] std::vector<Placement> sample(std::size_t most) const;
  /// Where a task can run.
  [[nodiscard]] const std::vector<Slot>& choices(std::size_t task) const;
  /// The name of the Machine's group that stands for a rank.
  [[nodiscard]] const std::string& group_of(int rank) const;

  /// These throw InputError for a placement that cannot run.
  [[nodiscard]] double throughput(const Placement& placement) const;
  [[nodiscard]] Forecast forecast(const Placement& placement) const;
  /// In Graphviz's language.
  [[nodiscard]] std::string drawing(const Placement& placement) const;
  /// The placed graph for `hlogn predict`, with the parameter "firings".
  [[nodiscard]] Workload workload(const Placement& placement, const std::string& name) const;

 private:
  std::unique_ptr<const class LoadModel> model_;
};

}  // namespace hlogn::dataflow
