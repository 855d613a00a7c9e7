// The nodes of one job, as NCCL sees them.
#pragma once

#include <map>
#include <tuple>

#include "cost/binder.hpp"
#include "training/framework.hpp"
#include "training/links.hpp"

namespace hlogn::training {

/// The group whose nodes set the pace of a job on so many: the slowest of those with GPUs that it
/// reaches. Throws InputError if there is none.
[[nodiscard]] const NodeGroup& training_group(const Machine& machine, std::int64_t nodes);
/// The bytes of a GPU that a program can have; 0 if not known.
[[nodiscard]] double capacity_of(const NodeGroup& group);
/// The framework's, with the doubt that goes with what the Machine knows of its links.
[[nodiscard]] Priors priors_on(const NodeGroup& group, const GpuLinks& links,
                               const Framework& framework);

/// Here a node is all that NVLink joins, and GPUs that are joined pair by pair use several links
/// at once.
class Site {
 public:
  /// Throws InputError for a layout that is not one rank a GPU.
  Site(const Machine& real, const NodeGroup& group, const Layout& job,
       std::optional<Count> nvlink_domain);
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;

  struct Price {
    double seconds = 0;
    /// Between nodes, one after another; a hop within a node counts for a part of one.
    double hops = 0;
    Holds holds;
    /// Of an allreduce on more than two nodes: the fewer hops that trees would take. Else 0.
    double tree_hops = 0;
  };
  /// As a step of this operation costs; "onward" is a pipeline's message to the next stage.
  [[nodiscard]] Price price(std::string_view operation, double bytes, Communicators group);
  [[nodiscard]] bool crosses_nodes(Communicators group) const;
  /// By how much fewer of a GPU's links serve this group than a whole node.
  [[nodiscard]] double lack_of_links(Communicators group) const;

  [[nodiscard]] const NodeGroup& group() const { return machine.groups.front(); }
  [[nodiscard]] Count gpus() const { return layout.nodes * *layout.ranks_per_node; }

  Machine machine;
  GpuLinks links;
  Layout layout;
  KnownLayouts known;
  /// Of the real nodes.
  int ranks_per_node = 1;
  std::vector<std::string> notes;

 private:
  void assume_nics(NodeGroup& node);
  void note_domain();

  std::shared_ptr<KnownLayouts::Entry> entry_;
  Prediction unread_;
  std::map<std::tuple<double, Count, Count, std::string_view>, Price> prices_;
};

}  // namespace hlogn::training
