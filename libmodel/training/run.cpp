#include "training/run.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include <fmt/format.h>

#include <hlogn/training.hpp>
#include <hlogn/units.hpp>

#include "training/hugging_face.hpp"

namespace hlogn::training {
namespace {

struct Parameter {
  std::string name;
  Count Run::* member;
  Count least = 1;
  Count most = 1;
  std::vector<std::string> choices{};
};

const std::vector<Parameter>& parameters() {
  constexpr Count kWide = Count{1} << 24;
  constexpr Count kMany = Count{1} << 16;
  static const std::vector<Parameter> all{
      {"layers", &Run::layers, 1, 4096},
      {"hidden", &Run::hidden, 1, kWide},
      {"heads", &Run::heads, 1, kMany},
      {"kv_heads", &Run::kv_heads, 1, kMany},
      {"head_dim", &Run::head_dim, 1, kMany},
      {"ffn", &Run::ffn, 0, kWide},
      {"gated", &Run::gated, 0, 1},
      {"vocab", &Run::vocab, 1, kWide},
      {"tied", &Run::tied, 0, 1},
      {"attention", &Run::attention, 0, 0, {"mha", "gqa", "mla"}},
      {"attention_kernel", &Run::attention_kernel, 0, 0, {"flash", "unfused"}},
      {"window", &Run::window, 0, Count{1} << 26},
      {"window_layers", &Run::window_layers, 0, 4096},
      {"experts", &Run::experts, 0, kMany},
      {"top_k", &Run::top_k, 0, kMany},
      {"expert_ffn", &Run::expert_ffn, 0, kWide},
      {"shared_ffn", &Run::shared_ffn, 0, kWide},
      {"dense_layers", &Run::dense_layers, 0, 4096},
      {"seq", &Run::seq, 1, Count{1} << 26},
      {"global_batch", &Run::global_batch, 1, kWide},
      {"micro_batch", &Run::micro_batch, 1, kMany},
      {"tp", &Run::tp, 1, 4096},
      {"sp", &Run::sp, 0, 1},
      {"pp", &Run::pp, 1, 4096},
      {"vp", &Run::vp, 1, 4096},
      {"cp", &Run::cp, 1, 4096},
      {"ep", &Run::ep, 1, kMany},
      {"dp", &Run::dp, 1, kMostGpus},
      {"zero", &Run::zero, 0, 3},
      {"zero_group", &Run::zero_group, 1, kMostGpus},
      {"recompute", &Run::recompute, 0, 0, {"none", "attention", "selective", "full"}},
      {"precision",
       &Run::precision,
       0,
       0,
       {"bf16", "fp16", "fp8", "mxfp8", "fp4", "nvfp4", "mxfp4", "tf32", "fp32"}}};
  return all;
}

[[noreturn]] void refuse_value(std::string_view name, std::string_view text,
                               std::string_view remedy) {
  throw InputError(fmt::format("{} cannot be {}", in_quotes(name), in_quotes(text)), remedy);
}

Count value_of(const Parameter& parameter, const std::string& text) {
  std::string word = text;
  for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (!parameter.choices.empty()) {
    const auto found = std::ranges::find(parameter.choices, word);
    if (found != parameter.choices.end()) return found - parameter.choices.begin();
    refuse_value(parameter.name, text, suggest(text, parameter.choices));
  }
  if (parameter.most == 1 && (word == "true" || word == "false")) return word == "true" ? 1 : 0;
  const double number = parse_number(text).value_or(-1);
  if (number < parameter.least || number > parameter.most || number != std::floor(number)) {
    refuse_value(parameter.name, text,
                 fmt::format("give a whole number from {} to {}", parameter.least, parameter.most));
  }
  return static_cast<Count>(number);
}

/// "1.5e12", "300B" or "15T".
double tokens_in(const std::string& text) {
  const auto suffix = std::string_view("MBT").find(text.back());
  const bool plain = suffix == std::string_view::npos;
  const double tokens = parse_number(plain ? text : text.substr(0, text.size() - 1)).value_or(0) *
                        (plain ? 1 : std::pow(1e3, 2.0 + suffix));
  if (tokens < 1 || tokens > 1e21)
    refuse_value("tokens", text, "give a number such as 2e12 or 15T");
  return tokens;
}

/// Returns whether it is one of the settings beside the run's own.
bool read_other(const std::string& name, const std::string& text, Request& request) {
  const auto time = [&] {
    // A bare number of seconds is likelier to be meant as hours or minutes.
    if (!has_unit(text) && parse_number(text) != 0) {
      refuse_value(name, text, "give a time with its unit, such as 90s, 10min or 50000h");
    }
    return parse_quantity(text, Dimension::Time, in_quotes(name));
  };
  if (name == "framework") {
    request.framework = text;
  } else if (name == "nvlink_domain") {
    request.nvlink_domain = value_of({name, nullptr, 1, 4096}, text);
  } else if (name == "tokens") {
    request.campaign.tokens = tokens_in(text);
  } else if (name == "mtbf") {
    request.campaign.mtbf = text == "never" ? HUGE_VAL : time();
    if (request.campaign.mtbf == 0) refuse_value(name, text, "give a time, or \"never\"");
  } else if (name == "checkpoint") {
    request.campaign.checkpoint = time();
  } else if (name == "restart") {
    request.campaign.restart = time();
  } else {
    return name == "config";
  }
  return true;
}

void complete_attention(Run& run) {
  if (run.attention == kGqa && run.kv_heads == kOpen) {
    throw InputError(R"(attention=gqa needs "kv_heads")", "give the heads of the keys and values");
  }
  fill_open(run.kv_heads, run.heads);
  if (run.heads % run.kv_heads != 0) {
    throw InputError(fmt::format("{} kv_heads do not divide {} heads", run.kv_heads, run.heads),
                     "give a divisor of the heads");
  }
  if (run.head_dim == kOpen && run.hidden % run.heads != 0) {
    throw InputError(fmt::format("{} heads do not divide hidden={}", run.heads, run.hidden),
                     R"(correct them, or give "head_dim")");
  }
  fill_open(run.head_dim, run.attention == kMla ? 128 : run.hidden / run.heads);
  fill_open(run.attention, run.kv_heads < run.heads ? kGqa : kMha);
  fill_open(run.attention_kernel, kFlash);
}

void complete_mlp(Run& run) {
  if (run.experts <= 1) {
    if (run.top_k > 1 || run.expert_ffn > 0) {
      throw InputError(R"("top_k" and "expert_ffn" need "experts")", "give how many a layer has");
    }
    run.experts = run.top_k = run.expert_ffn = run.shared_ffn = run.dense_layers = 0;
  }
  fill_open(run.shared_ffn, 0);
  fill_open(run.dense_layers, 0);
  if (run.ffn == 0 && (run.experts == 0 || run.dense_layers > 0)) {
    refuse_value("ffn", "0", "give the width of the dense layers' MLP");
  }
  // A plain MLP is four times as wide as the model, and a gated one seldom is.
  fill_open(run.gated, run.experts > 0 || (run.ffn != kOpen && run.ffn != 4 * run.hidden) ? 1 : 0);
  fill_open(run.ffn, run.gated == 1 ? (8 * run.hidden / 3 + 255) / 256 * 256 : 4 * run.hidden);
  if (run.experts == 0) return;
  fill_open(run.expert_ffn, run.ffn);
  fill_open(run.top_k, 2);
  if (run.top_k < 1 || run.top_k > run.experts || run.expert_ffn < 1 ||
      run.dense_layers > run.layers) {
    throw InputError(
        fmt::format("no model of {} layers and {} experts has top_k={}, expert_ffn={} "
                    "and dense_layers={}",
                    run.layers, run.experts, run.top_k, run.expert_ffn, run.dense_layers),
        "correct them");
  }
}

void complete_model(Run& run) {
  for (const auto& [name, value] : {std::pair{"layers", run.layers},
                                    {"hidden", run.hidden},
                                    {"heads", run.heads},
                                    {"seq", run.seq}}) {
    if (value != kOpen) continue;
    throw InputError(fmt::format("a transformer needs \"{}\"", name),
                     "give layers, hidden, heads and seq, as in --set layers=32,hidden=4096,"
                     "heads=32,seq=4096; or config=config.json and seq");
  }
  complete_attention(run);
  complete_mlp(run);
  fill_open(run.vocab, 50257);
  fill_open(run.tied, 0);
}

}  // namespace

double Run::windowed() const {
  return window <= 0 ? 0 : window_layers == kOpen ? 1 : std::min(1.0 * window_layers / layers, 1.0);
}

double Run::part_in_window() const {
  return window <= 0 || window >= seq ? 1 : 1 - std::pow(1 - 1.0 * window / seq, 2);
}

int Run::halvings() const {
  return precision >= kTf32 ? -1 : precision >= kFp4 ? 2 : precision >= kFp8 ? 1 : 0;
}

const char* Run::format() const {
  constexpr std::array kFormats{"bf16", "fp16", "fp8", "fp8", "fp4", "fp4", "fp4", "tf32", "fp32"};
  return kFormats.at(precision);
}

const std::vector<std::string>& run_parameters() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    for (const Parameter& parameter : parameters()) all.push_back(parameter.name);
    all.emplace_back("framework");
    return all;
  }();
  return names;
}

