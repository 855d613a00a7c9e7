#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hlogn::platform {

/// One physical core: the operating system's numbers for its hardware threads.
using Core = std::vector<int>;

[[nodiscard]] std::string host_name();

/// Such as "Intel(R) Xeon(R) Platinum 8480C"; "unknown" if the system does not say.
[[nodiscard]] std::string cpu_model();

/// The physical cores in the affinity mask that the process started with, socket by socket.
/// Never empty.
[[nodiscard]] const std::vector<Core>& usable_cores();

/// The bytes that can still be allocated without swapping or passing a cgroup's limit.
/// `root` is the folder that holds proc/ and sys/.
[[nodiscard]] std::uint64_t available_memory_bytes(const std::string& root = "/");

/// The running kernel's identity, or "" if it has none. Hosts with the same one, such as
/// containers or the nodes of an emulated cluster, share their hardware.
[[nodiscard]] std::string boot_id();

}  // namespace hlogn::platform
