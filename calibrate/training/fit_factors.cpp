#include "training/fit_factors.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include <Eigen/Cholesky>
#include <ceres/loss_function.h>
#include <ceres/problem.h>
#include <ceres/sized_cost_function.h>
#include <ceres/solver.h>

#include <hlogn/calibrate/statistics.hpp>
#include <hlogn/estimate.hpp>

namespace hlogn {
namespace {

using training::Factors;
using training::kFactorCount;
using training::Response;
using training::Scatter;
using FactorVector = Eigen::Matrix<double, kFactorCount, 1>;

/// Residuals follow Student's t with so many degrees of freedom, since some runs are disturbed. A
/// normal distribution that has the same 90% interval is wider by the second figure.
constexpr double kTailFreedom = 4;
constexpr double kNormalOverScale = 1.3;
/// Assumed: runs whose slopes lie this near each other have errors with this correlation.
constexpr double kAlikeWithin = 0.1;
constexpr double kCorrelationOfAlike = 0.15;
constexpr std::size_t kMostCompared = 500;
/// Assumed: of the logarithm of a scatter, before the runs.
constexpr double kSpreadOfScatter = 0.4;
/// Assumed: a fit has left its runs behind if they lie so far from it, in the logarithm; and
/// how far a whole software may be from the priors'.
constexpr double kLeftBehind = 0.05;
constexpr double kMostFaster = 1.5;
constexpr double kMostSlower = 4;

/// What one run says of the factors.
struct Observation {
  enum class Of : std::uint8_t { Seconds, Peak, Fitting, Failing };
  Of of;
  const TrainingEvidence* evidence;
  double weight = 1;
  /// As they stood after the last solution.
  double overhead_part = 0;
  double scale = 1;
};

/// A residual in logarithms, and its slopes.
Response residual_of(const training::Runs& runs, Observation& seen, const Factors& factors) {
  const TrainingEvidence& run = *seen.evidence;
  using enum Observation::Of;
  Response response = seen.of == Seconds ? runs.seconds(run.run, factors, seen.overhead_part)
                      : seen.of == Peak
                          ? runs.peak(run.run, factors, run.count)
                          : runs.peak(run.run, factors, training::MemoryCount::Needed);
  const double target = seen.of == Seconds ? run.seconds
                        : seen.of == Peak  ? run.peak
                                           : runs.capacity();
  response.value = std::log(response.value / target);
  if (seen.of == Seconds || seen.of == Peak) return response;
  // A verdict says only on which side of the capacity the peak lay. Half the square of this
  // residual is the negative logarithm of its chance.
  constexpr double kSurelyRight = -7;
  constexpr double kSurelyWrong = 30;
  const double side = seen.of == Fitting ? 1 : -1;
  const double beyond = side * response.value / seen.scale;
  if (beyond < kSurelyRight) return {};
  const double within = std::min(beyond, kSurelyWrong);
  const double chance = normal_below(-within);
  const double root = std::sqrt(-2 * std::log(chance));
  const double density = std::exp(-within * within / 2) / std::sqrt(2 * std::numbers::pi);
  response.value = (root + beyond - within) * seen.scale;
  for (double& slope : response.slopes) slope *= side * density / chance / root;
  return response;
}

/// The unknowns are the factors' logarithms, in standard deviations from their priors.
Factors factors_at(const training::Priors& priors, const double* unknowns) {
  Factors factors{};
  for (std::size_t f = 0; f < kFactorCount; ++f) {
    factors[f] = priors.values[f] * std::exp(priors.spreads[f] * unknowns[f]);
  }
  return factors;
}

class RunCost final : public ceres::SizedCostFunction<1, kFactorCount> {
 public:
  RunCost(const training::Runs& runs, const training::Priors& priors, const Observation& seen)
      : runs_(runs), priors_(priors), seen_(seen) {}

