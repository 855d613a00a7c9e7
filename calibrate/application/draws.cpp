#include "application/draws.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include <Eigen/Cholesky>
#include <ceres/cost_function.h>
#include <ceres/problem.h>
#include <ceres/solver.h>

#include <hlogn/deviations.hpp>

namespace hlogn {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Vector = Eigen::VectorXd;

/// Timers are compared in logarithms, where shares below this would weigh too much.
constexpr double kLeastShare = 0.01;
/// Runs scatter as Student's t with these degrees of freedom, so a wild one does little harm.
constexpr double kFreedom = 4;
/// What the phases leave unexplained changes smoothly, over about this many doublings.
constexpr double kMisfitDoublings = 3;
/// Its correlation between two clusters with the same processor.
constexpr double kSharedMisfit = 0.8;
/// The part of a timer's error at one scale that its neighbours do not share.
constexpr double kOwnTimerError = 0.3;

/// The unknowns each have a standard normal prior, and add to the logarithms of some factors.
class Unknowns {
 public:
  explicit Unknowns(const PhaseFit& fit) : fit_(fit) {
    namespace d = deviation;
    const auto any = [](auto) { return true; };
    const auto sends = [&](std::size_t p) { return fit.phases[p].kind == PhaseKind::Messages; };
    const auto computes = [&](std::size_t p) { return fit.phases[p].kind == PhaseKind::Computing; };
    add(fit.whole_spread, any, any);
    add(fit.kernel_spreads[0], any, std::not_fn(sends));
    add(d::kMessagesOfInput, any, sends);
    const Eigen::Index of_phases = size();
    add_each([&](std::size_t p) { return fit.phases[p].spread; }, any);
    loosen_local_phases(of_phases);
    add(fit.overhead_spread, any, std::not_fn(computes));
    for (std::size_t c = 1; c < fit.processors.size(); ++c) {
      const auto here = [&](std::size_t other) { return other == c; };
      add(d::kOtherCluster, here, any);
      add(d::kOverheadOnOtherCluster, here, std::not_fn(computes));
      add_each([&](std::size_t p) { return computes(p) ? 0 : d::kOverheadOnOtherCluster; }, here);
      if (fit.processors[c] != c) continue;
      const auto alike = [&](std::size_t other) { return fit.processors[other] == c; };
      add(fit.kernel_spreads[c], alike, std::not_fn(sends));
      add_each([&](std::size_t p) { return computes(p) ? d::kKernelOnOtherProcessor : 0; }, alike);
    }
  }

  [[nodiscard]] Eigen::Index size() const { return effects_[0].cols(); }
  /// By phase and unknown.
  [[nodiscard]] const Matrix& effects(std::size_t cluster) const { return effects_[cluster]; }

 private:
  void add(double spread, auto on_cluster, auto on_phase) {
    if (spread == 0) return;
    effects_.resize(fit_.processors.size());
    for (std::size_t c = 0; c < effects_.size(); ++c) {
      Matrix& effects = effects_[c];
      effects.conservativeResize(std::ssize(fit_.phases), effects.cols() + 1);
      for (Eigen::Index p = 0; p < effects.rows(); ++p) {
        effects(p, effects.cols() - 1) = on_cluster(c) && on_phase(p) ? spread : 0;
      }
    }
  }

  void add_each(auto spread_of, auto on_cluster) {
    for (std::size_t p = 0; p < fit_.phases.size(); ++p) {
      add(spread_of(p), on_cluster, [&](std::size_t other) { return other == p; });
    }
  }

  /// The unknowns from `first` on reach a local phase on another processor only in part, as they do
  /// where a fit is carried to one.
  void loosen_local_phases(Eigen::Index first) {
    for (std::size_t c = 0; c < effects_.size(); ++c) {
      for (Eigen::Index p = 0; p < effects_[c].rows(); ++p) {
        if (fit_.processors[c] == 0 || !fit_.phases[p].local) continue;
        effects_[c].row(p).tail(size() - first) *= deviation::kCarriedMisfit;
      }
    }
  }

  const PhaseFit& fit_;
  std::vector<Matrix> effects_;
};

/// log(modelled / measured) of each run, and then of each timer's share.
struct Errors {
  Vector values;
  Matrix slopes;
  /// For each run, the share of all that is no computing.
  Vector overhead;
};

class Sampler {
 public:
  explicit Sampler(const PhaseFit& fit) : fit_(fit), unknowns_(fit), runs_(std::ssize(fit.runs)) {
    for (Eigen::Index i = 0; i < runs_; ++i) {
      if (fit.runs[i].timer_share) timed_.push_back(i);
    }
  }

