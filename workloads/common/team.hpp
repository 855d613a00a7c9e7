#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include <hlogn/platform/timer.hpp>

#include "common/threads.hpp"

namespace hlogn::workloads {

/// A rank's threads when they share one piece of work with its GPU. It adds up each side's time.
class Team {
 public:
  /// With a GPU, the calling thread drives it, beside the workers.
  Team(int workers, bool has_gpu)
      : first_worker_(has_gpu ? 1 : 0), ends_(workers + first_worker_) {}

  [[nodiscard]] int workers() const { return static_cast<int>(ends_.size()) - first_worker_; }
  [[nodiscard]] double cpu_seconds() const { return cpu_seconds_; }
  [[nodiscard]] double gpu_seconds() const { return gpu_seconds_; }
  void clear_times() { cpu_seconds_ = gpu_seconds_ = 0; }

  /// Calls drive_gpu() and each work(worker) at once, and waits for them all. A worker is always
  /// the same thread, so it finds its data near its core.
  void run(const std::function<void()>& drive_gpu, const std::function<void(int)>& work) {
    const platform::Timer timer;
    on_threads(static_cast<int>(ends_.size()), [&](int thread) {
      thread < first_worker_ ? drive_gpu() : work(thread - first_worker_);
      ends_[thread] = timer.seconds();
    });
    if (first_worker_ > 0) gpu_seconds_ += ends_.front();
    if (workers() > 0)
      cpu_seconds_ += *std::max_element(ends_.begin() + first_worker_, ends_.end());
  }

 private:
  int first_worker_;
  std::vector<double> ends_;
  double cpu_seconds_ = 0;
  double gpu_seconds_ = 0;
};

}  // namespace hlogn::workloads
