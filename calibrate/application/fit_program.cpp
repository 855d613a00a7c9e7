#include "application/fit_program.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include <hlogn/deviations.hpp>
#include <hlogn/predict.hpp>
#include <hlogn/units.hpp>

#include "application/draws.hpp"

namespace hlogn {
namespace {

/// With half as many, predictions move by a few percent from one seed to the next.
constexpr int kPairsOfDraws = 16;
/// An application's default size is that of a usual job on this many cores. Assumed: a GPU takes
/// the part of kCoresOfGpu, and people give a job of four times the cores twice the problem.
constexpr double kUsualCores = 1000;
constexpr double kCoresOfGpu = 30;
/// A size that is this far from the usual one is in some other unit.
constexpr double kOtherUnit = 1000;
/// Beyond the largest run, the time lies this far towards the curve's, in logarithms. The curve is
/// asked up to kDoublingsOfCurve.
constexpr double kCurveWeightStrong = 0.4;
constexpr double kCurveWeightWeak = 0.7;
constexpr int kDoublingsOfCurve = 4;
/// A curve that foresaw its own runs much better than this, which real runs hardly allow, has all
/// the say.
constexpr double kExactCurve = 0.01;
/// More than runs differ by chance.
constexpr double kClearlySlower = 1.15;

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// Turns logarithms into weights that add up to 1.
std::vector<double> weights_of(std::vector<double> logs) {
  const double most = std::ranges::max(logs);
  for (double& value : logs) value = std::exp(value - most);
  const double sum = std::reduce(logs.begin(), logs.end());
  for (double& value : logs) value /= sum;
  return logs;
}

/// The times of one step's phases on each cluster.
class PhaseTimes {
 public:
  PhaseTimes(const Workload& program, const ProgramRuns& runs) : size_(runs.size.value_or(1)) {
    for (const ClusterScales& cluster : runs.clusters) {
      Settings settings{{"steps", "1"}};
      if (program.parameter("mode") != nullptr) settings["mode"] = cluster.on_gpu ? "gpu" : "cpu";
      predictors_.emplace_back(*cluster.machine, program, settings);
    }
  }

  std::vector<double> at(std::size_t cluster, const Scale& scale) {
    predictors_[cluster].set("size", size_ * scale.point.load);
    std::vector<double> seconds;
    for (const PhaseTime& phase : predictors_[cluster].predict(scale.layout()).phases) {
      seconds.push_back(phase.seconds);
    }
    return seconds;
  }

 private:
  double size_;
  std::vector<Predictor> predictors_;
};

class ProgramFitter {
 public:
  explicit ProgramFitter(const ProgramRuns& runs)
      : runs_(runs), first_(runs.clusters.front()), habits_(find_habits()) {}

  FittedProgram fit() {
    std::vector<SizedApplication> sized;
    std::vector<double> evidence;
    for (const Workload& application : runs_.applications) {
      sized.push_back({&application, unit_of(application)});
      evidence.push_back(runs_.applications.size() > 1 ? evidence_of(sized.back()) : 0);
    }
    // Each pair of draws goes to the application that is then farthest below its weight.
    const std::vector<double> weights = weights_of(evidence);
    std::vector<double> owed = weights;
    std::vector<int> pairs(sized.size());
    for (int pair = 0; pair < kPairsOfDraws; ++pair) {
      const auto most = std::ranges::max_element(owed);
      *most -= 1.0 / kPairsOfDraws;
      ++pairs[most - owed.begin()];
    }
    FittedProgram result;
    std::vector<SizedApplication> chosen;
    for (std::size_t a = 0; a < sized.size(); ++a) {
      if (pairs[a] == 0) continue;
      chosen.push_back(sized[a]);
      result.weights.emplace_back(sized[a].application->name, 1.0 * pairs[a] / kPairsOfDraws);
    }
    std::erase(pairs, 0);
    result.workload = compose(chosen, habits_);
    draw(chosen, pairs, result.workload);
    return result;
  }