  Draws draw(int pairs) {
    Draws draws = find_likeliest();
    draws.factors.resize(fit_.processors.size());
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the draws must repeat
    std::normal_distribution<double> normal;
    for (int pair = 0; pair < pairs; ++pair) {
      Vector centre(unknowns_.size());
      Vector noise(whitening_.rows());
      for (double& value : centre) value = normal(random);
      for (double& value : noise) value = normal(random);
      for (const double sign : {1.0, -1.0}) {
        Vector x = levelled(sign * centre);
        solve(x, sign * centre, sign * noise);
        for (std::size_t c = 0; c < draws.factors.size(); ++c) {
          const Vector factors = factors_at(x, c);
          draws.factors[c].emplace_back(factors.begin(), factors.end());
        }
      }
    }
    return draws;
  }

 private:
  /// The whitened errors, and below them the unknowns' distances from their priors.
  class Residuals final : public ceres::CostFunction {
   public:
    Residuals(const Sampler& sampler, const Vector& centre, const Vector& noise)
        : sampler_(sampler), centre_(centre), noise_(noise) {
      set_num_residuals(static_cast<int>(noise.size() + centre.size()));
      mutable_parameter_block_sizes()->push_back(static_cast<int>(centre.size()));
    }

    bool Evaluate(double const* const* parameters, double* residuals,
                  double** jacobians) const override {
      const Eigen::Index size = centre_.size();
      const Vector x = Eigen::Map<const Vector>(parameters[0], size);
      const Errors errors = sampler_.errors_at(x);
      if (!errors.values.allFinite()) return false;
      Eigen::Map<Vector> all(residuals, num_residuals());
      all.head(noise_.size()) = sampler_.whitening_ * errors.values + noise_;
      all.tail(size) = x - centre_;
      if (jacobians != nullptr && jacobians[0] != nullptr) {
        Eigen::Map<Matrix> slopes(jacobians[0], num_residuals(), size);
        slopes.topRows(noise_.size()) = sampler_.whitening_ * errors.slopes;
        slopes.bottomRows(size).setIdentity();
      }
      return true;
    }

   private:
    const Sampler& sampler_;
    const Vector& centre_;
    const Vector& noise_;
  };

  [[nodiscard]] Vector factors_at(const Vector& x, std::size_t cluster) const {
    return (unknowns_.effects(cluster) * x).array().exp();
  }

  [[nodiscard]] Errors errors_at(const Vector& x) const {
    const Eigen::Index rows = runs_ + std::ssize(timed_);
    Errors errors{Vector(rows), Matrix::Zero(rows, x.size()), Vector::Zero(runs_)};
    Eigen::Index timer = runs_;
    for (Eigen::Index i = 0; i < runs_; ++i) {
      const Observed& run = fit_.runs[i];
      const Matrix& effects = unknowns_.effects(run.cluster);
      Vector shares = factors_at(x, run.cluster);
      for (Eigen::Index p = 0; p < shares.size(); ++p) shares[p] *= run.expected[p];
      errors.values[i] = std::log(shares.sum() / run.seconds);
      shares /= shares.sum();
      double timed = 0;
      for (Eigen::Index p = 0; p < shares.size(); ++p) {
        errors.slopes.row(i) += shares[p] * effects.row(p);
        if (fit_.phases[p].kind != PhaseKind::Computing) errors.overhead[i] += shares[p];
        if (!run.timer_share || !fit_.phases[p].in_timer) continue;
        timed += shares[p];
        errors.slopes.row(timer) += shares[p] * effects.row(p);
      }
      if (!run.timer_share) continue;
      errors.values[timer] = std::log((timed + kLeastShare) / (*run.timer_share + kLeastShare));
      errors.slopes.row(timer) -= timed * errors.slopes.row(i);
      errors.slopes.row(timer++) /= timed + kLeastShare;
    }
    return errors;
  }

  /// Moves the whole time, or else the kernels', to that of the first run.
  [[nodiscard]] Vector levelled(Vector x) const {
    const bool whole = fit_.whole_spread > fit_.kernel_spreads[0];
    x[whole ? 0 : 1] -=
        errors_at(x).values[0] / std::max(fit_.whole_spread, fit_.kernel_spreads[0]);
    return x;
  }

