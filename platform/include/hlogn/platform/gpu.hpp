// Finding and choosing GPUs. It needs no CUDA header, and works in a build without CUDA.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <hlogn/platform/pinning.hpp>

namespace hlogn::platform {

struct Gpu {
  int index = 0;  ///< CUDA's number for it, among those in CUDA_VISIBLE_DEVICES.
  std::string name;
  std::string uuid;  ///< As nvidia-smi prints it; the same for all who share the device.
  std::string pci_address;
  std::uint64_t memory_bytes = 0;
  int multiprocessors = 0;
};

/// The GPUs that this process can see: 0 with no driver, no device or a build without CUDA.
[[nodiscard]] int gpu_count();

/// Why gpu_count() is 0, as a clause for a message.
[[nodiscard]] std::string why_no_gpu();

/// Needs 0 <= index < gpu_count().
[[nodiscard]] Gpu describe_gpu(int index);

/// Gives each rank a GPU from distances[rank][gpu], which has at least one rank and one GPU.
/// The GPUs' numbers of ranks differ by at most one; within that, nearer pairs are served first.
[[nodiscard]] std::vector<int> assign_gpus(const std::vector<std::vector<int>>& distances);

/// Shares the visible GPUs among the ranks of `node` that see the same ones, by assign_gpus, and
/// makes this rank's the calling thread's current device. Without hwloc all GPUs count as equally
/// near to the rank's cores. Returns nothing if the rank sees no GPU. Collective over `node`.
[[nodiscard]] std::optional<Gpu> select_gpu(const Communicator& node, const CoreShare& share);

}  // namespace hlogn::platform