 private:
  [[nodiscard]] Habits find_habits() const {
    const Scale& largest = first_.scales.back();
    Habits habits{.size = runs_.size.value_or(1),
                  .steps = runs_.steps.value_or(1),
                  .facts = runs_.facts,
                  .threads = largest.threads,
                  .prefers_gpus = first_.on_gpu};
    if (runs_.scaling == Scaling::Weak) {
      // Programs that take cubes of ranks, say, fill their nodes unevenly.
      const double usual = largest.cores() / largest.point.nodes;
      const bool even = std::ranges::all_of(
          first_.scales, [&](const Scale& it) { return it.cores() == usual * it.point.nodes; });
      habits.parts = even ? "nodes" : fmt::format("ranks * threads / {}", usual);
    }
    for (const ClusterScales& cluster : runs_.clusters) {
      const NodeGroup& node = cluster.machine->groups.front();
      const Scale& last = cluster.scales.back();
      double& habit = cluster.on_gpu ? habits.ranks_per_gpu : habits.busy_cores;
      if (habit > 0) continue;
      habit = cluster.on_gpu ? 1.0 * last.ranks_per_node / node.gpus
                             : std::min(last.cores() / last.point.nodes / node.cores, 1.0);
    }
    return habits;
  }

  /// In the application's own units; in weak scaling, of a node.
  [[nodiscard]] double usual_size(const Workload& application) const {
    const auto cores = [&](const Scale& it) {
      return first_.on_gpu ? it.point.nodes * it.ranks_per_node * kCoresOfGpu : it.cores();
    };
    const double usual = parse_number(application.parameter("size")->fallback).value_or(1);
    const Scale& largest = first_.scales.back();
    if (runs_.scaling == Scaling::Weak) {
      return usual * cores(largest) / largest.point.nodes / kUsualCores;
    }
    return usual *
           std::sqrt(std::sqrt(cores(first_.scales.front()) * cores(largest)) / kUsualCores);
  }

  /// Runs say too little of a size that they do not give, so that is the usual one.
  [[nodiscard]] double unit_of(const Workload& application) const {
    const double usual = usual_size(application) / habits_.size;
    return runs_.size && (runs_.from_logs || std::max(usual, 1 / usual) < kOtherUnit) ? 1 : usual;
  }

  [[nodiscard]] double evidence_of(const SizedApplication& application) const {
    const Workload program = compose({application}, habits_);
    PhaseTimes times(program, runs_);
    return draw_factors(problem(program, times), 0).evidence;
  }

  [[nodiscard]] PhaseFit problem(const Workload& program, PhaseTimes& times) const {
    namespace d = deviation;
    PhaseFit fit{.whole_spread =
                     runs_.from_logs && runs_.steps ? d::kLoneFigure : d::kUnknownSteps};
    if (!runs_.size) fit.overhead_spread = d::kUnknownSize;
    const std::vector<PhaseKind> kinds = phase_kinds(program);
    for (std::size_t p = 0; p < kinds.size(); ++p) {
      const WorkloadPhase& phase = program.phases[p];
      fit.phases.push_back({kinds[p], phase.spread,
                            phase.in_timer.value_or(kinds[p] != PhaseKind::Computing),
                            phase.local});
    }
    for (std::size_t c = 0; c < runs_.clusters.size(); ++c) {
      const ClusterScales& cluster = runs_.clusters[c];
      fit.processors.push_back(first_with_processor(c));
      fit.kernel_spreads.push_back(c == 0 ? (cluster.on_gpu ? d::kOnGpu : d::kInput)
                                   : cluster.on_gpu == first_.on_gpu ? d::kOtherProcessor
                                                                     : d::kOnGpu);
      for (const auto* scales : {&cluster.scales, &cluster.other_layouts}) {
        for (const Scale& scale : *scales) {
          fit.runs.push_back({times.at(c, scale), scale.point.seconds, scale.timer_share,
                              scale.scatter, scale.cores(), c});
        }
      }
    }
    return fit;
  }

