#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include <hlogn/platform/host.hpp>
#include <hlogn/platform/json_line.hpp>

#include "series.hpp"

namespace hlogn::probes {
namespace {

std::string mpi_library() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  platform::check_mpi(MPI_Get_library_version(text.data(), &length));
  std::string name(text.data());
  name.resize(std::min(name.find_first_of(",\n"), name.size()));
  std::ranges::replace(name, '\t', ' ');
  return name;
}

/// Under srun, the name by which Slurm knows the node. Other launchers pass on the variables of
/// the node that they started from.
std::string node_name(const platform::Communicator& world) {
  const char* name = std::getenv("SLURMD_NODENAME");
  const char* task = std::getenv("SLURM_PROCID");
  const char* tasks = std::getenv("SLURM_STEP_NUM_TASKS");
  const bool is_task = name != nullptr && task != nullptr && tasks != nullptr &&
                       task == std::to_string(world.rank()) &&
                       tasks == std::to_string(world.size());
  return is_task ? name : platform::host_name();
}

}  // namespace

void report_hosts(const Context& context) {
  const platform::Communicator node = context.world.node();
  // A launcher may have bound each rank to a few cores; the node has at least those of them all.
  int cores = context.cores.exclusive ? context.cores.threads() : 0;
  platform::check_mpi(MPI_Allreduce(MPI_IN_PLACE, &cores, 1, MPI_INT, MPI_SUM, node.get()));
  cores = std::max<int>(cores, platform::usable_cores().size());

  std::string text;
  if (node.rank() == 0) {
    platform::JsonLine line;
    line.add("host", node_name(context.world))
        .add("cpu", platform::cpu_model())
        .add("cores", cores);
    line.add("memory", platform::available_memory_bytes()).add("gpus", platform::gpu_count());
    if (context.gpu) {
      line.add("gpu", context.gpu->name).add("gpu_memory", context.gpu->memory_bytes);
      line.add("gpu_id", context.gpu->uuid);
    }
    text = line.add("boot_id", platform::boot_id()).add("mpi", mpi_library()).str();
  }
  // Only rank 0 prints, since launchers may tear the lines of several ranks.
  const std::vector<int> local_ranks = context.world.all_gather(node.rank());
  for (int rank = 0; rank < context.world.size(); ++rank) {
    if (local_ranks[rank] != 0) continue;
    const std::string line = context.world.broadcast(text, rank);
    if (context.world.rank() == 0) std::puts(line.c_str());
  }
}

}  // namespace hlogn::probes