  bool Evaluate(const double* const* unknowns, double* residual, double** slopes) const override {
    Observation seen = seen_;
    const Response response = residual_of(runs_, seen, factors_at(priors_, unknowns[0]));
    residual[0] = response.value / seen.scale;
    for (std::size_t f = 0; slopes != nullptr && slopes[0] != nullptr && f < kFactorCount; ++f) {
      slopes[0][f] = response.slopes[f] * priors_.spreads[f] / seen.scale;
    }
    return std::isfinite(residual[0]);
  }

 private:
  const training::Runs& runs_;
  const training::Priors& priors_;
  Observation seen_;
};

class PriorCost final : public ceres::SizedCostFunction<kFactorCount, kFactorCount> {
 public:
  bool Evaluate(const double* const* unknowns, double* residuals, double** slopes) const override {
    std::copy_n(unknowns[0], kFactorCount, residuals);
    if (slopes != nullptr && slopes[0] != nullptr) {
      Eigen::Map<Eigen::Matrix<double, kFactorCount, kFactorCount>>(slopes[0]).setIdentity();
    }
    return true;
  }
};

class FactorFit {
 public:
  FactorFit(const training::Runs& runs, std::span<const TrainingEvidence> evidence,
            const training::Priors& priors)
      : runs_(runs), priors_(priors), scatter_(priors_.scatter) {
    using enum Observation::Of;
    for (const TrainingEvidence& run : evidence) {
      if (run.seconds > 0) seen_.push_back({Seconds, &run});
      if (run.peak > 0) seen_.push_back({Peak, &run});
      if (runs.capacity() > 0 && (run.seconds == 0 || run.states_recomputation)) {
        seen_.push_back({run.seconds > 0 ? Fitting : Failing, &run});
      }
    }
    for (const Observation::Of kind : {Seconds, Peak, Fitting, Failing}) weigh(kind);
    rescale();
  }

  TrainingFit run() {
    solve_from_several_starts();
    for (int round = 0; round < 2; ++round) {
      rescale();
      learn_scatter();
      rescale();
      solve(unknowns_);
    }
    rescale();
    return summary();
  }

  /// The logarithm by which the timed runs take longer than the present factors say: its median,
  /// and the mean of its size.
  [[nodiscard]] double shortfall() const {
    const std::vector<double> all = residuals_of_times();
    return all.empty() ? 0 : -median(all);
  }
  [[nodiscard]] double misfit() const {
    constexpr double kWild = 0.5;
    const std::vector<double> all = residuals_of_times();
    double mean = 0;
    for (const double residual : all) mean += std::min(std::abs(residual), kWild) / all.size();
    return mean;
  }

 private:
  [[nodiscard]] std::vector<double> residuals_of_times() const {
    std::vector<double> all;
    for (std::size_t i = 0; i < seen_.size(); ++i) {
      if (seen_[i].of == Observation::Of::Seconds) all.push_back(residuals_[i]);
    }
    return all;
  }

  /// The model errs alike in runs that follow the factors alike, so each counts for less the more
  /// such there are. Repeats, which it cannot tell apart, count as one.
  void weigh(Observation::Of kind) {
    std::vector<Observation*> members;
    std::vector<Response> responses;
    std::map<double, int> repeats;
    for (Observation& seen : seen_) {
      if (seen.of != kind) continue;
      const TrainingEvidence& run = *seen.evidence;
      members.push_back(&seen);
      responses.push_back(kind == Observation::Of::Seconds
                              ? runs_.seconds(run.run, priors_.values, seen.overhead_part)
                              : runs_.peak(run.run, priors_.values, run.count));
      ++repeats[responses.back().value];
    }
    // A sample of the others keeps this from growing with the square of the runs.
    const std::size_t stride = 1 + members.size() / kMostCompared;
    const bool verdicts = kind >= Observation::Of::Fitting;
    for (std::size_t i = 0; i < members.size(); ++i) {
      double alike = 0;
      for (std::size_t j = i % stride; j < members.size(); j += stride) {
        if (responses[j].value == responses[i].value) continue;
        // Verdicts are alike only if they also lie equally near the capacity.
        double squared =
            verdicts ? std::pow(std::log(responses[j].value / responses[i].value), 2) : 0;
        for (std::size_t f = 0; f < kFactorCount; ++f) {
          squared += std::pow(responses[j].slopes[f] - responses[i].slopes[f], 2);
        }
        alike += std::exp(-squared / (2 * kAlikeWithin * kAlikeWithin)) * stride /
                 repeats[responses[j].value];
      }
      members[i]->weight = 1 / (1 + kCorrelationOfAlike * alike) / repeats[responses[i].value];
    }
  }

