// Copies between host and GPU, and within the GPU.

#include <cstring>

#include <hlogn/platform/cuda.hpp>

#include "series.hpp"

namespace hlogn::probes {
namespace {

using platform::check_cuda;

/// Copies reach their full rate much later than messages do.
constexpr std::size_t kCopyPerMessage = 32;

void measure_copies(const Context& context, const char* memory, void* to, const void* from,
                    std::size_t most, bool asynchronous) {
  const platform::Stream stream = platform::make_stream();
  const auto start = [&](std::size_t bytes) {
    check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream.get()));
  };
  const auto finish = [&] { check_cuda(cudaStreamSynchronize(stream.get())); };
  const auto one_by_one = [&](std::size_t bytes, int repeats) {
    return time_each(repeats, [&] {
      start(bytes);
      finish();
    });
  };
  context.measure_sweep(alone(), {"copy", memory}, most, one_by_one, {.seconds_per_size = 0.02});
  if (!asynchronous) return;

  const auto queued = [&](std::size_t bytes, int repeats) {
    const double one = one_by_one(bytes, 1);
    const platform::Timer timer;
    for (int i = 0; i <= repeats; ++i) start(bytes);
    finish();
    return (timer.seconds() - one) / repeats;
  };
  context.measure(alone(), {"stream", memory}, sizes_up_to(most), queued,
                  {.sample_seconds = 1e-3, .seconds_per_size = 0.01});
  const auto call_alone = [&](std::size_t bytes, int repeats) {
    const double each = time_each(repeats, [&] { start(bytes); });
    finish();
    return each;
  };
  context.measure(alone(), {"send_overhead", memory}, sizes_up_to(context.max_bytes, 8), call_alone,
                  {.most_repeats = 8, .tolerance = 0.03, .most_samples = 15});
}

}  // namespace

void probe_gpu_copies(const Context& context) {
  context.on_first([&] {
    const std::size_t most = context.sizes.empty() ? std::min(context.max_bytes * kCopyPerMessage,
                                                              platform::free_device_bytes() / 4)
                                                   : context.max_bytes;
    const platform::DeviceBuffer<char> device(most);
    const platform::DeviceBuffer<char> other(most);
    const platform::PinnedBuffer<char> pinned(most);
    std::memset(pinned.data(), 1, most);
    std::vector<char> pageable(most, 1);
    measure_copies(context, "h2d", device.data(), pinned.data(), most, true);
    measure_copies(context, "d2h", pinned.data(), device.data(), most, true);
    measure_copies(context, "d2d", other.data(), device.data(), most, true);
    measure_copies(context, "h2d.pageable", device.data(), pageable.data(), most / 2, false);
    measure_copies(context, "d2h.pageable", pageable.data(), device.data(), most / 2, false);
  });
}

void probe_gpu_link(const Context& context) {
  constexpr std::size_t kBytes = 64 << 20;
  const platform::DeviceBuffer<char> device(kBytes);
  const platform::PinnedBuffer<char> pinned(kBytes);
  std::memset(pinned.data(), 1, kBytes);
  Context one_size = context;
  one_size.sizes = {kBytes};
  measure_copies(one_size, "h2d", device.data(), pinned.data(), kBytes, false);
  measure_copies(one_size, "d2h", pinned.data(), device.data(), kBytes, false);
}

}  // namespace hlogn::probes
