#include "evaluate/collective.hpp"

#include <algorithm>
#include <optional>

#include <fmt/format.h>

namespace hlogn {
namespace {

// All assumed. The relative error of a library's collective that was never measured:
constexpr double kCollectiveSigma = 0.35;
// What each doubling away from the measured ranks per node, and beyond the measured sizes, adds:
constexpr double kSigmaPerRanksDoubling = 0.15;
constexpr double kSigmaPerSizeDoubling = 0.05;

struct Costed {
  std::string algorithm;
  Cost cost;
};

class CollectiveCoster {
 public:
  CollectiveCoster(const Placement& placement, const Transport& transport,
                   const CollectiveStep& step, Prediction& prediction)
      : placement_(placement),
        transport_(transport),
        prediction_(prediction),
        call_{step.collective, transport.communicators.size, step.bytes,
              members_per_node(placement, transport.communicators), step.element_bytes} {}

  /// An algorithm, or a library's choice; the fastest where there is neither.
  Costed by(std::string_view name) {
    if (std::ranges::count(library_names(), name) > 0) {
      return by(library_algorithm(name, call_));
    }
    if (!name.empty()) return exactly(std::string(name));
    std::optional<Costed> fastest;
    for (const std::string& candidate : candidate_algorithms(call_, transport_.memory)) {
      Costed costed = exactly(candidate);
      // Algorithms that tie keep the first one's name, whatever the rounding.
      if (!fastest || costed.cost.total() < fastest->cost.total() * (1 - 1e-9)) fastest = costed;
    }
    return *fastest;
  }

  /// Between two measured sizes, each predicts with its own algorithm, and the two are blended.
  Costed as_measured(const CollectiveFit& fit) {
    const double bytes = std::max(call_.bytes, 1.0);
    const auto size_of = [](const CollectiveFit::Size& size) { return std::max(size.bytes, 1.0); };
    const CollectiveFit::Size* below = nullptr;
    const CollectiveFit::Size* above = nullptr;
    for (const CollectiveFit::Size& size : fit.sizes) {
      if (!speaks_of_job(size)) continue;
      if (size_of(size) <= bytes) below = &size;
      above = &size;
      if (size_of(size) >= bytes) break;
    }
    if (below == nullptr) below = above;
    const double beyond = std::abs(std::log2(bytes / size_of(*above)));
    const double upper =
        below == above ? 1 : 1 - beyond / std::log2(above->bytes / size_of(*below));

    const Costed high = by(above->algorithm);
    const Costed low = below == above ? high : by(below->algorithm);
    const auto log_time = [&](const Costed& costed, const CollectiveFit::Size& size) {
      return size.log_factor(nodes()) + Estimate{std::log(costed.cost.total())};
    };
    const Estimate time = log_time(high, *above) * upper + log_time(low, *below) * (1 - upper);
    const double other_ranks = std::abs(std::log2(1.0 * call_.per_node / fit.ranks_per_node));
    const double sigma = std::hypot(time.sigma, kSigmaPerRanksDoubling * other_ranks,
                                    below == above ? kSigmaPerSizeDoubling * beyond : 0);

    const Costed& nearer = upper >= 0.5 ? high : low;
    Costed result{nearer.algorithm};
    result.cost.add(nearer.cost, std::exp(time.value) / nearer.cost.total());
    // The measurements have replaced the stages' own values, and so their uncertainty.
    result.cost.sigma = {};
    result.cost.widen(Source::Structure, sigma * result.cost.total());
    return result;
  }

  /// The fit at the nearest ranks per node.
  [[nodiscard]] const CollectiveFit* find_fit(bool alone) const {
    if (placement_.slices().size() > 1 || transport_.communicators.stride > 1 ||
        transport_.chunk_bytes > 0 || placement_.is_cyclic() || call_.members < 2) {
      return nullptr;
    }
    const auto distance = [&](const CollectiveFit& fit) {
      return std::pair(std::abs(std::log(1.0 * fit.ranks_per_node / call_.per_node)),
                       !fit.mean_only);
    };
    const CollectiveFit* nearest = nullptr;
    for (const CollectiveFit& fit : placement_.slices().front().group->collectives) {
      if (fit.collective == call_.collective && fit.memory == transport_.memory &&
          (alone || !fit.mean_only) &&
          std::ranges::any_of(fit.sizes, [&](auto& size) { return speaks_of_job(size); }) &&
          (nearest == nullptr || distance(fit) < distance(*nearest))) {
        nearest = &fit;
      }
    }
    return nearest;
  }

 private:
  [[nodiscard]] double nodes() const {
    return std::ceil(1.0 * call_.members / placement_.slices().front().ranks_per_node);
  }

  /// A run within a node says nothing of the network, nor one between nodes of a lone node.
  [[nodiscard]] bool speaks_of_job(const CollectiveFit::Size& size) const {
    return nodes() > 1 ? size.points.back().nodes > 1 : size.points.front().nodes == 1;
  }

  Costed exactly(std::string algorithm) {
    const std::vector<Round> rounds =
        collective_rounds(call_.collective, algorithm, call_.members, call_.bytes, call_.per_node);
    return {std::move(algorithm), rounds_cost(placement_, transport_, rounds, prediction_)};
  }

  const Placement& placement_;
  const Transport& transport_;
  Prediction& prediction_;
  CollectiveCall call_;
};

void note_fit(const CollectiveFit& fit, Prediction& prediction) {
  const auto note = [&](std::string text) {
    if (std::ranges::count(prediction.notes, text) == 0)
      prediction.notes.push_back(std::move(text));
  };
  if (fit.erratic) {
    note(fmt::format("Warning: this system's {} times are erratic, so the interval is wide.",
                     fit.collective));
  }
  if (fit.mean_only) {
    note(fmt::format("As in the logs, this is {}'s mean over ranks; the last finishes later.",
                     fit.collective));
  }
}

}  // namespace

std::int64_t members_per_node(const Placement& placement, Communicators communicators) {
  const std::int64_t ranks = placement.slices().front().ranks_per_node;
  const auto differs = [&](const Slice& slice) { return slice.ranks_per_node != ranks; };
  if (ranks % communicators.stride != 0 || placement.is_cyclic() ||
      std::ranges::any_of(placement.slices(), differs)) {
    return 1;
  }
  return std::min(ranks / communicators.stride, communicators.size);
}

Cost collective_cost(const Machine& machine, const Placement& placement, const Transport& transport,
                     const CollectiveStep& step, Prediction& prediction) {
  CollectiveCoster coster(placement, transport, step, prediction);
  const CollectiveFit* fit = step.algorithm.empty() ? coster.find_fit(step.alone) : nullptr;
  Costed costed;
  if (fit != nullptr) {
    const std::set<std::string> assumed = prediction.assumed;
    costed = coster.as_measured(*fit);
    prediction.assumed = assumed;
    note_fit(*fit, prediction);
  } else if (!step.algorithm.empty()) {
    costed = coster.by(step.algorithm);
    costed.cost.widen(Source::Structure, kExchangeSigma * costed.cost.total());
  } else {
    costed = coster.by(transport.memory == "nccl" ? "" : library_of(machine.mpi));
    const auto spread = machine.collective_spread.find(step.collective);
    const double sigma = spread == machine.collective_spread.end()
                             ? kCollectiveSigma
                             : std::max(spread->second, kExchangeSigma);
    costed.cost.widen(Source::Structure, sigma * costed.cost.total());
  }
  if (transport.communicators.size > 1) {
    prediction.algorithms[step.collective].insert(costed.algorithm);
  }
  return costed.cost;
}

}  // namespace hlogn
