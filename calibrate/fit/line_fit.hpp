#pragma once

#include <span>

#include <hlogn/calibrate/fit_curve.hpp>

namespace hlogn {

/// Refines `range`'s base and slope with Ceres, under a Cauchy loss on logarithmic residuals whose
/// usual size is `noise`. The uncertainties returned are those for residuals of unit spread.
[[nodiscard]] Range refine_line(std::span<const Timing> timings, Range range, double noise);

}  // namespace hlogn
