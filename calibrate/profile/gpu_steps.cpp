#include "profile/gpu_steps.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace hlogn {
namespace {

GpuProfile::Sum copies_of(const GpuProfile& gpu, const std::string& path) {
  const auto found = gpu.copies.find(path);
  return found == gpu.copies.end() ? GpuProfile::Sum{} : found->second;
}

double turns_of(const GpuProfile& gpu) { return std::max(gpu.waits.calls, 1.0); }

}  // namespace

Json gpu_steps(const GpuObserver& observe, const std::string& size) {
  // Empty for a figure that is always zero.
  const auto law = [&](std::span<const GrowthLaw> laws, const auto& figure) {
    const std::vector<Observation> observed = observe(figure);
    const bool none = std::ranges::all_of(observed, [](auto& at) { return at.value == 0; });
    return none ? "" : fit_growth(observed, laws).expression(size);
  };
  const auto staged = [&](const std::string& path) {
    return law(copy_size_laws(),
               [&](auto& gpu) { return copies_of(gpu, path).bytes / turns_of(gpu); });
  };
  const auto kernels = observe([](const GpuProfile& gpu) { return gpu.lone_seconds; });
  Json turn = Json::object().set("compute", "the GPU's kernels").set("device", "gpu");
  turn.set("seconds", fmt::format("{} / gpu_turns", fit_work(kernels).expression(size)));
  turn.set("launches", fit_growth(observe([](const GpuProfile& gpu) {
                                    // A graph of many kernels is one launch.
                                    const double launches =
                                        std::min(gpu.all_kernels().calls, gpu.queueing.calls);
                                    return launches / turns_of(gpu);
                                  }),
                                  constant_law())
                           .expression(size));
  turn.set_unless("copy_in", staged("h2d")).set_unless("copy_out", staged("d2h"));

  Json steps = Json::list();
  steps.push(Json::object().set("repeat", "gpu_turns").set("steps", Json::list().push(turn)));
  for (const char* direction : {"h2d", "d2h"}) {
    const std::string path = fmt::format("{}.pageable", direction);
    const std::string count =
        law(count_laws(), [&](auto& gpu) { return copies_of(gpu, path).calls; });
    const std::string bytes = law(copy_size_laws(), [&](auto& gpu) {
      return copies_of(gpu, path).bytes / std::max(copies_of(gpu, path).calls, 1.0);
    });
    if (bytes.empty()) continue;
    const Json copy =
        Json::object().set("copy", direction).set("host_memory", "pageable").set("bytes", bytes);
    steps.push(Json::object().set("repeat", whole(count)).set("steps", Json::list().push(copy)));
  }
  return steps;
}

}  // namespace hlogn
