#include <algorithm>
#include <cstdlib>

#include <omp.h>
#include <sched.h>

#include <hlogn/platform/pinning.hpp>

namespace hlogn::platform {
namespace {

cpu_set_t mask_of(std::span<const Core> cores) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const Core& core : cores) {
    for (const int cpu : core) CPU_SET(cpu, &mask);
  }
  return mask;
}

}  // namespace

CoreShare divide_cores(std::span<const Core> cores, int position, int sharers) {
  const std::size_t each = cores.size() / sharers;
  if (each == 0) return {.cores = {cores.begin(), cores.end()}, .exclusive = false};
  const auto mine = cores.subspan(position * cores.size() / sharers, each);
  return {.cores = {mine.begin(), mine.end()}};
}

CoreShare claim_cores(const Communicator& node) {
  const cpu_set_t mine = mask_of(usable_cores());
  const std::vector<cpu_set_t> masks = node.all_gather(mine);
  const auto same = [&](const cpu_set_t& mask) { return CPU_EQUAL(&mask, &mine); };
  return divide_cores(usable_cores(),
                      std::count_if(masks.begin(), masks.begin() + node.rank(), same),
                      std::count_if(masks.begin(), masks.end(), same));
}

bool pin_threads(const CoreShare& share, int threads) {
  omp_set_dynamic(0);
  omp_set_num_threads(threads);
  if (std::getenv("OMP_PROC_BIND") || std::getenv("OMP_PLACES")) return false;

  const bool fits = share.exclusive && threads <= share.threads();
  bool pinned = fits;
#pragma omp parallel reduction(&& : pinned)
  {
    // Threads that do not fit get the whole mask back, in case an earlier call pinned them.
    const cpu_set_t mask = fits ? mask_of(std::span(share.cores).subspan(omp_get_thread_num(), 1))
                                : mask_of(usable_cores());
    pinned = sched_setaffinity(0, sizeof mask, &mask) == 0 && fits;
  }
  return pinned;
}

void unpin_thread(const CoreShare& share) {
  const cpu_set_t mask = mask_of(share.cores);
  sched_setaffinity(0, sizeof mask, &mask);
}

}  // namespace hlogn::platform