  [[nodiscard]] MachineIdentity identity(std::size_t cluster) const {
    return identity_of(*runs_.clusters[cluster].machine, runs_.clusters[cluster].on_gpu);
  }

  [[nodiscard]] std::size_t first_with_processor(std::size_t cluster) const {
    std::size_t first = 0;
    while (first < cluster && !same_processor(identity(first), identity(cluster))) ++first;
    return first;
  }

  /// Gives the program its fit. A draw is of one application, and leaves out the others' phases.
  void draw(const std::vector<SizedApplication>& applications, const std::vector<int>& pairs,
            Workload& program) {
    PhaseTimes times(program, runs_);
    const PhaseFit all = problem(program, times);
    WorkloadFit fit;
    for (std::size_t c = 0; c < runs_.clusters.size(); ++c) {
      fit.clusters.push_back({identity(c), runs_.clusters[c].on_gpu});
    }
    std::vector<double> chance(all.runs.size());
    std::ptrdiff_t begin = 0;
    for (std::size_t a = 0; a < applications.size(); ++a) {
      const std::ptrdiff_t end = begin + std::ssize(applications[a].application->phases) +
                                 (habits_.ranks_per_gpu > 0 ? 1 : 0);
      PhaseFit own = all;
      own.phases.assign(all.phases.begin() + begin, all.phases.begin() + end);
      for (Observed& run : own.runs) {
        run.expected = std::vector(run.expected.begin() + begin, run.expected.begin() + end);
      }
      const Draws draws = draw_factors(own, pairs[a]);
      for (std::size_t c = 0; c < fit.clusters.size(); ++c) {
        for (const std::vector<double>& factors : draws.factors[c]) {
          auto& among_all = fit.clusters[c].factors.emplace_back(program.phases.size());
          std::ranges::copy(factors, among_all.begin() + begin);
        }
      }
      for (std::size_t i = 0; i < chance.size(); ++i) {
        chance[i] += draws.chance[i] * pairs[a] / kPairsOfDraws;
      }
      begin = end;
    }
    add_misfits(all, chance, times, fit);
    for (FittedCluster& cluster : fit.clusters) {
      for (std::vector<double>& factors : cluster.factors) {
        for (std::size_t p = 0; p < factors.size(); ++p) factors[p] *= program.phases[p].factor;
      }
    }
    if (program.parameter("mode") != nullptr) fit.on_gpu = "on_gpu";
    if (runs_.scaling == Scaling::Strong) fit.load = fmt::format("size / {}", habits_.size);
    fit.away = fmt::format("abs(log2(size / {})){}", habits_.size,
                           habits_.ranks_per_gpu > 0 ? "" : " + 2 * abs(log2(speedup))");
    program.fit = std::move(fit);
  }

  static Misfit misfit_of(const Scale& scale, const std::vector<double>& expected,
                          const FittedCluster& cluster) {
    Misfit misfit{scale.point.nodes, scale.ranks_per_node, scale.threads,
                  std::abs(std::log2(scale.point.load))};
    for (const std::vector<double>& factors : cluster.factors) {
      misfit.of_draws.push_back(std::log(scale.point.seconds / dot(factors, expected)));
    }
    return misfit;
  }

  void add_misfits(const PhaseFit& all, const std::vector<double>& chance, PhaseTimes& times,
                   WorkloadFit& fit) const {
    std::size_t run = 0;
    for (std::size_t c = 0; c < fit.clusters.size(); ++c) {
      std::vector<Misfit>& misfits = fit.clusters[c].misfits;
      for (const Scale& scale : runs_.clusters[c].scales) {
        Misfit misfit = misfit_of(scale, all.runs[run++].expected, fit.clusters[c]);
        misfit.stands_alone = c == 0 && std::ranges::count(runs_.outliers, misfit.nodes) > 0;
        if (misfits.empty() || misfits.back().nodes < misfit.nodes) {
          misfits.push_back(std::move(misfit));
        } else if (misfit.away < misfits.back().away) {
          misfits.back() = std::move(misfit);
        }
      }
      c == 0 ? continue_beyond(chance[run - 1], times, fit.clusters[0])
             : borrow_shape(fit.clusters[0],
                            first_with_processor(c) == 0 && identity(c).cores == identity(0).cores,
                            fit.clusters[c]);
      for (const Scale& scale : runs_.clusters[c].other_layouts) {
        misfits.push_back(misfit_of(scale, all.runs[run++].expected, fit.clusters[c]));
        misfits.back().stands_alone = true;
      }
    }
  }