  [[nodiscard]] static double scale_of(const Observation& seen, const Scatter& scatter) {
    return (seen.of == Observation::Of::Seconds ? scatter.of_step(seen.overhead_part)
                                                : scatter.memory) /
           kNormalOverScale;
  }

  /// Takes the residuals, the scales and the covariance at the present unknowns.
  void rescale() {
    const Factors factors = factors_at(priors_, unknowns_.data());
    Eigen::MatrixXd precision = Eigen::MatrixXd::Identity(kFactorCount, kFactorCount);
    std::vector<FactorVector> rows;
    residuals_.clear();
    for (Observation& seen : seen_) {
      seen.scale = scale_of(seen, scatter_);
      const Response response = residual_of(runs_, seen, factors);
      seen.scale = scale_of(seen, scatter_);
      residuals_.push_back(response.value);
      const double trust = kTailFreedom / (kTailFreedom + std::pow(response.value / seen.scale, 2));
      FactorVector& row = rows.emplace_back();
      for (int f = 0; f < kFactorCount; ++f) {
        row[f] = response.slopes.at(f) * priors_.spreads.at(f) * std::sqrt(seen.weight * trust) /
                 (seen.scale * kNormalOverScale);
      }
      precision += row * row.transpose();
    }
    covariance_ = precision.llt().solve(Eigen::MatrixXd::Identity(kFactorCount, kFactorCount));
    leverages_.clear();
    for (const FactorVector& row : rows) leverages_.push_back(row.dot(covariance_ * row));
  }

  /// Returns the cost.
  double solve(Factors& unknowns) const {
    ceres::Problem problem;
    problem.AddResidualBlock(new PriorCost, nullptr, unknowns.data());
    for (const Observation& seen : seen_) {
      problem.AddResidualBlock(
          new RunCost(runs_, priors_, seen),
          new ceres::ScaledLoss(new ceres::CauchyLoss(std::sqrt(kTailFreedom)),
                                seen.weight * (1 + 1 / kTailFreedom), ceres::TAKE_OWNERSHIP),
          unknowns.data());
    }
    ceres::Solver::Options options;
    options.linear_solver_type = ceres::DENSE_NORMAL_CHOLESKY;
    options.logging_type = ceres::SILENT;
    options.max_num_iterations = 30;
    options.function_tolerance = 1e-4;
    options.initial_trust_region_radius = 10;
    ceres::Solver::Summary summary;
    ceres::Solve(options, &problem, &summary);
    return summary.IsSolutionUsable() ? summary.final_cost : HUGE_VAL;
  }

  /// The host's time and NCCL's latency are hidden until they are large, and have no slope there.
  void solve_from_several_starts() {
    double least = solve(unknowns_);
    for (const training::Factor hidden : {training::kLaunches, training::kStall, training::kHop}) {
      Factors start = unknowns_;
      start.at(hidden) += 2;
      if (const double cost = solve(start); cost < least)
        std::tie(least, unknowns_) = std::pair(cost, start);
    }
  }

