// What a host is. The profiler links this too, so it needs neither MPI nor OpenMP.

#include <unistd.h>

#include <hlogn/platform/host.hpp>

#include "read_field.hpp"

namespace hlogn::platform {

std::string host_name() {
  char name[256] = "";
  return gethostname(name, sizeof name - 1) == 0 ? name : "unknown";
}

std::string cpu_model() {
  for (const char* key : {"model name", "cpu\t"}) {  // The second is POWER's.
    if (std::string model = read_field("/proc/cpuinfo", key); !model.empty()) return model;
  }
  return "unknown";
}

std::string boot_id() { return read_field("/proc/sys/kernel/random/boot_id", ""); }

}  // namespace hlogn::platform
