// Megatron-LM's log: the table of its arguments, and a line for every few iterations.

#include <array>

#include "read/frameworks/training_run.hpp"
#include "read/readers.hpp"

namespace hlogn {
namespace {

constexpr std::string_view kIterationTime = "elapsed time per iteration";

/// Arguments that are parameters under another name.
constexpr auto kMegatronCounts = std::to_array<std::pair<std::string_view, const char*>>({
    {"num_layers", "layers"},
    {"hidden_size", "hidden"},
    {"num_attention_heads", "heads"},
    {"kv_channels", "head_dim"},
    {"ffn_hidden_size", "ffn"},
    {"vocab_size", "vocab"},
    {"padded_vocab_size", "vocab"},
    {"num_experts", "experts"},
    {"seq_length", "seq"},
    {"global_batch_size", "global_batch"},
    {"micro_batch_size", "micro_batch"},
    {"tensor_model_parallel_size", "tp"},
    {"pipeline_model_parallel_size", "pp"},
    {"virtual_pipeline_model_parallel_size", "vp"},
    {"context_parallel_size", "cp"},
    {"expert_model_parallel_size", "ep"},
});

class MegatronArguments {
 public:
  /// From a line such as "num_layers ........ 32"; returns its name, or nothing.
  static std::string_view name_in(std::string_view line) {
    const Words words = words_of(line);
    const bool dotted = words.size() >= 3 && words[1].find_first_not_of('.') == kNowhere;
    return dotted ? words[0] : std::string_view();
  }
  void take(std::string_view name, std::string_view line) {
    const Words words = words_of(line);
    values_[name] = line.substr(words[2].data() - line.data());
  }
  [[nodiscard]] bool empty() const { return values_.empty(); }

  void describe(LoggedTraining& run) const {
    for (const auto& [argument, parameter] : kMegatronCounts) {
      if (count(argument) > 0) run.set(parameter, count(argument));
    }
    run.gpus = count("world_size");
    if (is_on("group_query_attention")) run.set("kv_heads", count("num_query_groups"));
    if (is_on("multi_latent_attention")) {
      run.settings["attention"] = "mla";
      if (count("v_head_dim") > 0) run.set("head_dim", count("v_head_dim"));
    }
    run.set("gated", is_on("swiglu") || is_on("quick_geglu") ? 1 : 0);
    run.set("tied", is_on("untie_embeddings_and_output_weights") ? 0 : 1);
    run.set("sp", is_on("sequence_parallel") ? 1 : 0);
    if (is_on("deepspeed")) run.settings["framework"] = "megatron-deepspeed";
    run.settings["attention_kernel"] = has_flash_attention() ? "flash" : "unfused";
    run.settings["recompute"] = recomputation();
    run.settings["precision"] = precision();
    describe_window(run);
    describe_zero(run);
    if (count("num_experts") > 1) describe_experts(run);
    run.unmodelled = unmodelled(run);
  }

 private:
  [[nodiscard]] std::string_view text(std::string_view name) const {
    const auto found = values_.find(name);
    return found == values_.end() || found->second == "None" ? std::string_view() : found->second;
  }
  [[nodiscard]] int count(std::string_view name) const { return count_in(text(name)); }
  [[nodiscard]] bool is_on(std::string_view name) const { return text(name) == "True"; }

  /// Transformer Engine picks a fused kernel by itself.
  [[nodiscard]] bool has_flash_attention() const {
    if (contains_any(text("attention_backend"), {"unfused", "local"})) return false;
    return is_on("use_flash_attn") || is_on("use_flash_attn_v2") ||
           text("transformer_impl") == "transformer_engine";
  }

  [[nodiscard]] const char* recomputation() const {
    if (text("recompute_granularity") == "selective") {
      return contains_any(text("recompute_modules"), {"'mlp'", "'moe'"}) ? "selective"
                                                                         : "attention";
    }
    return text("recompute_granularity") == "full" || is_on("checkpoint_activations") ? "full"
                                                                                      : "none";
  }

  [[nodiscard]] const char* unmodelled(const LoggedTraining& run) const {
    if (is_on("optimizer_cpu_offload") || is_on("cpu_optimizer") ||
        is_on("fine_grained_activation_offloading") || count("cpu_offloading_num_layers") > 0) {
      return "offloading to the host";
    }
    if (!text("hybrid_layer_pattern").empty() || !text("hybrid_override_pattern").empty() ||
        !text("experimental_attention_variant").empty()) {
      return "a stack of unlike layers";
    }
    const double chunks = run.number("pp", 1) * run.number("vp", 1);
    const bool of_some = text("recompute_granularity") == "full" &&
                         text("recompute_method") == "block" &&
                         count("recompute_num_layers") * chunks < count("num_layers");
    return of_some ? "recomputation of only some layers" : "";
  }

  [[nodiscard]] const char* precision() const {
    if (!text("fp4").empty()) return "nvfp4";
    if (!text("fp8").empty()) return text("fp8_recipe") == "mxfp8" ? "mxfp8" : "fp8";
    return is_on("bf16") ? "bf16" : is_on("fp16") ? "fp16" : "fp32";
  }

