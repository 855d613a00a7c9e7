// Each node by itself, for an acceptance test. It needs one rank a node.

#include <algorithm>
#include <cstdio>

#include <hlogn/platform/host.hpp>
#ifdef HLOGN_WITH_CUDA
#include <hlogn/platform/cuda.hpp>
#endif

#include "series.hpp"

namespace hlogn::probes {
namespace {

/// One line for the CPUs and one for each GPU, each with the rows of the usual series.
std::string measure_node(const Context& job, const platform::Communicator& self) {
  std::vector<platform::JsonLine> rows;
  Context own{.world = self, .cores = job.cores, .max_bytes = job.max_bytes, .kept = &rows};
  std::string lines;
  const auto report = [&](int device) {
    platform::JsonLine line;
    lines +=
        line.add("node", job.world.rank()).add("device", device).add("rows", rows).str() + '\n';
    rows.clear();
  };
  probe_cpu_peaks(own);
  report(-1);
#ifdef HLOGN_WITH_CUDA
  for (int device = 0; device < platform::gpu_count(); ++device) {
    platform::check_cuda(cudaSetDevice(device));
    own.gpu = platform::describe_gpu(device);
    probe_gpu_rates(own);
    probe_gpu_link(own);
    report(device);
  }
  if (job.gpu) platform::check_cuda(cudaSetDevice(job.gpu->index));
#endif
  return lines;
}

}  // namespace

void probe_nodes(const Context& context) {
  const platform::Communicator& world = context.world;
  const platform::Communicator self(MPI_COMM_SELF);
  // All nodes run at once, but those that are parts of one host take turns.
  const std::string boot = platform::boot_id();
  const auto kernels = world.all_gather(std::hash<std::string>{}(boot));
  const auto own = kernels.begin() + world.rank();
  const auto turns = world.all_gather(boot.empty() ? 0 : std::count(kernels.begin(), own, *own));
  std::string lines;
  for (std::ptrdiff_t turn = 0; turn <= std::ranges::max(turns); ++turn) {
    if (turn == turns[world.rank()]) lines = measure_node(context, self);
    world.idle_barrier();
    for (int rank = 0; rank < world.size(); ++rank) {
      if (turns[rank] != turn) continue;
      const std::string text = world.broadcast(lines, rank);
      if (world.rank() == 0) std::fputs(text.c_str(), stdout);
    }
    std::fflush(stdout);
  }
}

}  // namespace hlogn::probes
