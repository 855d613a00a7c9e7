// Places a Program's ranks on a Machine.

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <hlogn/simulate.hpp>

#include "evaluate/collective.hpp"
#include "simulate/ledger.hpp"
#include "simulate/on_machine.hpp"

namespace hlogn {
namespace {

Placement fill(const Machine& machine, std::int64_t nodes, std::optional<int> ranks_per_node,
               std::string_view memory, bool cyclic) {
  return {machine, nodes,
          [&](const NodeGroup& group) {
            const int full = memory == "host" ? group.cores : std::max(group.gpus, 1);
            return std::pair(ranks_per_node.value_or(full), 1);
          },
          cyclic};
}

Placement place(const Machine& machine, const MachineOptions& options, Rank ranks) {
  std::optional<int> each = options.ranks_per_node;
  if (!each && options.nodes > 0) each = static_cast<int>((ranks - 1) / *options.nodes + 1);
  const auto on = [&](std::int64_t nodes) {
    return fill(machine, nodes, each, options.memory, options.cyclic);
  };
  std::int64_t enough = options.nodes.value_or(ranks);
  for (std::int64_t too_few = 0; !options.nodes && too_few + 1 < enough;) {
    const std::int64_t middle = (too_few + enough) / 2;
    (on(middle).ranks() < ranks ? too_few : enough) = middle;
  }
  Placement placement = on(enough);
  if (placement.ranks() < ranks) {
    throw InputError(
        fmt::format("the program has {} ranks, and the nodes hold {}", ranks, placement.ranks()),
        "give more nodes or more ranks per node, or leave one of the two out");
  }
  placement.keep_active(ranks);
  return placement;
}

Simulation run(Program& program, const Machine& machine, const Placement& placement,
               const MachineOptions& options, const Tracer& tracer) {
  Prediction job = describe(machine, placement);
  Routes routes(placement, options.memory, job);
  Simulation result = run_on_routes(program, routes, options.eager_limit, tracer);
  result.nodes = placement.nodes();
  result.notes = job.notes;
  if (!job.assumed.empty()) {
    result.notes.push_back(
        fmt::format("This rests on assumed values: {}.", fmt::join(job.assumed, ", ")));
  }
  return result;
}

}  // namespace

Simulation simulate(Program& program, const Machine& machine, const MachineOptions& options,
                    const Tracer& tracer) {
  const std::vector<std::string>& memories = memory_names();
  if (std::ranges::find(memories, options.memory) == memories.end()) {
    throw InputError("unknown memory " + in_quotes(options.memory),
                     suggest(options.memory, memories));
  }
  require_ranks(program.ranks(), program.place());
  return run(program, machine, place(machine, options, program.ranks()), options, tracer);
}

Simulation simulate_collective(const Machine& machine, const CollectiveQuery& query,
                               const Layout& layout, double eager_limit, const Tracer& tracer) {
  if (query.collective == "pingpong") {
    throw InputError("a ping-pong has no rounds", "simulate the pattern of that name");
  }
  const Prediction analytic = predict_collective(machine, query, layout);
  require_ranks(analytic.ranks);
  if (analytic.ranks < 2) {
    throw InputError("a collective of one rank does nothing", "give two ranks or more");
  }
  const std::string& algorithm = *analytic.algorithms.at(query.collective).begin();
  const Placement placement =
      fill(machine, layout.nodes, layout.ranks_per_node, query.memory, layout.cyclic);
  const auto program =
      rounds_program(collective_rounds(query.collective, algorithm, analytic.ranks, query.bytes,
                                       members_per_node(placement, {analytic.ranks, 1})),
                     analytic.ranks, query.chunk_bytes);
  Simulation result = run(*program, machine, placement,
                          {.memory = query.memory, .eager_limit = eager_limit}, tracer);
  result.algorithm = algorithm;
  return result;
}

}  // namespace hlogn