Request read_request(const Settings& settings) {
  Request request;
  if (const auto config = settings.find("config");
      config != settings.end() && !config->second.empty()) {
    request.run = read_hugging_face(config->second);
    const auto vocab = settings.find("vocab");
    if (request.run.vocab == kOpen && (vocab == settings.end() || vocab->second.empty())) {
      throw InputError({config->second}, "it gives no vocab_size", "add --set vocab=N");
    }
  }
  for (const auto& [name, text] : settings) {
    const auto own = std::ranges::find(parameters(), name, &Parameter::name);
    if (own != parameters().end()) {
      if (!text.empty()) request.run.*own->member = value_of(*own, text);
    } else if (!text.empty() && !read_other(name, text, request)) {
      std::vector<std::string> names = run_parameters();
      names.insert(names.end(),
                   {"config", "nvlink_domain", "tokens", "mtbf", "checkpoint", "restart"});
      throw InputError("\"transformer\" has no parameter " + in_quotes(name), suggest(name, names));
    }
  }
  const Run& run = request.run;
  const bool dense = run.experts <= 1;
  for (const auto& [name, open] : {std::pair{"ffn", run.ffn == kOpen && dense},
                                   {"gated", run.gated == kOpen && run.ffn != kOpen},
                                   {"top_k", run.top_k == kOpen && !dense},
                                   {"vocab", run.vocab == kOpen},
                                   {"global_batch", run.global_batch == kOpen}}) {
    if (open) request.guessed.emplace_back(name);
  }
  complete_model(request.run);
  const CampaignSettings& campaign = request.campaign;
  if (campaign.tokens == 0 && (campaign.mtbf || campaign.checkpoint || campaign.restart)) {
    throw InputError("failures and checkpoints belong to a campaign", R"(give its "tokens" too)");
  }
  return request;
}

Settings settings_of(const Run& run) {
  Settings settings;
  for (const Parameter& parameter : parameters()) {
    const Count value = run.*parameter.member;
    if (value == kOpen) continue;
    settings[parameter.name] =
        parameter.choices.empty() ? std::to_string(value) : parameter.choices.at(value);
  }
  return settings;
}

}  // namespace hlogn::training
