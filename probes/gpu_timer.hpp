#pragma once

#include <hlogn/platform/cuda.hpp>

namespace hlogn::probes {

/// Times what `enqueue` queues by the device's own clock.
class DeviceTimer {
 public:
  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

  template <class Enqueue>
  double seconds(const Enqueue& enqueue) {
    platform::check_cuda(cudaEventRecord(start_.get(), stream()));
    enqueue();
    platform::check_cuda(cudaEventRecord(stop_.get(), stream()));
    return platform::seconds_between(start_, stop_);
  }

  [[nodiscard]] platform::Graph capture(const std::function<void()>& enqueue) const {
    return platform::capture_graph(stream_, enqueue);
  }

 private:
  platform::Stream stream_ = platform::make_stream();
  platform::Event start_ = platform::make_event();
  platform::Event stop_ = platform::make_event();
};

}  // namespace hlogn::probes
