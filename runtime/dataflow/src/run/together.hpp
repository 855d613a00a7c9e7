#pragma once

#include <hlogn/dataflow/graph.hpp>
#include <hlogn/platform/mpi.hpp>

namespace hlogn::dataflow {

/// Runs `step` on every rank. If it throws on any, all throw the lowest rank's error: a GraphError,
/// an InputError, or else a RunError. Collective.
void together(const platform::Communicator& ranks, const std::function<void()>& step);

}  // namespace hlogn::dataflow
