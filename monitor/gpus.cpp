#include "gpus.hpp"

#include <array>
#include <cmath>
#include <cstdint>
#include <fstream>

#include <dlfcn.h>

#include <hlogn/platform/host.hpp>

namespace hlogn::monitor {
namespace {

using platform::JsonLine;

// NVML comes with the driver, and its header with neither that nor every toolkit. These are the
// layouts of its versioned calls, which do not change.
using Device = void*;
struct Load {
  unsigned gpu, memory;
};
struct Memory {
  unsigned version = sizeof(Memory) | 2U << 24;
  std::uint64_t total, reserved, free, used;
};
struct Process {
  unsigned pid;
  std::uint64_t memory;
  unsigned gpu_instance, compute_instance;
};
constexpr std::uint64_t kNotAvailable = ~std::uint64_t{0};
constexpr int kCelsiusOfGpu = 0;

void* library() {
  static void* const loaded = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  return loaded;
}

/// False if the library, the function or the figure is missing.
template <class... Arguments>
bool call(const char* name, Arguments... arguments) {
  void* const function = library() ? dlsym(library(), name) : nullptr;
  return function && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

std::string text_of(const char* name, Device device) {
  std::array<char, 128> text{};
  call(name, device, text.data(), static_cast<unsigned>(text.size() - 1));
  return text.data();
}

/// NaN, which is written as null, if the GPU does not tell.
template <class... Arguments>
double number_of(const char* name, Arguments... arguments) {
  unsigned value = 0;
  return call(name, arguments..., &value) ? value : double{NAN};
}

std::vector<JsonLine> processes_of(Device device) {
  std::vector<Process> found(1024);
  unsigned count = found.size();
  if (!call("nvmlDeviceGetComputeRunningProcesses_v3", device, &count, found.data())) return {};
  found.resize(count);
  std::vector<JsonLine> processes;
  for (const Process& process : found) {
    std::string name;
    std::getline(std::ifstream("/proc/" + std::to_string(process.pid) + "/comm"), name);
    const double bytes = process.memory == kNotAvailable ? double{NAN} : process.memory;
    processes.push_back(
        JsonLine().add("pid", process.pid).add("name", name).add("memory_bytes", bytes));
  }
  return processes;
}

JsonLine sample_gpu(unsigned index, Device device) {
  Load load{};
  Memory memory{};
  const bool has_load = call("nvmlDeviceGetUtilizationRates", device, &load);
  const bool has_memory = call("nvmlDeviceGetMemoryInfo_v2", device, &memory);
  return JsonLine()
      .add("index", index)
      .add("name", text_of("nvmlDeviceGetName", device))
      .add("uuid", text_of("nvmlDeviceGetUUID", device))
      .add("load_percent", has_load ? load.gpu : double{NAN})
      .add("memory_used_bytes", has_memory ? memory.used : double{NAN})
      .add("memory_total_bytes", has_memory ? memory.total : double{NAN})
      .add("power_watts", number_of("nvmlDeviceGetPowerUsage", device) / 1000)
      .add("power_limit_watts", number_of("nvmlDeviceGetEnforcedPowerLimit", device) / 1000)
      .add("celsius", number_of("nvmlDeviceGetTemperature", device, kCelsiusOfGpu))
      .add("processes", processes_of(device));
}

}  // namespace

JsonLine sample_node() {
  static const bool started = call("nvmlInit_v2");
  unsigned count = 0;
  if (started) call("nvmlDeviceGetCount_v2", &count);
  std::vector<JsonLine> gpus;
  for (unsigned index = 0; index < count; ++index) {
    Device device = nullptr;
    if (call("nvmlDeviceGetHandleByIndex_v2", index, &device))
      gpus.push_back(sample_gpu(index, device));
  }
  const char* const note = !library()            ? "No GPU: no NVIDIA driver is installed."
                           : !started            ? "No GPU: NVML does not start."
                           : count == 0          ? "No GPU."
                           : gpus.size() < count ? "Some GPUs do not answer."
                                                 : "";
  return JsonLine()
      .add("format", "hlogn-node")
      .add("version", 1)
      .add("host", platform::host_name())
      .add("note", note)
      .add("gpus", gpus);
}

}  // namespace hlogn::monitor
