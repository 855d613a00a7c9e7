#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include <hlogn/calibrate/accept.hpp>
#include <hlogn/json_reader.hpp>

namespace hlogn {

/// What hlogn-probe's series "nodes" and "all_pairs" have found. Nodes are numbered by rank. Of
/// repeated measurements the best is kept: a disturbance passes, and a fault does not.
class Survey {
 public:
  struct Pair {
    int first = 0;
    int second = 0;
    double bandwidth = 0;
    /// What the slower of the two reaches with its best partner.
    double expected = 0;
  };

  explicit Survey(std::vector<Host> hosts) : hosts_(std::move(hosts)) {}

  /// Takes the nodes' names by rank, before a job's other lines. Throws RunError if the job is not
  /// on the nodes, or in the order, of the jobs before.
  void number_by(const std::vector<std::string>& names);
  /// Takes one line of the probe's output. Throws InputError if it is malformed.
  void read(const Field& line);

  [[nodiscard]] const std::vector<Host>& hosts() const { return hosts_; }
  [[nodiscard]] int rounds() const { return rounds_; }
  /// A node's link is as good as the best that it reaches with any other node. So a slow node
  /// does not drag down those that it met.
  [[nodiscard]] std::vector<Reading> readings() const;
  /// The pairs that are slower than their two nodes explain, the worst first.
  [[nodiscard]] std::vector<Pair> slow_pairs(double tolerance) const;
  [[nodiscard]] PairMap pair_map() const;

 private:
  void read_node(const Field& line);
  void read_round(const Field& line);
  void keep(int node, int device, const std::string& check, Estimate value);
  [[nodiscard]] double best_bandwidth(int node) const;

  std::vector<Host> hosts_;
  std::vector<std::string> names_by_rank_;
  std::map<std::tuple<int, int, std::string>, Estimate> best_;
  /// For each two nodes; empty until a round is read, and 0 for a pair that has not met.
  std::vector<std::vector<float>> bandwidths_;
  std::vector<std::vector<float>> latencies_;
  int rounds_ = 0;
};

}  // namespace hlogn
