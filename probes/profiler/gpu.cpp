#include "gpu.hpp"

#include <cstdio>

#ifdef HLOGN_CUPTI_LIBRARY

#include <array>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string_view>

#include <cupti.h>
#include <dlfcn.h>

#include <hlogn/platform/timer.hpp>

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
  bool cuda_started = false;
  bool mpi_started = false;
  void* cupti = nullptr;
  int device = -1;
  std::map<std::string, Sum, std::less<>> kernels;
  std::map<std::string, Sum> copies;
  Sum waits, queueing, setup;
};

/// Never destroyed, since CUPTI's thread may outlive the program's statics.
State& state() {
  static auto* const only = new State;
  return *only;
}

thread_local bool is_timed = false;

#define CALL_IN(library, name, ...) \
  (reinterpret_cast<decltype(&(name))>(dlsym(library, #name))(__VA_ARGS__) == 0)

// Later versions of these two records only add members at the end.
void take(const CUpti_ActivityKernel4& kernel, State& s) {
  std::string_view name = kernel.name != nullptr ? kernel.name : "";
  if (s.kernels.size() >= kMostNames && !s.kernels.contains(name)) name = "others";
  s.kernels[std::string(name)].add(1e-9 * (kernel.end - kernel.start));
  s.device = static_cast<int>(kernel.deviceId);
}

void take(const CUpti_ActivityMemcpy& copy, State& s) {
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
  for (CUpti_Activity* record = nullptr; next(buffer, bytes, &record) == CUPTI_SUCCESS;) {
    const std::scoped_lock lock(s.mutex);
    const auto take_if_ended = [&](const auto* activity) {
      if (activity->start != 0 && activity->end >= activity->start) take(*activity, s);
    };
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      take_if_ended(reinterpret_cast<CUpti_ActivityKernel4*>(record));
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      take_if_ended(reinterpret_cast<CUpti_ActivityMemcpy*>(record));
    }
  }
  std::free(buffer);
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
  } else if (names("Query")) {
    s.waits.seconds += timer.seconds();
  } else if (names("Launch") || names("Memcpy") || names("Memset")) {
    s.queueing.add(timer.seconds());
  } else {
    s.setup.add(timer.seconds());
  }
}

void start_cupti() {
  const std::string_view built_with = HLOGN_CUPTI_LIBRARY;
  void* cupti = dlopen(HLOGN_CUPTI_LIBRARY, RTLD_NOW);
  if (cupti == nullptr) cupti = dlopen(&built_with[built_with.rfind('/') + 1], RTLD_NOW);
  state().cupti = cupti;
  CUpti_SubscriberHandle subscriber = nullptr;
  if (cupti != nullptr && CALL_IN(cupti, cuptiSubscribe, &subscriber, on_call, nullptr) &&
      CALL_IN(cupti, cuptiActivityRegisterCallbacks, lend_buffer, read_buffer) &&
      CALL_IN(cupti, cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) &&
      CALL_IN(cupti, cuptiActivityEnable, CUPTI_ACTIVITY_KIND_MEMCPY) &&
      CALL_IN(cupti, cuptiEnableDomain, 1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API) &&
      CALL_IN(cupti, cuptiEnableDomain, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API)) {
    return;
  }
  std::fprintf(stderr, "hlogn profile: %s, so the GPU's time counts as the CPU's\n",
               cupti == nullptr ? dlerror() : "another tool holds CUPTI, or the driver refuses it");
}

/// Either of MPI and CUDA may start first, and recording begins with the second.
void note_start(bool State::* which) {
  State& s = state();
  std::unique_lock lock(s.mutex);
  s.*which = true;
  const bool both = s.cuda_started && s.mpi_started;
  lock.unlock();
  if (both) start_cupti();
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
  note_start(&State::mpi_started);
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
  return out.add("queueing", s.queueing.write()).add("setup", s.setup.write());
}

// NOLINTNEXTLINE(readability-identifier-naming): CUDA looks for this name.
extern "C" int InitializeInjection() {
  note_start(&State::cuda_started);
  return 1;
}

}  // namespace hlogn::profiler

#else

namespace hlogn::profiler {

void watch_gpu() {}
void flush_gpu() {}
std::optional<platform::JsonLine> gpu_record() { return std::nullopt; }

// NOLINTNEXTLINE(readability-identifier-naming): CUDA looks for this name.
extern "C" int InitializeInjection() {
  std::fputs("hlogn profile: it was built without CUPTI, so the GPU's time counts as the CPU's\n",
             stderr);
  return 1;
}

}  // namespace hlogn::profiler

#endif
