#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <hlogn/estimate.hpp>

namespace hlogn {

/// Counts the changes to the formulas that cost a collective.
inline constexpr int kFormulas = 3;

/// What measurements of one collective showed: at each size, the algorithm whose cost follows them
/// best as the nodes grow, and how far they lie from that cost.
struct CollectiveFit {
  struct Point {
    std::int64_t nodes = 1;
    /// Measured over modelled time.
    double factor = 1;
    /// As measured; 0 in a file of version 1.
    double seconds = 0;
  };
  struct Size {
    double bytes = 0;
    /// An algorithm, or a library whose rules choose one.
    std::string algorithm;
    /// By rising nodes.
    std::vector<Point> points;
    /// Beyond the last point the factor grows as nodes^contention.
    double contention = 0;
    /// So much of the last factor's logarithm is put down to disturbance, and gone a doubling on.
    double disturbance = 0;
    /// Of the logarithm of a time: at a measured point, and what each doubling beyond adds.
    double sigma = 0;
    double sigma_per_doubling = 0;

    /// The value and the standard deviation of the factor's logarithm.
    [[nodiscard]] Estimate log_factor(double nodes) const;
  };

  std::string collective;
  std::string memory = "host";
  int ranks_per_node = 1;
  /// It is of the mean over ranks, which benchmarks print, and which with a root lies well before
  /// the last rank's finish. So it serves a lone collective, and never a workload.
  bool mean_only = false;
  /// The times follow no algorithm, or do not repeat.
  bool erratic = false;
  Origin origin;
  /// By rising bytes.
  std::vector<Size> sizes;
  /// Those that the factors are on. With other formulas they are worked out from the seconds.
  int formulas = kFormulas;
  /// A what-if has changed the Machine, so the factors hold and the seconds do not.
  bool changed = false;
  /// By how much it has slowed the links between GPUs.
  double peer_slowdown = 1;
};

}  // namespace hlogn
