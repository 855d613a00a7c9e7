#include "gpu.hpp"

#include <cstdio>

#ifdef HLOGN_CUPTI_LIBRARY

#include <array>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string_view>
#include <unordered_map>
#include <utility>

#include <cupti.h>
#include <dlfcn.h>

#include <hlogn/platform/timer.hpp>
#include <hlogn/spans.hpp>

#include "sites.hpp"

namespace hlogn::profiler {
namespace {

using platform::JsonLine;

constexpr std::size_t kBufferBytes = 256 << 10;
/// A program that compiles kernels as it runs may have no end of names.
constexpr std::size_t kMostNames = 512;

struct Sum {
  std::int64_t calls = 0;
  std::int64_t bytes = 0;
  double seconds = 0;

  void add(double more_seconds, std::uint64_t more_bytes = 0) {
    ++calls;
    bytes += static_cast<std::int64_t>(more_bytes);
    seconds += more_seconds;
  }
  [[nodiscard]] JsonLine write() const {
    return JsonLine().add("calls", calls).add("bytes", bytes).add("seconds", seconds);
  }
};

struct State {
  std::mutex mutex;
  bool profile_started = false;
  void* cupti = nullptr;
  CUpti_SubscriberHandle subscriber = nullptr;
  int device = -1;
  std::map<std::string, Sum, std::less<>> kernels;
  std::map<std::string, Sum> copies;
  Sum waits, queueing, setup;
  /// The waits that follow a launch.
  std::int64_t turns = 0;
  bool launched = false;
  /// NCCL's kernels; the part of their time beside others; and how many went into graphs, and ran
  /// from them.
  Sum nccl;
  double hidden = 0;
  std::int64_t captured = 0;
  std::int64_t replayed = 0;
  /// The GPU's memory by address, and its sums.
  std::unordered_map<std::uint64_t, std::int64_t> allocations;
  std::int64_t allocated = 0;
  std::int64_t most_allocated = 0;
};

/// Never destroyed, since CUPTI's thread may outlive the program's statics.
State& state() {
  static auto* const only = new State;
  return *only;
}

thread_local bool is_timed = false;

#define CALL_IN(library, name, ...) \
  (reinterpret_cast<decltype(&(name))>(dlsym(library, #name))(__VA_ARGS__) == 0)

// Later versions of these records only add members at the end.
void take(const CUpti_ActivityKernel5& kernel, State& s, KernelSpans& spans) {
  // A double cannot hold nanoseconds since 1970.
  static const std::uint64_t origin = kernel.start;
  const double start = 1e-9 * static_cast<std::int64_t>(kernel.start - origin);
  const double seconds = 1e-9 * (kernel.end - kernel.start);
  std::string_view name = kernel.name != nullptr ? kernel.name : "";
  s.device = static_cast<int>(kernel.deviceId);
  const bool communicates = KernelSpans::is_nccl(name);
  (communicates ? spans.nccl : spans.others).emplace_back(start, start + seconds);
  if (communicates) {
    ++s.nccl.calls;
    s.replayed += kernel.graphId != 0;
    return;
  }
  if (s.kernels.size() >= kMostNames && !s.kernels.contains(name)) name = "others";
  s.kernels[std::string(name)].add(seconds);
}

void take(const CUpti_ActivityMemory2& memory, State& s) {
  if (memory.memoryKind != CUPTI_ACTIVITY_MEMORY_KIND_DEVICE &&
      memory.memoryKind != CUPTI_ACTIVITY_MEMORY_KIND_MANAGED &&
      memory.memoryKind != CUPTI_ACTIVITY_MEMORY_KIND_ARRAY) {
    return;
  }
  if (const auto held = s.allocations.extract(memory.address)) s.allocated -= held.mapped();
  if (memory.memoryOperationType != CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION) return;
  s.allocated += s.allocations[memory.address] = static_cast<std::int64_t>(memory.bytes);
  s.most_allocated = std::max(s.most_allocated, s.allocated);
}

void take(const CUpti_ActivityMemcpyPtoP& copy, State& s, KernelSpans&) {
  s.copies["p2p"].add(1e-9 * (copy.end - copy.start), copy.bytes);
}

void take(const CUpti_ActivityMemcpy& copy, State& s, KernelSpans&) {
  const auto on_host = [](int kind) {
    return kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE || kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
  };
  if (on_host(copy.srcKind) && on_host(copy.dstKind)) return;
  std::string path = on_host(copy.srcKind) ? "h2d" : on_host(copy.dstKind) ? "d2h" : "d2d";
  if (copy.srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
      copy.dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE) {
    path += ".pageable";
  }
  s.copies[path].add(1e-9 * (copy.end - copy.start), copy.bytes);
  s.device = static_cast<int>(copy.deviceId);
}

void lend_buffer(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
  *buffer = static_cast<std::uint8_t*>(std::malloc(kBufferBytes));
  *bytes = *buffer != nullptr ? kBufferBytes : 0;
  *most_records = 0;
}

void read_buffer(CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t bytes) {
  State& s = state();
  static const auto next = reinterpret_cast<decltype(&cuptiActivityGetNextRecord)>(
      dlsym(s.cupti, "cuptiActivityGetNextRecord"));
  KernelSpans spans;
  for (CUpti_Activity* record = nullptr; next(buffer, bytes, &record) == CUPTI_SUCCESS;) {
    const std::scoped_lock lock(s.mutex);
    const auto take_if_ended = [&](const auto* activity) {
      if (activity->start != 0 && activity->end >= activity->start) take(*activity, s, spans);
    };
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      take_if_ended(reinterpret_cast<CUpti_ActivityKernel5*>(record));
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      take_if_ended(reinterpret_cast<CUpti_ActivityMemcpy*>(record));
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
      take_if_ended(reinterpret_cast<CUpti_ActivityMemcpyPtoP*>(record));
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMORY2) {
      take(*reinterpret_cast<CUpti_ActivityMemory2*>(record), s);
    }
  }
  std::free(buffer);
  if (spans.nccl.empty()) return;
  // A buffer holds a thousand kernels, so few overlaps span two.
  const std::scoped_lock lock(s.mutex);
  s.nccl.seconds += covered(spans.nccl);
  s.hidden += spans.together();
}

/// The runtime's calls make the driver's, so only the outermost counts.
void on_call(void*, CUpti_CallbackDomain, CUpti_CallbackId, const void* data) {
  thread_local int nesting = 0;
  thread_local platform::Timer timer;
  if (!is_timed || depth > 0) return;
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (call.callbackSite == CUPTI_API_ENTER) {
    if (nesting++ == 0) timer.lap();
    return;
  }
  // The call in which CUDA started was entered unseen.
  if (nesting == 0) return;
  if (--nesting > 0) return;
  const auto names = [name = std::string_view(call.functionName)](std::string_view part) {
    return name.find(part) != name.npos;
  };
  State& s = state();
  const std::scoped_lock lock(s.mutex);
  if (names("Synchronize") || (names("Memcpy") && !names("Async"))) {
    s.waits.add(timer.seconds());
    s.turns += std::exchange(s.launched, false);
  } else if (names("Query")) {
    s.waits.seconds += timer.seconds();
  } else if (names("Launch") || names("Memcpy") || names("Memset")) {
    s.queueing.add(timer.seconds());
    s.launched = s.launched || names("Launch");
  } else {
    s.setup.add(timer.seconds());
  }
}

void complain(const char* cause) {
  std::fprintf(stderr, "hlogn profile: %s, so the GPU's time counts as the CPU's\n", cause);
}

/// Either of CUDA and the profile may start first, and the times are recorded from the second.
void start_timing(const State& s) {
  void* const cupti = s.cupti;
  if (!(CALL_IN(cupti, cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) &&
        CALL_IN(cupti, cuptiActivityEnable, CUPTI_ACTIVITY_KIND_MEMCPY) &&
        CALL_IN(cupti, cuptiActivityEnable, CUPTI_ACTIVITY_KIND_MEMCPY2) &&
        CALL_IN(cupti, cuptiEnableDomain, 1, s.subscriber, CUPTI_CB_DOMAIN_RUNTIME_API) &&
        CALL_IN(cupti, cuptiEnableDomain, 1, s.subscriber, CUPTI_CB_DOMAIN_DRIVER_API))) {
    complain("the driver refuses CUPTI");
  }
}

/// A process can have only one CUPTI, so one that it has loaded comes first.
void* load_cupti() {
  const std::string_view built_with = HLOGN_CUPTI_LIBRARY;
  const char* const name = &built_with[built_with.rfind('/') + 1];
  void* cupti = dlopen(name, RTLD_NOW | RTLD_NOLOAD);
  if (cupti == nullptr) cupti = dlopen(HLOGN_CUPTI_LIBRARY, RTLD_NOW);
  return cupti != nullptr ? cupti : dlopen(name, RTLD_NOW);
}

/// Memory is followed from CUDA's start, since what is allocated before the profile still counts.
void start_cupti() {
  State& s = state();
  void* const cupti = load_cupti();
  if (cupti == nullptr) return complain(dlerror());
  if (!CALL_IN(cupti, cuptiSubscribe, &s.subscriber, on_call, nullptr)) {
    return complain("another tool holds CUPTI, or the driver refuses it");
  }
  std::unique_lock lock(s.mutex);
  s.cupti = cupti;
  const bool both = s.profile_started;
  lock.unlock();
  std::ignore = CALL_IN(cupti, cuptiActivityRegisterCallbacks, lend_buffer, read_buffer) &&
                CALL_IN(cupti, cuptiActivityEnable, CUPTI_ACTIVITY_KIND_MEMORY2);
  if (both) start_timing(s);
}

JsonLine identity_of(int index) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  std::array<char, 256> name{};
  CUuuid uuid{};
  CUdevice device = 0;
  std::ignore = driver != nullptr && CALL_IN(driver, cuDeviceGet, &device, index) &&
                CALL_IN(driver, cuDeviceGetName, name.data(), name.size(), device) &&
                CALL_IN(driver, cuDeviceGetUuid_v2, &uuid, device);
  std::string digits;
  for (const unsigned char byte : uuid.bytes) {
    for (const int digit : {byte / 16, byte % 16}) digits += "0123456789abcdef"[digit];
  }
  return JsonLine().add("name", name.data()).add("uuid", digits);
}

}  // namespace

void watch_gpu() {
  is_timed = true;
  State& s = state();
  std::unique_lock lock(s.mutex);
  s.profile_started = true;
  const bool both = s.cupti != nullptr;
  lock.unlock();
  if (both) start_timing(s);
}

void note_captured_launch() {
  const std::scoped_lock lock(state().mutex);
  ++state().captured;
}

void flush_gpu() {
  if (void* cupti = state().cupti) {
    std::ignore = CALL_IN(cupti, cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  }
}

std::optional<JsonLine> gpu_record() {
  State& s = state();
  std::unique_lock lock(s.mutex);
  const int device = s.device;
  if (device < 0) return std::nullopt;
  lock.unlock();
  static const JsonLine& identity = *new JsonLine(identity_of(device));
  lock.lock();
  std::vector<JsonLine> kernels;
  kernels.reserve(s.kernels.size());
  for (const auto& [name, sum] : s.kernels) {
    kernels.push_back(sum.write().add("name", plain_name(name.c_str())));
  }
  JsonLine copies;
  for (const auto& [path, sum] : s.copies) copies.add(path, sum.write());
  JsonLine out = identity;
  out.add("kernels", kernels).add("copies", copies).add("waits", s.waits.write());
  if (s.nccl.calls > 0) {
    JsonLine nccl = s.nccl.write();
    nccl.add("hidden", s.hidden).add("captured", s.captured).add("replayed", s.replayed);
    out.add("nccl", nccl);
  }
  out.add("memory", s.most_allocated).add("turns", s.turns);
  return out.add("queueing", s.queueing.write()).add("setup", s.setup.write());
}

// NOLINTNEXTLINE(readability-identifier-naming): CUDA looks for this name.
extern "C" int InitializeInjection() {
  start_cupti();
  return 1;
}

}  // namespace hlogn::profiler

#else

namespace hlogn::profiler {

void watch_gpu() {}
void flush_gpu() {}
void note_captured_launch() {}
std::optional<platform::JsonLine> gpu_record() { return std::nullopt; }

// NOLINTNEXTLINE(readability-identifier-naming): CUDA looks for this name.
extern "C" int InitializeInjection() {
  std::fputs("hlogn profile: it was built without CUPTI, so the GPU's time counts as the CPU's\n",
             stderr);
  return 1;
}

}  // namespace hlogn::profiler

#endif