  /// The largest run's misfit goes on, less what is taken for chance, and the curve has its say.
  void continue_beyond(double chance, PhaseTimes& times, FittedCluster& cluster) const {
    const double weight =
        std::max(runs_.scaling == Scaling::Strong ? kCurveWeightStrong : kCurveWeightWeak,
                 1 / (1 + std::pow(runs_.curve_error / kExactCurve, 2)));
    const Misfit last = cluster.misfits.back();
    Scale scale = first_.scales.back();
    // A program that has begun to get slower is not expected to recover.
    const auto faster = [&](const Scale& it) {
      return it.point.load == 1 && kClearlySlower * it.point.seconds < scale.point.seconds;
    };
    const bool turned = runs_.scaling == Scaling::Strong && scale.point.load == 1 &&
                        std::ranges::any_of(first_.scales, faster);
    double least = turned ? scale.point.seconds : 0;
    if (turned) chance = 0;
    scale.point.load = 1;
    for (int doubling = 1; doubling <= kDoublingsOfCurve; ++doubling) {
      scale.point.nodes *= 2;
      if (scale.point.nodes > kMaxNodes) return;
      scale.point.seconds = runs_.curve(scale.point.nodes);
      Misfit next = misfit_of(scale, times.at(0, scale), cluster);
      double to_curve = 0;
      for (std::size_t d = 0; d < last.of_draws.size(); ++d) {
        to_curve += (next.of_draws[d] - last.of_draws[d] + chance) / last.of_draws.size();
      }
      next.away = last.away + doubling;
      next.of_draws = last.of_draws;
      for (double& value : next.of_draws) value -= chance;
      const double of_phases = scale.point.seconds / std::exp(to_curve);
      const double seconds = std::max(of_phases * std::exp(weight * to_curve), least);
      next.of_curve = std::log(seconds / of_phases);
      if (turned) least = seconds;
      cluster.misfits.push_back(std::move(next));
    }
  }

  /// Beyond its own runs, a further cluster's misfit changes with the scale as the first's does,
  /// which tells as much as a run half way there.
  static void borrow_shape(const FittedCluster& first, bool same_nodes, FittedCluster& cluster) {
    if (!same_nodes) return;
    const Misfit least = cluster.misfits.front();
    const Misfit most = cluster.misfits.back();
    const auto apart = [](const Misfit& a, const Misfit& b) {
      return std::abs(std::log2(a.nodes / b.nodes));
    };
    for (const Misfit& known : first.misfits) {
      if (known.stands_alone || (known.nodes >= least.nodes && known.nodes <= most.nodes)) continue;
      const Misfit& own = known.nodes < least.nodes ? least : most;
      const Misfit& beside = *std::ranges::min_element(first.misfits, {}, [&](const Misfit& it) {
        return std::pair(it.stands_alone, apart(it, own));
      });
      Misfit& next = cluster.misfits.emplace_back(own);
      next.nodes = known.nodes;
      next.away = own.away + apart(known, own) / 2;
      next.of_curve = known.of_curve - beside.of_curve;
      for (std::size_t d = 0; d < next.of_draws.size(); ++d) {
        next.of_draws[d] += known.of_draws[d] - beside.of_draws[d];
      }
    }
    std::ranges::sort(cluster.misfits, {}, &Misfit::nodes);
  }

  const ProgramRuns& runs_;
  const ClusterScales& first_;
  const Habits habits_;
};

}  // namespace

FittedProgram fit_program(const ProgramRuns& runs) { return ProgramFitter(runs).fit(); }

}  // namespace hlogn
