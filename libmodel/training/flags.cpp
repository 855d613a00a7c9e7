#include "training/flags.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <hlogn/index_range.hpp>

namespace hlogn::training {
namespace {

class Flags {
 public:
  void add(std::string_view words, bool wanted = true) {
    if (wanted) text.append(text.empty() ? "" : " ").append(words);
  }
  void set(std::string_view name, Count value, bool wanted = true) {
    if (wanted) add(fmt::format("{} {}", name, value));
  }

  std::string text;
};

/// Every chunk in the order of the layers, such as "Ettt|tttt|tttL".
std::string megatron_layout(const Shard& shard) {
  const Run& run = shard.run;
  std::string text = "E";
  for (Count chunk = 0; chunk < run.vp; ++chunk) {
    for (const StageKind& kind : shard.stage_kinds()) {
      const Count layers = (kind.layers + chunk) / run.vp;
      const std::string one = layers == 0 ? "|" : fmt::format("t*{}|", layers);
      for (Count stage = 0; stage < kind.stages; ++stage) text += one;
    }
  }
  text.back() = 'L';
  return text;
}

void add_megatron_stages(const Shard& shard, Flags& flags) {
  const Run& run = shard.run;
  const Count chunks = run.pp * run.vp;
  const bool even = run.layers % chunks == 0 && !shard.framework.balances_stages;
  if (run.pp == 1) return;
  if (!even && (run.layers + 2) % chunks != 0) {
    return flags.add(fmt::format("--pipeline-model-parallel-layout '{}'", megatron_layout(shard)));
  }
  flags.add("--account-for-embedding-in-pipeline-split --account-for-loss-in-pipeline-split",
            !even);
  flags.set("--num-layers-per-virtual-pipeline-stage", (run.layers + (even ? 0 : 2)) / chunks,
            run.vp > 1);
}

std::string megatron_flags(const Shard& shard) {
  const Run& run = shard.run;
  Flags flags;
  flags.set("--tensor-model-parallel-size", run.tp);
  flags.add("--sequence-parallel", run.sp == 1);
  flags.set("--pipeline-model-parallel-size", run.pp);
  add_megatron_stages(shard, flags);
  flags.set("--context-parallel-size", run.cp, run.cp > 1);
  flags.set("--expert-model-parallel-size", run.ep, run.experts > 0);
  flags.set("--expert-tensor-parallel-size", run.expert_tp(), run.experts > 0);
  flags.add("--moe-grouped-gemm --moe-token-dispatcher-type alltoall", run.experts > 0);
  flags.set("--micro-batch-size", run.micro_batch);
  flags.set("--global-batch-size", run.global_batch);
  flags.set("--seq-length", run.seq);
  flags.add("--use-distributed-optimizer", run.zero > 0);
  flags.add("--no-gradient-accumulation-fusion", run.zero >= 2);
  flags.add("--use-megatron-fsdp --ckpt-format fsdp_dtensor --data-parallel-sharding-strategy",
            run.zero >= 2);
  flags.add(run.zero == 2 ? "optim_grads" : "optim_grads_params", run.zero >= 2);
  flags.set("--num-distributed-optimizer-instances", shard.replicas / shard.sharers,
            run.zero > 0 && shard.sharers < shard.replicas);
  flags.add("--overlap-grad-reduce", shard.replicas > 1);
  flags.add("--overlap-param-gather", shard.sharers > 1 && shard.framework.gathers_ahead);
  flags.add("--recompute-granularity selective",
            run.recompute == kAttentionCore || run.recompute == kSelective);
  if (run.recompute == kSelective) {
    flags.add("--recompute-modules core_attn");
    // FP8's default recipe cannot recompute the norms.
    flags.add("layernorm", run.precision != kFp8);
    flags.add("mlp", shard.sparse < 1);
    flags.add("moe", shard.sparse > 0);
  }
  flags.add("--recompute-granularity full --recompute-method uniform --recompute-num-layers 1",
            run.recompute == kEverything);
  flags.add(run.precision == kFp16 ? "--fp16" : "--bf16", run.halvings() >= 0);
  flags.add("--grad-reduce-in-bf16", run.precision != kFp16 && shard.gradient_bytes == 2);
  flags.add("--fp8-format hybrid", run.precision == kFp8);
  flags.add("--fp8-format e4m3 --fp8-recipe mxfp8", run.precision == kMxFp8);
  flags.add("--fp4-format e2m1", run.halvings() == 2);
  return flags.text;
}

/// What torchtitan spreads over the chunks. By default the embedding and the output layer each
/// count as a layer.
Count torchtitan_layers(const Run& run) {
  return run.layers + (run.layers % (run.pp * run.vp) == 0 ? 0 : 2);
}

/// The flags override a file of settings, so degrees of 1 are among them.
std::string torchtitan_flags(const Shard& shard) {
  const Run& run = shard.run;
  Flags flags;
  // Its shards lie over the context's ranks as well.
  const Count shards = std::max<Count>(shard.sharers / run.cp, 1);
  flags.set("--parallelism.data_parallel_shard_degree", shards);
  flags.set("--parallelism.data_parallel_replicate_degree", run.dp / shards);
  flags.add("--parallelism.fsdp_reshard_after_forward never", run.zero == 1 || run.zero == 2);
  flags.set("--parallelism.tensor_parallel_degree", run.tp);
  flags.set("--parallelism.context_parallel_degree", run.cp);
  flags.set("--parallelism.expert_parallel_degree", run.ep, run.experts > 0);
  flags.set("--parallelism.expert_tensor_parallel_degree", run.expert_tp(), run.ep > 1);
  flags.set("--parallelism.pipeline_parallel_degree", run.pp);
  if (run.pp > 1) {
    flags.add("--parallelism.pipeline_parallel_schedule");
    flags.add(run.vp > 1 ? "Interleaved1F1B" : "1F1B");
    const bool even = torchtitan_layers(run) == run.layers;
    flags.set("--parallelism.pipeline_parallel_first_stage_less_layers", 0, even);
    flags.set("--parallelism.pipeline_parallel_last_stage_less_layers", 0, even);
    flags.set("--parallelism.pipeline_parallel_layers_per_stage",
              divide_up(torchtitan_layers(run), run.pp * run.vp), run.vp > 1);
    flags.set("--parallelism.pipeline_parallel_microbatch_size", run.micro_batch);
  }
  flags.set("--training.local_batch_size",
            run.pp > 1 ? run.global_batch / run.dp : run.micro_batch);
  flags.set("--training.global_batch_size", run.global_batch);
  flags.set("--training.seq_len", run.seq);
  flags.add("--activation_checkpoint.mode");
  flags.add(run.recompute == kNothing ? "none"
            : run.recompute == kEverything
                ? "full"
                : "selective --activation_checkpoint.selective_ac_option op");
  flags.add("--training.mixed_precision_param float32", run.halvings() < 0);
  flags.add("--model.converters quantize.linear.float8", run.precision == kFp8);
  flags.add("--model.converters quantize.linear.mx", run.precision == kMxFp8);
  return flags.text;
}

const char* megatron_objection(const Run& run) {
  const bool has_dense = run.experts == 0 || run.dense_layers > 0;
  if ((has_dense && run.ffn % run.tp != 0) || run.shared_ffn % run.tp != 0 ||
      run.expert_ffn % run.expert_tp() != 0) {
    return "tp must divide the MLP's width";
  }
  if (run.cp > 1 && run.seq % (2 * run.cp) != 0) return "2 x cp must divide seq";
  if (run.sp == 1 && run.seq % (run.tp * run.cp) != 0) return "with sp, tp x cp must divide seq";
  if (run.vp > 1 && run.micro_batches() % run.pp != 0) {
    return "with vp, pp must divide a replica's micro batches";
  }
  if (run.experts > 0 && run.tp > 1 && run.sp == 0) return "experts with tp need sp";
  return run.precision == kMxFp4 ? "its FP4 is nvfp4" : nullptr;
}

const char* torchtitan_objection(const Run& run) {
  if (run.kv_heads % run.tp != 0) return "tp must divide kv_heads";
  if (run.seq % (2 * run.tp * run.cp) != 0) return "2 x tp x cp must divide seq";
  if (run.vp == 1 && run.micro_batches() < run.pp) return "each stage needs a micro batch";
  const Count layers = torchtitan_layers(run);
  if (run.vp > 1 && divide_up(layers, divide_up(layers, run.pp * run.vp)) != run.pp * run.vp) {
    return "no size of a chunk cuts the layers into pp x vp";
  }
  if (run.zero == 0 && run.cp == 1 && run.dp > 1 && run.gpus() > run.dp) {
    return "zero=0 does not go with tp or pp";
  }
  return run.precision == kFp16 || run.halvings() == 2 ? "it has no FP16 and no FP4" : nullptr;
}

}  // namespace

const char* objection_to(const Run& run, const Framework& framework) {
  return framework.launcher == "torchtitan" ? torchtitan_objection(run) : megatron_objection(run);
}

std::string flags_of(const Shard& shard) {
  return shard.framework.launcher == "torchtitan" ? torchtitan_flags(shard) : megatron_flags(shard);
}

}  // namespace hlogn::training
