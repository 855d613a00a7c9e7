#include "training/hugging_face.hpp"

#include <algorithm>

#include <hlogn/files.hpp>
#include <hlogn/json_reader.hpp>

namespace hlogn::training {
namespace {

using ConfigKeys = std::initializer_list<std::string_view>;

/// Of the first of these keys that the file has.
Count config_count(const Field& config, ConfigKeys keys, Count least = 1, Count most = 1 << 24) {
  for (const std::string_view key : keys) {
    if (const auto field = config.find(key)) return field->integer(least, most);
  }
  return kOpen;
}

bool config_flag(const Field& config, std::string_view key, bool fallback) {
  const auto field = config.find(key);
  return field ? field->flag() : fallback;
}

bool is_type(const Field& config, ConfigKeys prefixes) {
  const std::string type = config.text_or("model_type");
  return std::ranges::any_of(prefixes, [&](auto prefix) { return type.starts_with(prefix); });
}

/// Recurrent and convolutional layers, by the model's name or by the keys that describe them.
bool has_other_layers(const Field& config) {
  if (is_type(config, {"mamba", "jamba", "rwkv", "nemotron_h", "qwen3_next"})) return true;
  if (const auto types = config.find("layer_types"); types && types->is_array()) {
    return std::ranges::any_of(types->texts(), [](const std::string& type) {
      return !type.ends_with("attention") || type.starts_with("linear");
    });
  }
  return std::ranges::any_of(config.members(), [](const Field& member) {
    return member.key().starts_with("mamba_") || member.key().starts_with("linear_attn");
  });
}

/// A model whose experts go unseen would pass for a dense one of a fraction of its size.
void refuse_unread_experts(const Field& config) {
  for (const Field& member : config.members()) {
    if (member.key() == "ffn_config" && member.is_object()) refuse_unread_experts(member);
    const bool counts = member.key().find("expert") != std::string::npos &&
                        (member.is_array() || (member.is_number() && member.number() > 1));
    if (counts) {
      member.fail("the experts of this kind of model are not read",
                  "leave out config, and give its shape with experts, top_k and expert_ffn");
    }
  }
}

void read_experts(const Field& config, Run& run) {
  constexpr Count kMost = 1 << 16;
  run.experts =
      config_count(config, {"num_local_experts", "n_routed_experts", "num_experts"}, 0, kMost);
  if (run.experts == kOpen) refuse_unread_experts(config);
  if (run.experts <= 1) return;
  run.top_k = config_count(config, {"num_experts_per_tok", "experts_per_token"}, 1, kMost);
  run.expert_ffn = config_count(config, {"moe_intermediate_size", "intermediate_size"});
  run.shared_ffn = config_count(config, {"shared_expert_intermediate_size"}, 0);
  if (const Count shared = config_count(config, {"n_shared_experts"}, 0, kMost); shared > 0) {
    run.shared_ffn = shared * run.expert_ffn;
  }
  if (is_type(config, {"llama4"})) {
    run.shared_ffn = run.expert_ffn;
    run.ffn = config_count(config, {"intermediate_size_mlp", "intermediate_size"});
  }
  const Count first = config_count(config, {"first_k_dense_replace"}, 0, run.layers);
  const Count every = config_count(config, {"decoder_sparse_step", "interleave_moe_layer_step"});
  run.dense_layers =
      run.layers - (run.layers - std::max<Count>(first, 0)) / std::max<Count>(every, 1);
}

/// Gemma's files leave out what has the default of its class in the library.
void add_gemmas_defaults(const Field& config, Run& run) {
  if (is_type(config, {"gemma"})) fill_open(run.head_dim, 256);
  if (!is_type(config, {"gemma3"})) return;
  fill_open(run.heads, 8);
  fill_open(run.kv_heads, 4);
  fill_open(run.vocab, 262208);
}

void read_window(const Field& config, Run& run) {
  if (!config_flag(config, "use_sliding_window", true)) return;
  run.window = config_count(config, {"sliding_window"}, 0, 1 << 26);
  Count every = config_count(config, {"sliding_window_pattern", "_sliding_window_pattern"});
  if (every == kOpen) every = is_type(config, {"gemma3"}) ? 6 : is_type(config, {"gemma2"}) ? 2 : 0;
  if (const Count chunk = config_count(config, {"attention_chunk_size"}, 0); chunk > 1) {
    // A query sees half of its chunk on average. Llama 4 has none in every fourth layer.
    run.window = chunk / 2;
    every = 4;
  }
  if (run.window <= 0) return;
  if (const auto types = config.find("layer_types"); types && types->is_array()) {
    run.window_layers = run.layers - std::ranges::count(types->texts(), "full_attention");
  } else if (every > 0) {
    run.window_layers = run.layers - run.layers / every;
  } else if (const Count full = config_count(config, {"max_window_layers"}, 0); full != kOpen) {
    run.window_layers = std::max<Count>(run.layers - full, 0);
  }
}

}  // namespace

Run read_hugging_face(std::filesystem::path file) {
  if (std::error_code ignored; std::filesystem::is_directory(file, ignored)) file /= "config.json";
  const Field root = Field::parse(read_text(file), file.string());
  const Field config = root.find("text_config").value_or(root);
  if (config_flag(config, "is_encoder_decoder", false) || has_other_layers(config)) {
    config.fail("this model is not a stack of like decoder layers",
                "give the shape of a decoder that is as costly, by layers, hidden and heads");
  }
  Run run;
  run.layers = config_count(config, {"num_hidden_layers", "n_layer", "n_layers"}, 1, 4096);
  run.hidden = config_count(config, {"hidden_size", "n_embd", "n_embed", "d_model"});
  run.heads = config_count(config, {"num_attention_heads", "n_head", "n_heads"}, 1, 1 << 16);
  run.kv_heads = config_count(config, {"num_key_value_heads", "num_kv_heads"}, 1, 1 << 16);
  if (config_flag(config, "multi_query", false) &&
      !config_flag(config, "new_decoder_architecture", false)) {
    run.kv_heads = 1;
  }
  if (config.find("kv_lora_rank")) run.attention = kMla;
  run.head_dim = config_count(config, {"v_head_dim", "head_dim"}, 1, 1 << 16);
  run.ffn = config_count(config, {"intermediate_size", "n_inner", "ffn_dim", "ffn_hidden_size"});
  run.vocab = config_count(config, {"vocab_size"});
  add_gemmas_defaults(config, run);
  if (std::min({run.layers, run.hidden, run.heads}) == kOpen) {
    config.fail("it lacks num_hidden_layers, hidden_size or num_attention_heads",
                "give the config.json of a language model");
  }
  // Gemma gates with a GELU. Otherwise the activation tells.
  const std::string activation =
      config.text_or("hidden_act", config.text_or("activation_function"));
  run.gated = is_type(config, {"gemma"}) || activation == "silu" || activation.ends_with("glu");
  // The library leaves this key out of the file where it has the library's default.
  run.tied =
      config_flag(config, "tie_word_embeddings", config_flag(root, "tie_word_embeddings", true));
  read_window(config, run);
  read_experts(config, run);
  return run;
}

}  // namespace hlogn::training
