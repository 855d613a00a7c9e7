#include "training/footprint.hpp"

#include <algorithm>
#include <cmath>

#include <hlogn/estimate.hpp>

namespace hlogn::training {
namespace {

/// Adam's two moments and the master copy of a weight, in FP32.
constexpr double kMoments = 8;
constexpr double kMaster = 4;
/// Assumed: the part of the allocator's free bytes that lies between tensors, and the part of a GPU
/// up to which it keeps the rest.
constexpr double kSplitPart = 0.5;
constexpr double kFilledBySpare = 0.9;

/// What one layer keeps of one micro batch for the backward pass.
double kept_bytes(const Shard& shard, Count recompute) {
  const Run& run = shard.run;
  const double value = shard.value_bytes;
  const double stream = shard.own_tokens * run.hidden;
  if (recompute == kEverything) return value * stream;
  if (recompute == kSelective) {
    // The layer's input, every other product's result, and attention's.
    return value * (2 * stream + shard.tokens * (2 * shard.queries + shard.keys) + shard.inner);
  }
  // A product's input is kept in its own format, with a transposed copy made when it is needed.
  const double input = run.halvings() > 0 ? 1 : value;
  const double of_norms = 2 * (value + input) * stream;
  const double of_attention = value * shard.tokens * 2 * (shard.queries + shard.keys);
  const double of_mlp = (value * (1.0 + run.gated) + input) * shard.inner +
                        (value + input) * shard.routed * run.hidden;
  if (run.attention_kernel == kFlash) return of_norms + of_attention + of_mlp;
  // Models with unfused attention have dropout: a mask for each score, and for each residual.
  const double scores = shard.tokens * run.seq * run.heads / run.tp;
  return of_norms + of_attention + of_mlp + 2 * stream +
         (recompute == kAttentionCore ? 0 : (2 * value + 1) * scores);
}

/// The micro batches whose activations the stage holds before its first backward pass.
double in_flight(const Run& run, Count stage) {
  const Count later = run.pp - stage - 1;
  const Count chunks = run.vp == 1 ? later + 1 : 2 * later + (run.vp - 1) * run.pp + 1;
  return 1.0 * std::min(chunks, run.micro_batches() * run.vp) / run.vp;
}

void add_state(const Shard& shard, const StageKind& kind, TrainingMemory& memory) {
  const Run& run = shard.run;
  const double dense = shard.dense_weights(kind);
  const double held = dense + kind.layers * shard.expert_weights;
  const double own = dense / shard.sharers + (held - dense) / shard.expert_sharers;
  const double narrow_copy = run.halvings() > 0 ? 1 : 0;
  if (run.zero < 2) {
    memory.weights = held * (shard.value_bytes + narrow_copy);
    memory.gradients = held * shard.gradient_bytes;
    memory.optimizer = own * (kMoments + (run.halvings() < 0 ? 0 : kMaster));
    return;
  }
  // The layer at work and the next are whole, and so are the embedding and the output layer.
  const double layer = shard.layer_weights + shard.expert_weights;
  const double tables = dense - kind.layers * shard.layer_weights;
  const double at_work = std::min(held, 2 * layer + tables);
  const bool lets_go = run.zero == 3 && shard.reduces_each_pass;
  memory.weights = own * kMaster + (lets_go ? at_work : held) * shard.value_bytes;
  memory.gradients =
      own * kMaster + (shard.reduces_each_pass
                           ? std::min(held, layer) * (shard.value_bytes + shard.reduce_bytes)
                           : held * shard.gradient_bytes);
  memory.optimizer = own * kMoments;
}

Peak peak_of_stage(const Shard& shard, const StageKind& kind, const Factors& factors,
                   double capacity) {
  const Run& run = shard.run;
  Peak peak;
  TrainingMemory& memory = peak.memory;
  memory.stage = static_cast<int>(kind.first);
  add_state(shard, kind, memory);
  for (double* part : {&memory.weights, &memory.gradients, &memory.optimizer}) {
    *part *= factors[kState];
  }
  const double kept = kept_bytes(shard, run.recompute);
  // The layer whose backward pass is running has all its activations, and half as much in
  // gradients.
  const double at_work =
      kind.layers > 0 ? factors[kActivations] * (1.5 * kept_bytes(shard, kNothing) - kept) : 0;
  // The logits are gone by then.
  const double logits = kind.has_head ? factors[kLogits] * shard.tokens * shard.vocab : 0;
  peak.logits = logits > at_work ? logits : 0;
  const double layers = in_flight(run, kind.first) * kind.layers;
  const double gathered =
      run.sp == 1 && run.recompute <= kAttentionCore
          ? layers * shard.value_bytes * (shard.tokens - shard.own_tokens) * run.hidden
          : 0;
  memory.activations =
      factors[kActivations] * (layers * kept + (shard.framework.gathers_again ? 0 : 2 * gathered)) +
      std::max(logits, at_work);
  if (run.micro_batches() == 1 && !shard.framework.fuses_accumulation) {
    // Autograd makes its gradients as the activations go. Those in FP32 beside them are always
    // there.
    const double own =
        run.zero >= 2 || shard.gradient_bytes <= 4 ? 1 : 1 - 4 / shard.gradient_bytes;
    memory.gradients -= std::min(own * memory.gradients, memory.activations);
  }
  memory.runtime = factors[kRuntime];
  // The allocator keeps blocks that are free while it has room. Those that it has split must stay.
  const double cached = factors[kCached] * memory.allocated();
  peak.split = kSplitPart * cached;
  const double spare = cached - peak.split + factors[kGathered] * gathered;
  const double room = capacity > 0 ? kFilledBySpare * capacity - peak.needed() : HUGE_VAL;
  memory.cached = peak.split + std::clamp(room, 0.0, spare);
  peak.gathered = spare < room ? factors[kGathered] * gathered : 0;
  return peak;
}

}  // namespace

Response Peak::response(MemoryCount count) const {
  const bool all_blocks = count == MemoryCount::Reserved || count == MemoryCount::Total;
  const double of_gathered = all_blocks ? gathered : 0;
  const double cached = all_blocks                     ? memory.cached - gathered
                        : count == MemoryCount::Needed ? split
                                                       : 0;
  const double runtime = count >= MemoryCount::Total ? memory.runtime : 0;
  Response response{memory.allocated() + cached + of_gathered + runtime};
  const double of_tensors = 1 + cached / memory.allocated();
  Factors& slopes = response.slopes;
  slopes[kState] = of_tensors * (memory.allocated() - memory.activations);
  slopes[kActivations] = of_tensors * (memory.activations - logits);
  slopes[kLogits] = of_tensors * logits;
  slopes[kGathered] = of_gathered;
  slopes[kCached] = cached;
  slopes[kRuntime] = runtime;
  for (double& slope : slopes) slope /= response.value;
  return response;
}

Peak peak_of(const Shard& shard, const Factors& factors, double capacity) {
  Peak fullest;
  for (const StageKind& kind : shard.stage_kinds()) {
    const Peak peak = peak_of_stage(shard, kind, factors, capacity);
    if (peak.needed() > fullest.needed()) fullest = peak;
  }
  return fullest;
}

double chance_to_fit(const Peak& peak, const Belief& belief, double capacity) {
  if (capacity == 0) return 1;
  const Response needed = peak.response(MemoryCount::Needed);
  const double sigma = std::hypot(belief.doubt(needed.slopes), belief.scatter.memory, 1e-6);
  return normal_below(std::log(capacity / needed.value) / sigma);
}

}  // namespace hlogn::training
