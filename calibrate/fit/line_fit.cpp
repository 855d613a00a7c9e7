#include "fit/line_fit.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <ceres/loss_function.h>
#include <ceres/problem.h>
#include <ceres/sized_cost_function.h>
#include <ceres/solver.h>

namespace hlogn {
namespace {

/// In units of the noise: 95% as efficient as least squares where there is no outlier.
constexpr double kCauchyScale = 2.385;
constexpr double kCauchyEfficiency = 0.95;

/// log(predicted / measured), with predicted = offset + p[0] * a + p[1] * b.
class LogResidual final : public ceres::SizedCostFunction<1, 2> {
 public:
  LogResidual(double offset, double a, double b) : offset_(offset), a_(a), b_(b) {}

  bool Evaluate(double const* const* parameters, double* residual,
                double** jacobians) const override {
    const double ratio = offset_ + parameters[0][0] * a_ + parameters[0][1] * b_;
    *residual = std::log(ratio);
    if (jacobians != nullptr && jacobians[0] != nullptr) {
      jacobians[0][0] = a_ / ratio;
      jacobians[0][1] = b_ / ratio;
    }
    return ratio > 0;
  }

 private:
  double offset_, a_, b_;
};

}  // namespace

Range refine_line(std::span<const Timing> timings, Range range, double noise) {
  // Both unknowns are scaled to about 1: seconds and seconds a byte differ by many decades.
  const double base_unit = range.base.value + timings.front().explained;
  const double slope_unit = (range.at(timings.back().bytes) + timings.back().explained) /
                            (timings.back().bytes - range.from);
  std::array<double, 2> p{range.base.value / base_unit, range.per_byte.value / slope_unit};

  ceres::Problem problem;
  std::vector<const LogResidual*> residuals;
  auto* loss = new ceres::CauchyLoss(kCauchyScale * noise);  // The problem owns what it is given.
  for (const Timing& t : timings) {
    auto* residual = new LogResidual(t.explained / t.seconds, base_unit / t.seconds,
                                     (t.bytes - range.from) * slope_unit / t.seconds);
    problem.AddResidualBlock(residual, loss, p.data());
    residuals.push_back(residual);
  }
  problem.SetParameterLowerBound(p.data(), 0, std::min(1e-3, p[0]));
  problem.SetParameterLowerBound(p.data(), 1, 0);
  ceres::Solver::Options options;
  options.linear_solver_type = ceres::DENSE_QR;
  options.logging_type = ceres::SILENT;
  options.function_tolerance = 1e-10;
  ceres::Solver::Summary summary;
  ceres::Solve(options, &problem, &summary);

  // The inverse of J'J over the points that the loss did not reject. The small ridge leaves a
  // direction that they cannot identify with a huge, but finite, uncertainty.
  constexpr double kRidge = 1e-4;
  double aa = kRidge, ab = 0, bb = kRidge;
  for (const LogResidual* residual : residuals) {
    double value = 0;
    std::array<double, 2> gradient{};
    const double* parameters = p.data();
    double* jacobian = gradient.data();
    residual->Evaluate(&parameters, &value, &jacobian);
    const double excess = std::abs(value) / (2 * kCauchyScale * noise);
    const double weight = kCauchyEfficiency / std::max(excess * excess, 1.0);
    aa += weight * gradient[0] * gradient[0];
    ab += weight * gradient[0] * gradient[1];
    bb += weight * gradient[1] * gradient[1];
  }
  const double determinant = aa * bb - ab * ab;
  range.base = {p[0] * base_unit, std::sqrt(bb / determinant) * base_unit};
  range.per_byte = {p[1] * slope_unit, std::sqrt(aa / determinant) * slope_unit};
  range.correlation = -ab / std::sqrt(aa * bb);
  return range;
}

}  // namespace hlogn
