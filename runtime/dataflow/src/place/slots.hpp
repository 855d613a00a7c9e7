// Where a task can run.
#pragma once

#include <hlogn/dataflow/placement.hpp>

namespace hlogn::dataflow {

/// Never empty: throws GraphError if the node needs a GPU that it cannot have.
[[nodiscard]] std::vector<Slot> slots_for(const Node& node, const std::vector<Rank>& ranks);

[[nodiscard]] bool can_run(const Node& node, const std::vector<Rank>& ranks, Slot slot);

/// Throws InputError unless each task has a slot in which it can run.
void require_runnable(const Graph& graph, const std::vector<Rank>& ranks,
                      const Placement& placement);

}  // namespace hlogn::dataflow
