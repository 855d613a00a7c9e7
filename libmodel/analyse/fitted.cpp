#include "analyse/fitted.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include <fmt/format.h>

#include <hlogn/deviations.hpp>
#include <hlogn/predict.hpp>
#include <hlogn/stage_cost.hpp>

namespace hlogn {
namespace {

/// Two figures of one thing lie within this of each other, in logarithms.
constexpr double kSameFigure = 0.1;

bool alike(double a, double b) { return std::abs(std::log(a / b)) < kSameFigure; }
double squared(double x) { return x * x; }

/// From the farthest to the nearest.
enum class Kinship { OtherProcessor, SameProcessor, SameName, SameMachine };

Kinship kinship_of(const MachineIdentity& timed, const MachineIdentity& machine) {
  if (!same_processor(timed, machine)) return Kinship::OtherProcessor;
  if (timed.name != machine.name) return Kinship::SameProcessor;
  return alike(timed.small_message, machine.small_message) &&
                 alike(timed.large_message, machine.large_message)
             ? Kinship::SameMachine
             : Kinship::SameName;
}

/// The misfit of one cluster, at the job's place among its runs.
struct NearMisfit {
  std::vector<double> of_draws;
  /// Doublings from the nearest run.
  double away = HUGE_VAL;
};

/// `cores` are those of the job's processor, and `load` is its problem over that of the runs.
NearMisfit misfit_at(const FittedCluster& cluster, const Prediction& job, Kinship kinship,
                     int cores, double load) {
  const bool same_nodes = kinship != Kinship::OtherProcessor && cores == cluster.machine.cores;
  const GroupPlan& plan = job.plan.front();
  const auto doublings = [](double a, double b) { return std::abs(std::log2(a / b)); };
  // Other nodes are compared by the cores that the problem is divided among.
  const auto beyond = [&](const Misfit& misfit) {
    const double busy = 1.0 * misfit.ranks_per_node * misfit.threads;
    const double of_node = same_nodes ? 1 : busy / (plan.ranks_per_node * plan.threads);
    return std::log2(misfit.nodes * of_node * load / job.nodes);
  };
  NearMisfit near;
  const Misfit* below = nullptr;
  const Misfit* above = nullptr;
  for (const Misfit& misfit : cluster.misfits) {
    const double at = beyond(misfit);
    const double of_layout =
        std::max(doublings(misfit.threads, plan.threads),
                 same_nodes ? doublings(misfit.ranks_per_node, plan.ranks_per_node) : 0);
    if (misfit.stands_alone) {
      if (same_nodes && load == 1 && at == 0 && of_layout == 0) {
        return {misfit.of_draws, misfit.away};
      }
      continue;
    }
    near.away = std::min(near.away, misfit.away + std::abs(at) + of_layout);
    if (at <= 0) below = &misfit;
    if (at >= 0 && above == nullptr) above = &misfit;
  }
  if (below == nullptr) below = above;
  if (above == nullptr) above = below;
  const double span = beyond(*above) - beyond(*below);
  const double along = span > 0 ? -beyond(*below) / span : 0;
  const double of_curve = std::lerp(below->of_curve, above->of_curve, along);
  for (std::size_t draw = 0; draw < below->of_draws.size(); ++draw) {
    near.of_draws.push_back(std::lerp(below->of_draws[draw], above->of_draws[draw], along) +
                            of_curve);
  }
  return near;
}

class FitApplier {
 public:
  FitApplier(Binder& binder, Prediction& prediction)
      : fit_(*binder.workload().fit),
        priors_(binder.workload().phases),
        kinds_(phase_kinds(binder.workload())),
        prediction_(prediction),
        phases_(prediction.phases),
        of_parameters_(binder.amount(fit_.away, 0)),
        load_(std::max(binder.amount(fit_.load, 1), std::numeric_limits<double>::min())),
        shares_(phases_.size()) {
    const bool on_gpu = binder.amount(fit_.on_gpu, fit_.clusters.front().on_gpu ? 1 : 0) != 0;
    const MachineIdentity machine = identity_of(binder.machine(), on_gpu);
    cores_ = machine.cores;
    for (const FittedCluster& cluster : fit_.clusters) {
      if (cluster.on_gpu != on_gpu) continue;
      const Kinship kinship = kinship_of(cluster.machine, machine);
      if (kinship > kinship_) nearest_.clear();
      if (kinship >= kinship_) nearest_.push_back(&cluster);
      kinship_ = std::max(kinship, kinship_);
    }
    if (nearest_.empty()) {
      throw InputError(binder.workload().place,
                       fmt::format("this program was not timed on {}", on_gpu ? "GPUs" : "CPUs"),
                       "fit it again, with a run there");
    }
    for (const FittedCluster* cluster : nearest_) {
      const MachineIdentity& timed = cluster->machine;
      slower_network_ =
          std::min(slower_network_, std::max(machine.small_message / timed.small_message,
                                             machine.large_message / timed.large_message));
    }
    if (!on_gpu && binder.machine().groups.front().gpus > 0 &&
        std::ranges::none_of(fit_.clusters, &FittedCluster::on_gpu)) {
      prediction.notes.emplace_back(
          "The program was timed on CPUs, so the GPUs count only by the factor that you state as "
          "gpu_speedup, which is 1 by default. Better, fit a run on them too.");
    }
  }

