#pragma once

#include <optional>

#include <hlogn/platform/gpu.hpp>
#include <hlogn/platform/mpi.hpp>
#include <hlogn/platform/pinning.hpp>

#include "common/settings.hpp"

namespace hlogn::workloads {

/// What one rank has to work with.
struct Job {
  const Settings& settings;
  const platform::Communicator& ranks;  ///< Those that take part.
  platform::CoreShare cores;
  Isa isa = Isa::baseline;
  std::optional<platform::Gpu> gpu;  ///< Set if and only if gpu_share is above 0.
  double gpu_share = 0;
  int workers = 0;  ///< Threads that compute the CPU's share; 0 if the GPU does it all.
  int threads = 1;  ///< All of them, for work that stays on the host whatever the share.
  bool pinned = false;
};

/// Gives each rank its cores and its GPU, and pins its threads. Collective; every rank throws
/// InputError if the hardware cannot run the mode.
[[nodiscard]] Job place_job(const Settings& settings, const platform::Communicator& ranks);

/// Collective; every rank throws InputError unless each node and each GPU has room for what all
/// of its ranks ask.
void require_memory(const Job& job, double host_bytes, double device_bytes);

}  // namespace hlogn::workloads
