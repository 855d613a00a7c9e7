#pragma once

#include <array>
#include <cmath>

#include <hlogn/estimate.hpp>
#include <hlogn/prediction.hpp>

namespace hlogn {

/// Errors from one source add up in full; those from different sources are independent.
enum class Source { Cpu, Gpu, Network, SharedMemory, Copy, Launch, Structure, Noise, Count };

/// Seconds on the critical path, by what they are spent on, with their uncertainty.
struct Cost {
  Breakdown parts;
  std::array<double, static_cast<std::size_t>(Source::Count)> sigma{};
  /// The seconds during which the rank's main thread could do nothing else.
  double busy = 0;

  [[nodiscard]] double total() const { return parts.total(); }

  [[nodiscard]] double total_sigma() const {
    double variance = 0;
    for (const double s : sigma) variance += s * s;
    return std::sqrt(variance);
  }

  void add(double Breakdown::* part, Source source, Estimate seconds) {
    parts.*part += seconds.value;
    widen(source, seconds.sigma);
  }

  void widen(Source source, double seconds) { sigma[static_cast<std::size_t>(source)] += seconds; }

  void add(const Cost& other, double times = 1) {
    for (const auto part : {&Breakdown::compute, &Breakdown::communication, &Breakdown::copies,
                            &Breakdown::launches, &Breakdown::waiting}) {
      parts.*part += other.parts.*part * times;
    }
    for (std::size_t i = 0; i < sigma.size(); ++i) sigma[i] += other.sigma[i] * times;
    busy += other.busy * times;
  }

  friend bool operator<(const Cost& a, const Cost& b) { return a.total() < b.total(); }
};

}  // namespace hlogn
