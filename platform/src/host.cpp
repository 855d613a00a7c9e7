#include <algorithm>
#include <fstream>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include <hlogn/platform/host.hpp>

#include "read_field.hpp"

namespace hlogn::platform {
namespace {

/// The number that a file starts with.
std::optional<long long> read_number(const std::string& path) {
  long long value = 0;
  if (std::ifstream(path) >> value) return value;
  return std::nullopt;
}

std::set<int> allowed_cpus() {
  std::set<int> cpus;
  // With places, OpenMP has already narrowed this thread's mask to the first of them.
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, ids.data());
    cpus.insert(ids.begin(), ids.end());
  }
  if (!cpus.empty()) return cpus;

  cpu_set_t mask;
  const bool known = sched_getaffinity(0, sizeof mask, &mask) == 0;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (known ? CPU_ISSET(cpu, &mask) : cpu < omp_get_num_procs()) cpus.insert(cpu);
  }
  return cpus;
}

std::vector<Core> find_cores() {
  std::map<std::pair<long long, long long>, Core> by_socket_and_first_sibling;
  for (const int cpu : allowed_cpus()) {
    const std::string folder = "/sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/topology/";
    by_socket_and_first_sibling[{read_number(folder + "physical_package_id").value_or(0),
                                 read_number(folder + "thread_siblings_list").value_or(cpu)}]
        .push_back(cpu);
  }
  std::vector<Core> cores;
  cores.reserve(by_socket_and_first_sibling.size());
  for (const auto& [key, core] : by_socket_and_first_sibling) cores.push_back(core);
  return cores;
}

/// Where one version of cgroups keeps its memory accounts.
struct CgroupFiles {
  const char* controller;
  const char* mount;
  const char* limit;
  const char* usage;
  const char* reclaimable;
};

constexpr CgroupFiles cgroup_versions[] = {
    {"::", "/sys/fs/cgroup", "/memory.max", "/memory.current", "inactive_file"},
    {":memory:", "/sys/fs/cgroup/memory", "/memory.limit_in_bytes", "/memory.usage_in_bytes",
     "total_inactive_file"}};

/// The least room under the limits of `group` and of its ancestors.
long long cgroup_room(const std::string& root, const CgroupFiles& files, std::string group) {
  long long room = std::numeric_limits<long long>::max();
  for (;; group.erase(group.rfind('/'))) {
    const std::string folder = (root + files.mount).append(group);
    if (const auto limit = read_number(folder + files.limit)) {
      const std::string cache = read_field(folder + "/memory.stat", files.reclaimable);
      const long long used =
          read_number(folder + files.usage).value_or(0) - (cache.empty() ? 0 : std::stoll(cache));
      room = std::min(room, *limit - std::max(used, 0LL));
    }
    if (group.find('/') == std::string::npos) return std::max(room, 0LL);
  }
}

}  // namespace

const std::vector<Core>& usable_cores() {
  static const std::vector<Core> cores = find_cores();
  return cores;
}

std::uint64_t available_memory_bytes(const std::string& root) {
  const std::string kibibytes = read_field(root + "/proc/meminfo", "MemAvailable");
  long long bytes = kibibytes.empty() ? sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)
                                      : std::stoll(kibibytes) * 1024;
  std::ifstream memberships(root + "/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    for (const CgroupFiles& files : cgroup_versions) {
      const std::string controller = files.controller;
      if (const auto at = line.find(controller); at != std::string::npos) {
        bytes = std::min(bytes, cgroup_room(root, files, line.substr(at + controller.size())));
      }
    }
  }
  return bytes;
}

}  // namespace hlogn::platform
