// The links that NCCL has beyond a Machine's: several for each GPU, and NVLink between nodes.
#pragma once

#include <hlogn/layout.hpp>
#include <hlogn/machine.hpp>

#include "training/run.hpp"

namespace hlogn::training {

/// The one that takes messages to another GPU.
[[nodiscard]] const Stage& last_stage(const NodeGroup& group, std::string_view path);
/// The path becomes one stage of its own name, with so many times the bandwidth.
void scale_path(NodeGroup& group, const std::string& path, double gain);

/// How the GPUs of a node group are joined.
class GpuLinks {
 public:
  /// Without an `nvlink_domain`, it is the catalogue's, unless logs of NCCL show only the NICs'
  /// rate.
  explicit GpuLinks(const NodeGroup& group, std::optional<Count> nvlink_domain = {});

  /// Whether logs time collectives that cross the NICs, or else such that do not.
  [[nodiscard]] bool were_timed(bool over_nics) const { return over_nics ? timed_nics_ : timed_; }
  [[nodiscard]] bool span_nodes() const { return domain_nodes_ > 1; }
  [[nodiscard]] bool logs_deny_domain() const { return denied_; }
  /// By how much fewer of a GPU's links serve so many ranks than a whole node.
  [[nodiscard]] double lack_among(Count ranks) const;

  /// Gives the Machine's one group these links, and makes a node of all that NVLink joins in this
  /// job. Returns the job on those nodes. What logs have measured keeps its time.
  [[nodiscard]] Layout join(Machine& machine, const Layout& job) const;

 private:
  [[nodiscard]] Layout join_paths(Machine& machine, const Layout& job) const;
  [[nodiscard]] std::vector<CollectiveFit> carried_fits(const Machine& real) const;

  /// Those that a GPU uses at once, where GPUs are joined pair by pair.
  int links_ = 1;
  Count domain_nodes_ = 1;
  bool domain_given_;
  bool denied_ = false;
  bool timed_ = false;
  bool timed_nics_ = false;
};

}  // namespace hlogn::training