  Reach apply() {
    const std::vector<double> times = log_times();
    const double mean = std::reduce(times.begin(), times.end()) / times.size();
    double of_draws = 0;
    for (const double time : times) of_draws += squared(time - mean) / times.size();
    for (std::size_t p = 0; p < phases_.size(); ++p) {
      phases_[p].seconds = shares_[p] * std::exp(mean);
    }
    std::erase_if(prediction_.assumed, [](auto& it) { return it.ends_with("'s roofline"); });
    return reach(of_draws);
  }

 private:
  /// Each local phase goes part of the way back to what is usual beside as much computing.
  [[nodiscard]] std::vector<double> on_other_processor(std::vector<double> factors) const {
    double fitted = 0;
    double usual = 0;
    for (std::size_t p = 0; p < factors.size(); ++p) {
      // A draw of one generic kind leaves out the others' phases.
      if (kinds_[p] != PhaseKind::Computing || priors_[p].local || factors[p] == 0) continue;
      fitted += factors[p] * phases_[p].seconds;
      usual += priors_[p].factor * phases_[p].seconds;
    }
    for (std::size_t p = 0; p < factors.size() && usual > 0; ++p) {
      if (!priors_[p].local) continue;
      factors[p] = std::pow(factors[p], deviation::kCarriedMisfit) *
                   std::pow(priors_[p].factor * fitted / usual, 1 - deviation::kCarriedMisfit);
    }
    return factors;
  }

  /// Of each draw. It also finds the phases' shares, and how far the nearest run is.
  std::vector<double> log_times() {
    const bool same = kinship_ != Kinship::OtherProcessor;
    const double weight = 1.0 / nearest_.size();
    std::vector<double> times(nearest_.front()->factors.size());
    for (const FittedCluster* cluster : nearest_) {
      const NearMisfit misfit = misfit_at(*cluster, prediction_, kinship_, cores_, load_);
      away_ = std::min(away_, misfit.away);
      for (std::size_t draw = 0; draw < times.size(); ++draw) {
        const std::vector<double> factors =
            same ? cluster->factors[draw] : on_other_processor(cluster->factors[draw]);
        double total = 0;
        for (std::size_t p = 0; p < phases_.size(); ++p) total += factors[p] * phases_[p].seconds;
        if (!(total > 0)) continue;
        times[draw] += weight * (std::log(total) +
                                 misfit.of_draws[draw] * (same ? 1 : deviation::kCarriedMisfit));
        for (std::size_t p = 0; p < phases_.size(); ++p) {
          shares_[p] += factors[p] * phases_[p].seconds / total * weight / times.size();
        }
      }
    }
    return times;
  }

