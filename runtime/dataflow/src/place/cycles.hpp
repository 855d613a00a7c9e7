// Only so many tokens go round a feedback cycle, so the time of a turn bounds the throughput.
#pragma once

#include "graph/wiring.hpp"

namespace hlogn::dataflow {

/// The pipes of directed cycles, in order. For each pipe that is on one there is the cycle with the
/// fewest filled pipes, as far as a search finds them whose time grows with the pipes.
[[nodiscard]] std::vector<std::vector<int>> feedback_cycles(const Graph& graph,
                                                            const std::vector<Wire>& wires);

}  // namespace hlogn::dataflow