  /// A run that the fit has followed closely says little of the scatter.
  [[nodiscard]] double cost_of(const Scatter& scatter) const {
    double cost = 0;
    for (const auto member : {&Scatter::compute, &Scatter::overhead, &Scatter::memory}) {
      cost +=
          std::pow(std::log(scatter.*member / priors_.scatter.*member) / kSpreadOfScatter, 2) / 2;
    }
    for (std::size_t i = 0; i < seen_.size(); ++i) {
      if (seen_[i].of >= Observation::Of::Fitting) continue;
      const double scale = scale_of(seen_[i], scatter);
      const double free = std::max(1 - leverages_[i], 0.01);
      const double squared = std::pow(residuals_[i] / scale, 2) / free;
      cost += seen_[i].weight * free *
              (std::log(scale) + (kTailFreedom + 1) / 2 * std::log1p(squared / kTailFreedom));
    }
    return cost;
  }

  void learn_scatter() {
    double least = cost_of(scatter_);
    for (const double step : {2.0, 1.5, 1.5, 1.2, 1.2, 1.1, 1.05}) {
      for (const auto member : {&Scatter::compute, &Scatter::overhead, &Scatter::memory}) {
        for (const double factor : {step, 1 / step}) {
          Scatter other = scatter_;
          other.*member *= factor;
          if (const double cost = cost_of(other); cost < least) {
            std::tie(least, scatter_) = std::pair(cost, other);
          }
        }
      }
    }
  }

  [[nodiscard]] TrainingFit summary() const {
    TrainingFit fit{.names = training::factor_names(),
                    .compute_scatter = scatter_.compute,
                    .overhead_scatter = scatter_.overhead,
                    .memory_scatter = scatter_.memory};
    const Factors factors = factors_at(priors_, unknowns_.data());
    fit.values.assign(factors.begin(), factors.end());
    for (int i = 0; i < kFactorCount; ++i) {
      for (int j = 0; j < kFactorCount; ++j) {
        fit.covariance.push_back(covariance_(i, j) * priors_.spreads.at(i) * priors_.spreads.at(j));
      }
    }
    std::vector<double> errors;
    for (std::size_t i = 0; i < seen_.size(); ++i) {
      using enum Observation::Of;
      if (seen_[i].of == Peak || seen_[i].of == Failing) ++fit.memory_runs;
      if (seen_[i].of != Seconds) continue;
      errors.push_back(std::abs(std::expm1(residuals_[i])));
      fit.most_gpus = std::max(fit.most_gpus, seen_[i].evidence->gpus);
    }
    fit.timed_runs = static_cast<int>(errors.size());
    if (!errors.empty()) fit.median_error = median(errors);
    // The interval must reach runs that the fit could not follow.
    const double unexplained = std::min(std::abs(shortfall()), 1.0);
    fit.compute_scatter = std::max(fit.compute_scatter, unexplained);
    fit.overhead_scatter = std::max(fit.overhead_scatter, unexplained);
    return fit;
  }

  const training::Runs& runs_;
  training::Priors priors_;
  Scatter scatter_;
  std::vector<Observation> seen_;
  Factors unknowns_{};
  std::vector<double> residuals_;
  std::vector<double> leverages_;
  Eigen::MatrixXd covariance_;
};

}  // namespace

TrainingFit fit_factors(const training::Runs& runs, std::span<const TrainingEvidence> evidence) {
  training::Priors priors = runs.priors();
  FactorFit near_priors(runs, evidence, priors);
  const double shift = near_priors.shortfall();
  TrainingFit fit = near_priors.run();
  if (near_priors.misfit() < kLeftBehind || shift < -std::log(kMostFaster) ||
      shift > std::log(kMostSlower)) {
    return fit;
  }
  // The fit took runs for disturbed. They may instead show a software that is slower or faster in
  // all than its priors allow, and then it is not known in what it is most so.
  for (const training::Factor own :
       {training::kProducts, training::kAttention, training::kPointwise, training::kOptimizer,
        training::kLaunches}) {
    priors.values.at(own) *= std::exp(shift);
    priors.spreads.at(own) = std::hypot(priors.spreads.at(own), shift / 4);
  }
  FactorFit shifted(runs, evidence, priors);
  const TrainingFit other = shifted.run();
  return shifted.misfit() < near_priors.misfit() / 2 ? other : fit;
}

}  // namespace hlogn
