#pragma once

#include <span>
#include <vector>

#include <hlogn/platform/host.hpp>
#include <hlogn/platform/mpi.hpp>

namespace hlogn::platform {

/// The cores that one rank should use.
struct CoreShare {
  std::vector<Core> cores;
  /// False if there are more ranks than cores; `cores` is then all that the ranks share.
  bool exclusive = true;

  /// The threads that the rank can run without crowding others.
  [[nodiscard]] int threads() const { return exclusive ? static_cast<int>(cores.size()) : 1; }
};

/// The part of `cores` for the rank at `position` among `sharers` ranks: equal runs of neighbours.
[[nodiscard]] CoreShare divide_cores(std::span<const Core> cores, int position, int sharers);

/// Divides each affinity mask among the ranks of `node` that have it, so a rank that the launcher
/// bound to cores of its own keeps them all. Changes no binding. Collective over `node`.
[[nodiscard]] CoreShare claim_cores(const Communicator& node);

/// Makes `threads` the size of OpenMP teams and pins thread i, the caller being thread 0, to the
/// share's core i. Returns false and pins nothing if the share has too few cores or the user set
/// OMP_PROC_BIND or OMP_PLACES. It may be called again with another count.
/// Threads started later inherit the caller's one core, so start CUDA first.
bool pin_threads(const CoreShare& share, int threads);

/// Lets the calling thread run on any of the share's cores, whatever it has inherited.
void unpin_thread(const CoreShare& share);

}  // namespace hlogn::platform
