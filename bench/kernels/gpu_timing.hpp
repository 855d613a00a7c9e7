#pragma once

#include <algorithm>
#include <array>
#include <functional>

#include <hlogn/platform/cuda.hpp>

namespace hlogn::bench {

/// The device's time for one call of `enqueue`: the median of several batches.
inline double median_seconds(const platform::Stream& stream, const std::function<void()>& enqueue) {
  constexpr int batch = 20;
  const platform::Event start = platform::make_event();
  const platform::Event stop = platform::make_event();
  enqueue();
  std::array<double, 9> samples{};
  for (double& sample : samples) {
    platform::check_cuda(cudaEventRecord(start.get(), stream.get()));
    for (int i = 0; i < batch; ++i) enqueue();
    platform::check_cuda(cudaEventRecord(stop.get(), stream.get()));
    sample = platform::seconds_between(start, stop) / batch;
  }
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

/// The rate at which a kernel that does nothing else reads the GPU's memory.
[[nodiscard]] double read_bytes_per_second(const platform::Stream& stream, int multiprocessors);

}  // namespace hlogn::bench
