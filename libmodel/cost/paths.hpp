#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <hlogn/error.hpp>
#include <hlogn/stage_cost.hpp>

#include "cost/demand.hpp"

namespace hlogn {

/// The job has nodes without GPUs, and a step that cannot do without them.
class NeedsGpu : public InputError {
 public:
  using InputError::InputError;
};

/// Records in `prediction` that it rests on the parameter `what`, if that is assumed.
void note_origin(const Origin& origin, const std::string& what, Prediction& prediction);

/// The names of a path's stages, in order. Throws InputError if the nodes lack it.
[[nodiscard]] const std::vector<std::string>& stages_of(const NodeGroup& group,
                                                        std::string_view path);

/// NCCL uses the NICs beside a job's GPUs, and at least one. All of a node's are so much faster.
[[nodiscard]] double lack_of_nics(const NodeGroup& group, int ranks_per_node);

/// The stages that data crosses in one node group, which must outlive it.
class Path {
 public:
  struct Leg {
    const std::string* name;
    const Stage* stage;
    Resource resource;
    /// How much of the link one flow takes.
    double of_link = 1;
  };

  /// Bytes take `slowdown` times as long as its stages say. Throws InputError if the nodes lack it.
  Path(const NodeGroup& group, std::string_view name, int ranks_per_gpu = 1,
       int formulas = kFormulas, double slowdown = 1);

  [[nodiscard]] const std::vector<Leg>& legs() const { return legs_; }

  /// The first message crosses every stage, and the others follow at the slowest one's pace. With
  /// `chunk_bytes`, each is sent as several of that size.
  [[nodiscard]] Demand demand(Load load, double chunk_bytes = 0) const;
  /// What a copy adds when it is queued with other work on the GPU, and not waited for by itself.
  [[nodiscard]] Demand queued(double bytes) const;

  /// Records what is assumed of the path for messages of up to this size.
  void note(double bytes, Prediction& prediction) const;

 private:
  void charge(Cost& cost, const Leg& leg, Estimate seconds) const;

  std::vector<Leg> legs_;
  bool within_node_;
  bool of_messages_;
  int ranks_per_gpu_;
  int formulas_;
  double slowdown_;
};

}  // namespace hlogn