  /// Either every so many layers have no window, or a list has a 1 for each that has one.
  void describe_window(LoggedTraining& run) const {
    const Words sides = words_of(text("window_size"), "([, ])");
    if (sides.empty() || count_in(sides[0]) <= 0) return;
    run.set("window", count_in(sides[0]) + 1);
    const std::string_view pattern = text("window_attn_skip_freq");
    if (pattern.starts_with('[')) {
      run.set("window_layers", static_cast<double>(std::ranges::count(pattern, '1')));
    } else if (const int every = count_in(pattern); every > 0) {
      const int full = count("num_layers") / every;
      run.set("window_layers", count("num_layers") - full);
    }
  }

  void describe_zero(LoggedTraining& run) const {
    int stage = is_on("deepspeed")                   ? count("zero_stage")
                : is_on("use_distributed_optimizer") ? 1
                                                     : 0;
    if (is_on("use_torch_fsdp2")) stage = 3;
    if (is_on("use_megatron_fsdp") || is_on("use_custom_fsdp")) {
      const std::string_view strategy = text("data_parallel_sharding_strategy");
      stage = strategy == "optim_grads_params" ? 3 : strategy == "optim_grads" ? 2 : stage;
    }
    run.set("zero", stage);
    const int copies = count("num_distributed_optimizer_instances");
    const double replicas = count("data_parallel_size") * run.number("cp", 1);
    if (copies > 1 && replicas >= copies) run.set("zero_group", replicas / copies);
  }

  void describe_experts(LoggedTraining& run) const {
    for (const auto& [argument, parameter] :
         {std::pair{"moe_router_topk", "top_k"},
          {"moe_ffn_hidden_size", "expert_ffn"},
          {"moe_shared_expert_intermediate_size", "shared_ffn"}}) {
      if (count(argument) > 0) run.set(parameter, count(argument));
    }
    // Either every so many layers have experts, or a list has a 1 for each that does.
    const std::string_view pattern = text("moe_layer_freq");
    const int layers = count("num_layers");
    if (pattern.starts_with('[')) {
      run.set("dense_layers", static_cast<double>(std::ranges::count(pattern, '0')));
    } else if (const int every = count_in(pattern); every > 1 && layers > 0) {
      const int sparse = (layers - 1) / every + 1;
      run.set("dense_layers", layers - sparse);
    }
  }

  std::map<std::string_view, std::string_view> values_;
};

class MegatronLog {
 public:
  MegatronLog(Log& log, Measurements& table) : log_(log), table_(table) {}

  void read() {
    for (std::size_t index = 0; index < log_.lines.size(); ++index) {
      const std::string_view line = log_.lines[index];
      const std::string_view argument = MegatronArguments::name_in(line);
      if (contains(line, "-- arguments --") || (!argument.empty() && !run_.steps.empty())) {
        finish();
        run_.index = index;
      }
      if (!argument.empty()) {
        arguments_.take(argument, line);
      } else if (contains(line, kIterationTime)) {
        read_iteration(index);
      } else if (contains(line, "memory (MB)")) {
        const double megabytes = number_in(word_after(line, "max reserved")).value_or(0);
        run_.peak = std::max(run_.peak, megabytes * 0x1p20);
      } else if (contains(line, "padded vocab (size:")) {
        vocab_ = count_in(trim(word_after(line, "new size"), ")"));
      }
      run_.out_of_memory = run_.out_of_memory || tells_of_no_memory(line);
    }
    finish();
  }

 private:
  void read_iteration(std::size_t index) {
    const std::string_view line = log_.lines[index];
    const bool in_seconds = contains(line, "iteration (s)");
    const std::string_view time = word_after(line, in_seconds ? "iteration (s)" : "iteration (ms)");
    const auto seconds = number_in(time);
    if (!seconds || log_.ends_within(index, time, 1)) return;
    // While the batch ramps up, the steps are of another size.
    if (const int batch = count_in(word_after(line, "global batch size")); batch != batch_) {
      run_.steps.clear();
      batch_ = batch;
    }
    run_.steps[1.0 * index] = *seconds * (in_seconds ? 1 : 1e-3);
  }

  void finish() {
    if (!arguments_.empty() || !run_.steps.empty()) {
      run_.settings["framework"] = "megatron-lm";
      if (!arguments_.empty()) arguments_.describe(run_);
      if (batch_ > 0) run_.set("global_batch", batch_);
      if (vocab_ > 0) run_.set("vocab", vocab_);
      add_training_run(run_, log_, table_);
    }
    run_ = {};
    arguments_ = {};
    batch_ = vocab_ = 0;
  }

  Log& log_;
  Measurements& table_;
  LoggedTraining run_;
  MegatronArguments arguments_;
  int batch_ = 0;
  int vocab_ = 0;
};

}  // namespace

MeasurementReader megatron_reader() {
  // Without the last banner, the like starts of bare iteration lines would pass for a prefix.
  return {"Megatron-LM",
          {"using world size:", "------------------------ arguments", kIterationTime},
          [](const Log& log) {
            return log.mentions({kIterationTime, "tensor_model_parallel_size ..."});
          },
          [](Log& log, Measurements& table) { MegatronLog(log, table).read(); }};
}

}  // namespace hlogn
