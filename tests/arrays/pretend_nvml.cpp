// A stand-in for the driver's libnvidia-ml.so.1: two GPUs, of which the second hides its power.

#include <cstdint>
#include <cstdio>

#include <unistd.h>

namespace {
constexpr int kNotSupported = 3;
constexpr int kWrongVersion = 25;
int devices[2] = {0, 1};
}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int nvmlInit_v2() { return 0; }
int nvmlDeviceGetCount_v2(unsigned* count) { return *count = 2, 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, int** device) {
  return *device = &devices[index], 0;
}
int nvmlDeviceGetName(int*, char* text, unsigned size) {
  return std::snprintf(text, size, "Pretend <b>X</b> \xff"), 0;
}
int nvmlDeviceGetUUID(int* device, char* text, unsigned size) {
  return std::snprintf(text, size, "GPU-%d", *device), 0;
}
int nvmlDeviceGetUtilizationRates(int* device, unsigned* rates) {
  return rates[0] = 87 - 80 * *device, rates[1] = 1, 0;
}
int nvmlDeviceGetPowerUsage(int* device, unsigned* milliwatts) {
  return *milliwatts = 312500, *device * kNotSupported;
}
int nvmlDeviceGetEnforcedPowerLimit(int*, unsigned* milliwatts) { return *milliwatts = 700000, 0; }
int nvmlDeviceGetTemperature(int*, int, unsigned* celsius) { return *celsius = 61, 0; }

int nvmlDeviceGetMemoryInfo_v2(int*, std::uint64_t* words) {
  if (static_cast<std::uint32_t>(words[0]) != 0x02000028) return kWrongVersion;
  words[1] = 80ULL << 30;
  words[4] = 20ULL << 30;
  return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(int* device, unsigned* count, std::uint64_t* words) {
  *count = 1 - *device;
  words[0] = getpid();
  words[1] = 3ULL << 30;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
