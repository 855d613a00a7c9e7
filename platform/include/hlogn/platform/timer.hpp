#pragma once

#include <chrono>

namespace hlogn::platform {

/// A monotonic stopwatch that starts when it is made. A reading costs about 30 ns.
class Timer {
 public:
  [[nodiscard]] double seconds() const { return Seconds(Clock::now() - start_).count(); }

  /// Returns the seconds so far and starts again, with one reading of the clock.
  double lap() {
    const auto previous = start_;
    start_ = Clock::now();
    return Seconds(start_ - previous).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  Clock::time_point start_ = Clock::now();
};

}  // namespace hlogn::platform
