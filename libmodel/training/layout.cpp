#include "training/layout.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include <hlogn/error.hpp>

namespace hlogn::training {
namespace {

double log_distance(Count a, Count b) { return std::abs(std::log(1.0 * a / b)); }

Count nearest_divisor(Count number, Count wanted) {
  return std::ranges::min(divisors_of(number), {},
                          [&](Count d) { return log_distance(d, wanted); });
}

/// With these degrees, and the rest as near to the wanted as they allow.
Run adjusted(const Run& wanted, Count gpus, Count tp, Count cp, Count pp) {
  Run run = wanted;
  run.tp = tp;
  run.cp = cp;
  run.pp = pp;
  run.dp = gpus / (tp * cp * pp);
  run.vp = std::clamp<Count>((run.layers + 2) / pp, 1, run.vp);
  run.ep = nearest_divisor(std::gcd(std::max<Count>(run.experts, 1), gpus / pp), run.ep);
  if (run.zero_group != kOpen) run.zero_group = nearest_divisor(run.dp * cp, run.zero_group);
  if (run.global_batch % run.dp == 0) {
    run.micro_batch = nearest_divisor(run.global_batch / run.dp, run.micro_batch);
  } else {
    const Count unit = run.dp * run.micro_batch;
    run.global_batch = std::max<Count>((run.global_batch + unit / 2) / unit, 1) * unit;
  }
  return run;
}

std::string nearest_layout(const Run& wanted, Count gpus) {
  // Another batch changes the training, and another dp only follows from the rest.
  constexpr double kOtherBatch = 1.5;
  Run best;
  double least = HUGE_VAL;
  for (const Count tp : divisors_of(std::gcd(gpus, wanted.heads))) {
    if (!splits_heads(wanted, tp)) continue;
    const Count cp = nearest_divisor(std::gcd(gpus / tp, wanted.seq), wanted.cp);
    for (const Count pp : divisors_of(gpus / tp / cp)) {
      if (pp > std::max(wanted.layers, wanted.pp)) break;
      const Run run = adjusted(wanted, gpus, tp, cp, pp);
      double distance = log_distance(run.dp, wanted.dp) / 2 +
                        (run.global_batch == wanted.global_batch ? 0 : kOtherBatch);
      for (const auto member :
           {&Run::tp, &Run::cp, &Run::pp, &Run::micro_batch, &Run::global_batch}) {
        distance += log_distance(run.*member, wanted.*member);
      }
      if (distance < least) std::tie(least, best) = std::pair(distance, run);
    }
  }
  std::string text = fmt::format("tp={},pp={},cp={},dp={}", best.tp, best.pp, best.cp, best.dp);
  for (const auto& [name, member] : {std::pair{"vp", &Run::vp},
                                     {"ep", &Run::ep},
                                     {"zero_group", &Run::zero_group},
                                     {"micro_batch", &Run::micro_batch},
                                     {"global_batch", &Run::global_batch}}) {
    if (best.*member != wanted.*member) text += fmt::format(",{}={}", name, best.*member);
  }
  return text;
}

std::string other_gpus(Count needed, Count gpus_per_node) {
  if (needed < gpus_per_node) return fmt::format("; or give --nodes 1 --ranks-per-node {}", needed);
  return needed % gpus_per_node == 0 ? fmt::format("; or give --nodes {}", needed / gpus_per_node)
                                     : "";
}

}  // namespace

std::vector<Count> divisors_of(Count number) {
  std::vector<Count> divisors;
  for (Count d = 1; d * d <= number; ++d) {
    if (number % d == 0) divisors.push_back(d);
  }
  for (std::size_t i = divisors.size(); i-- > 0;) {
    if (divisors[i] * divisors[i] != number) divisors.push_back(number / divisors[i]);
  }
  return divisors;
}

bool splits_heads(const Run& run, Count tp) {
  // With fewer heads of keys than ranks, several ranks hold the same one.
  return run.heads % tp == 0 && (run.kv_heads % tp == 0 || tp % run.kv_heads == 0);
}

std::string fault_of(const Run& run, Count gpus) {
  if (run.gpus() != gpus) {
    return fmt::format("tp={}, pp={}, cp={} and dp={} make {} GPU(s), and the job has {}", run.tp,
                       run.pp, run.cp, run.dp, run.gpus(), gpus);
  }
  if (!splits_heads(run, run.tp)) {
    return run.heads % run.tp != 0
               ? fmt::format("tp={} does not divide the {} heads", run.tp, run.heads)
               : fmt::format("tp={} does not divide the {} kv_heads", run.tp, run.kv_heads);
  }
  if (run.global_batch % (run.dp * run.micro_batch) != 0) {
    return fmt::format("dp={} times micro_batch={} does not divide global_batch={}", run.dp,
                       run.micro_batch, run.global_batch);
  }
  if (run.seq % run.cp != 0) return fmt::format("cp={} does not divide seq={}", run.cp, run.seq);
  if (std::max<Count>(run.experts, 1) % run.ep != 0 || gpus / run.pp % run.ep != 0) {
    return fmt::format("ep={} does not divide both the {} experts and a stage's {} GPU(s)", run.ep,
                       run.experts, gpus / run.pp);
  }
  if (run.zero_group != kOpen && run.dp * run.cp % run.zero_group != 0) {
    return fmt::format("zero_group={} does not divide the {} replicas", run.zero_group,
                       run.dp * run.cp);
  }
  if (run.vp > 1 && run.pp * run.vp > run.layers + 2) {
    return fmt::format("pp={} times vp={} is more chunks than {} layers give", run.pp, run.vp,
                       run.layers);
  }
  return {};
}

void tidy(Run& run) {
  if (run.tp == 1) run.sp = 0;
  if (run.pp == 1) run.vp = 1;
  if (run.zero == 0) run.zero_group = kOpen;
}

Run with_precision(Run run, const NodeGroup& group) {
  const auto& units = group.gpu.matrix;
  const bool older = units && !units->peak.contains("bf16") && units->peak.contains("fp16");
  if (run.precision == kOpen) run.precision = older ? kFp16 : kBf16;
  return run;
}

Run with_defaults(Run run, const Framework& framework, Count gpus, Count gpus_per_node) {
  const bool dp_given = run.dp != kOpen;
  for (Count* degree : {&run.tp, &run.pp, &run.vp, &run.cp, &run.ep, &run.micro_batch}) {
    fill_open(*degree, 1);
  }
  fill_open(run.dp, std::max<Count>(gpus / (run.tp * run.pp * run.cp), 1));
  fill_open(run.global_batch, run.dp * run.micro_batch * run.pp);
  fill_open(run.sp, framework.sequence_parallel ? 1 : 0);
  fill_open(run.zero, framework.zero.front());
  fill_open(run.recompute, framework.recompute.front());
  tidy(run);
  const std::string fault = fault_of(run, gpus);
  if (fault.empty()) return run;
  const bool named_gpus = (dp_given || run.gpus() > gpus) && fault_of(run, run.gpus()).empty();
  throw InputError(fault, "the nearest layout that works is " + nearest_layout(run, gpus) +
                              (named_gpus ? other_gpus(run.gpus(), gpus_per_node) : ""));
}

}  // namespace hlogn::training