  /// Returns half the sum of squares.
  double solve(Vector& x, const Vector& centre, const Vector& noise) const {
    ceres::Problem problem;
    problem.AddResidualBlock(new Residuals(*this, centre, noise), nullptr, x.data());
    ceres::Solver::Options options;
    options.linear_solver_type = ceres::DENSE_NORMAL_CHOLESKY;
    options.logging_type = ceres::SILENT;
    options.function_tolerance = 1e-4;
    ceres::Solver::Summary summary;
    ceres::Solve(options, &problem, &summary);
    return summary.final_cost;
  }

  [[nodiscard]] double correlation(Eigen::Index i, Eigen::Index j) const {
    const Observed& a = fit_.runs[i];
    const Observed& b = fit_.runs[j];
    const double apart = std::abs(std::log2(a.cores / b.cores)) / kMisfitDoublings;
    const bool alike = fit_.processors[a.cluster] == fit_.processors[b.cluster];
    const double of_clusters = alike ? kSharedMisfit : deviation::kCarriedMisfit;
    return (1 + apart) * std::exp(-apart) * (a.cluster == b.cluster ? 1 : of_clusters);
  }

  [[nodiscard]] Matrix covariance(const Vector& overhead, const Vector& chance) const {
    namespace d = deviation;
    const Eigen::Index timers = std::ssize(timed_);
    Matrix all = Matrix::Zero(runs_ + timers, runs_ + timers);
    for (Eigen::Index i = 0; i < runs_; ++i) {
      for (Eigen::Index j = 0; j < runs_; ++j) {
        all(i, j) = correlation(i, j) *
                    (std::pow(d::kComputingMisfit, 2) * (1 - overhead[i]) * (1 - overhead[j]) +
                     std::pow(d::kOverheadMisfit, 2) * overhead[i] * overhead[j]);
      }
      all(i, i) += chance[i];
    }
    for (Eigen::Index i = 0; i < timers; ++i) {
      for (Eigen::Index j = 0; j < timers; ++j) {
        const double shared = i == j ? 1 : (1 - kOwnTimerError) * correlation(timed_[i], timed_[j]);
        all(runs_ + i, runs_ + j) = std::pow(d::kTimer, 2) * shared + std::pow(d::kTimerBias, 2);
      }
    }
    return all;
  }

  /// The errors' covariance depends on the overhead and on which runs are wild, so it takes passes.
  Draws find_likeliest() {
    constexpr int kPasses = 3;
    const Vector centre = Vector::Zero(unknowns_.size());
    Vector x = levelled(centre);
    Errors errors = errors_at(x);
    const Eigen::Index rows = errors.values.size();
    Vector wildness = Vector::Ones(runs_);
    Draws draws{.chance = std::vector<double>(runs_)};
    for (int pass = 0; pass < kPasses; ++pass) {
      Vector usual(runs_);
      for (Eigen::Index i = 0; i < runs_; ++i) {
        usual[i] = std::pow(std::hypot(deviation::kRunToRun, fit_.runs[i].scatter,
                                       deviation::kOverheadRunToRun * errors.overhead[i]),
                            2);
      }
      const Vector chance = usual.cwiseProduct(wildness);
      Matrix spread = covariance(errors.overhead, chance);
      whitening_ = spread.llt().matrixL().solve(Matrix::Identity(rows, rows));
      const double cost = solve(x, centre, Vector::Zero(rows));
      errors = errors_at(x);
      const Vector white = whitening_ * errors.values;
      for (Eigen::Index i = 0; i < runs_; ++i) {
        draws.chance[i] = -chance[i] * whitening_.col(i).dot(white);
        wildness[i] =
            std::max((kFreedom + std::pow(draws.chance[i], 2) / usual[i]) / (kFreedom + 1), 1.0);
      }
      const Matrix transposed = errors.slopes.transpose();
      spread += errors.slopes * transposed;
      draws.evidence = -cost - spread.llt().matrixLLT().diagonal().array().log().sum();
    }
    return draws;
  }

  const PhaseFit& fit_;
  const Unknowns unknowns_;
  const Eigen::Index runs_;
  /// The runs that have a timer.
  std::vector<Eigen::Index> timed_;
  Matrix whitening_;
};

}  // namespace

Draws draw_factors(const PhaseFit& fit, int pairs) { return Sampler(fit).draw(pairs); }

}  // namespace hlogn