  Reach reach(double of_draws) {
    namespace d = deviation;
    double computing = 0;
    double of_processor = 0;
    double of_network = 0;
    double of_unknown_processor = 0;
    double of_unknown_network = 0;
    for (std::size_t p = 0; p < phases_.size(); ++p) {
      const double share = shares_[p];
      const double doubt = phases_[p].doubt;
      if (kinds_[p] == PhaseKind::Computing) {
        computing += share;
        of_processor += squared(d::kKernelOnOtherProcessor * share);
      } else {
        of_network += squared(d::kOverheadOnOtherCluster * share);
      }
      // The runs have settled how near the kernels come to their rooflines.
      if (kinds_[p] == PhaseKind::Messages) {
        of_unknown_network += share * doubt;
      } else {
        of_unknown_processor +=
            share *
            std::sqrt(std::max(squared(doubt) - squared(d::kFlopBound) - squared(d::kGuess), 0.0));
      }
    }
    const double overhead = 1 - computing;
    const bool own = kinship_ == Kinship::SameMachine;
    const bool other = kinship_ == Kinship::OtherProcessor;
    // People give different clusters one name, so another network counts as another installation.
    const double of_cluster =
        (own ? 0
             : squared(d::kOtherCluster) + squared(d::kOverheadOnOtherCluster * overhead) +
                   of_network) +
        (other ? squared(d::kOtherProcessor) + of_processor : 0);
    of_unknown_network = own ? 0 : squared(of_unknown_network);
    of_unknown_processor = other ? squared(of_unknown_processor) : 0;
    const double of_distance =
        (away_ + of_parameters_) * (squared(d::kComputingPerDoubling * computing) +
                                    squared(d::kOverheadPerDoubling * overhead));
    const double of_run = squared(d::kRunToRun) + squared(d::kOverheadRunToRun * overhead);

    const char* const nearer_run = of_parameters_ > away_ ? "a run with these parameters"
                                                          : "a run on a nearer number of nodes";
    const std::array<std::pair<double, const char*>, 5> remedies{{
        {of_cluster + (own ? 0 : of_draws),
         "one run on this cluster, fitted together with the others"},
        {of_unknown_network, "logs of this cluster's network, such as OSU's, at this scale"},
        {of_unknown_processor, "the model of this cluster's processor, or a STREAM log"},
        {of_distance + (own ? of_draws : 0), nearer_run},
        {of_run, "repeats of the runs"},
    }};
    double variance = 0;
    for (const auto& remedy : remedies) variance += remedy.first;
    prediction_.would_narrow =
        std::ranges::max(remedies, {}, [](auto& it) { return it.first; }).second;
    // Messages that the runs hid, as behind a gain from caches, show on a slower network.
    const double hidden = prediction_.nodes > 1
                              ? d::kHiddenMessages * computing * std::max(slower_network_ - 1, 0.0)
                              : 0;
    const double of_slow_side = d::kTurning * of_distance + squared(std::log1p(hidden) / kZ90);
    constexpr double kNoIdea = 16;
    return {kZ90 * std::sqrt(std::min(variance, kNoIdea)),
            kZ90 * std::sqrt(std::min(variance + of_slow_side, kNoIdea))};
  }

  const WorkloadFit& fit_;
  const std::vector<WorkloadPhase>& priors_;
  const std::vector<PhaseKind> kinds_;
  Prediction& prediction_;
  std::vector<PhaseTime>& phases_;
  double of_parameters_;
  double load_;
  int cores_ = 1;
  /// The clusters that are most like the Machine, and how like.
  std::vector<const FittedCluster*> nearest_;
  Kinship kinship_ = Kinship::OtherProcessor;
  std::vector<double> shares_;
  double away_ = HUGE_VAL;
  /// How many times as long a message takes as it did there.
  double slower_network_ = HUGE_VAL;
};

}  // namespace

MachineIdentity identity_of(const Machine& machine, bool on_gpu) {
  constexpr double kLarge = 1 << 20;
  const NodeGroup& group = machine.groups.front();
  const Processor& processor = on_gpu ? group.gpu : group.cpu;
  const int cores = on_gpu ? 1 : group.cores;
  return {machine.name,
          processor.model,
          cores,
          processor.fp64.known() ? processor.fp64.at(cores).value / processor.flops_gain : 1,
          path_seconds(group, "host.inter", 1),
          path_seconds(group, "host.inter", kLarge)};
}

bool same_processor(const MachineIdentity& a, const MachineIdentity& b) {
  const bool named = !a.processor.empty() && !b.processor.empty();
  return named ? a.processor == b.processor || (a.cores == b.cores && a.flops == b.flops)
               : alike(a.flops / a.cores, b.flops / b.cores);
}

Reach apply_fit(Binder& binder, Prediction& prediction) {
  return FitApplier(binder, prediction).apply();
}

}  // namespace hlogn
