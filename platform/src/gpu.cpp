#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <set>
#include <stdexcept>

#include <hlogn/platform/gpu.hpp>

#ifdef HLOGN_WITH_CUDA
#include <hlogn/platform/cuda.hpp>
#endif
#ifdef HLOGN_WITH_HWLOC
#include <hwloc.h>
#endif

namespace hlogn::platform {
namespace {

/// For each GPU, the percentage of the cores that are not on its side of the machine.
std::vector<int> distances_to(const std::vector<Gpu>& gpus,
                              [[maybe_unused]] const std::vector<Core>& cores) {
  std::vector<int> distances(gpus.size(), 0);
#ifdef HLOGN_WITH_HWLOC
  hwloc_topology_t topology = nullptr;
  if (gpus.size() < 2 || hwloc_topology_init(&topology) != 0) return distances;
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(topology,
                                                                          hwloc_topology_destroy);
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
  if (hwloc_topology_load(topology) != 0) return distances;
  for (const Gpu& gpu : gpus) {
    hwloc_obj_t device = hwloc_get_pcidev_by_busidstring(topology, gpu.pci_address.c_str());
    if (!device) continue;
    const hwloc_const_cpuset_t near = hwloc_get_non_io_ancestor_obj(topology, device)->cpuset;
    const auto far = std::ranges::count_if(
        cores, [&](const Core& core) { return !hwloc_bitmap_isset(near, core.front()); });
    distances[gpu.index] = static_cast<int>(100 * far / cores.size());
  }
#endif
  return distances;
}

}  // namespace

#ifdef HLOGN_WITH_CUDA

int gpu_count() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

std::string why_no_gpu() {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
    return "no NVIDIA driver is installed";
  }
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (status == cudaErrorNoDevice && visible) {
    return std::string("CUDA_VISIBLE_DEVICES=\"") + visible + "\" names no device";
  }
  return cudaGetErrorString(status);
}

Gpu describe_gpu(int index) {
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, index));
  char address[32] = "";
  check_cuda(cudaDeviceGetPCIBusId(address, sizeof address, index));
  std::string uuid = "GPU";
  for (int i = 0; i < 16; ++i) {
    char digits[4];
    std::snprintf(digits, sizeof digits, "%02x",
                  static_cast<unsigned char>(properties.uuid.bytes[i]));
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) uuid += '-';
    uuid += digits;
  }
  return {.index = index,
          .name = properties.name,
          .uuid = uuid,
          .pci_address = address,
          .memory_bytes = properties.totalGlobalMem,
          .multiprocessors = properties.multiProcessorCount};
}

#else

int gpu_count() { return 0; }

std::string why_no_gpu() { return "this program was built without CUDA"; }

Gpu describe_gpu(int) { throw std::logic_error(why_no_gpu()); }

#endif

std::vector<int> assign_gpus(const std::vector<std::vector<int>>& distances) {
  const int ranks = static_cast<int>(distances.size());
  const int gpus = static_cast<int>(distances.front().size());
  std::set<int> levels;
  for (const auto& row : distances) levels.insert(row.begin(), row.end());

  const int even_load = ranks / gpus;
  int extra_places = ranks % gpus;
  std::vector<int> load(gpus, 0);
  std::vector<int> choice(ranks, -1);
  for (const int level : levels) {
    for (int rank = 0; rank < ranks; ++rank) {
      int& best = choice[rank];
      if (best >= 0) continue;
      for (int gpu = 0; gpu < gpus; ++gpu) {
        const bool has_room = load[gpu] < even_load + (extra_places > 0 ? 1 : 0);
        if (distances[rank][gpu] == level && has_room && (best < 0 || load[gpu] < load[best])) {
          best = gpu;
        }
      }
      if (best >= 0 && ++load[best] > even_load) --extra_places;
    }
  }
  return choice;
}

std::optional<Gpu> select_gpu(const Communicator& node, const CoreShare& share) {
  const int count = gpu_count();
  std::vector<Gpu> gpus;
  std::string visible;
  for (int index = 0; index < count; ++index) {
    gpus.push_back(describe_gpu(index));
    visible += gpus.back().uuid;
  }
  const std::vector<std::size_t> views = node.all_gather(std::hash<std::string>{}(visible));
  const Communicator sharers =
      node.split(std::ranges::find(views, views[node.rank()]) - views.begin());
  if (count == 0) return std::nullopt;

  std::vector<std::vector<int>> distances(sharers.size());
  for (const int distance : distances_to(gpus, share.cores)) {
    const std::vector<int> column = sharers.all_gather(distance);
    for (int rank = 0; rank < sharers.size(); ++rank) distances[rank].push_back(column[rank]);
  }
  const Gpu& chosen = gpus[assign_gpus(distances)[sharers.rank()]];
#ifdef HLOGN_WITH_CUDA
  check_cuda(cudaSetDevice(chosen.index));
#endif
  return chosen;
}

}  // namespace hlogn::platform
