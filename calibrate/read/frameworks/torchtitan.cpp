// torchtitan's log, as its releases up to 0.2 write it for dense models.

#include <cmath>
#include <utility>

#include "read/frameworks/training_run.hpp"
#include "read/readers.hpp"

namespace hlogn {
namespace {

class TitanLog {
 public:
  TitanLog(Log& log, Measurements& table) : log_(log), table_(table) {}

  void read() {
    for (std::size_t index = 0; index < log_.lines.size(); ++index) {
      const std::string_view line = log_.lines[index];
      const bool starts = contains(line, "Starting job:") || is_mesh(line);
      if (starts && (!rates_.empty() || run_.out_of_memory)) finish(index);
      if (is_mesh(line)) {
        read_mesh(line);
      } else if (contains(line, "step:") && contains(line, "loss:")) {
        read_step(line);
      } else if (contains(line, "batch size") && contains(line, "sequence length")) {
        take_figure(line, "local batch size");
        take_figure(line, "global batch size");
        take_figure(line, "sequence length");
      } else {
        read_model(line);
        read_choices(line);
      }
    }
    finish(0);
  }

 private:
  static bool is_mesh(std::string_view line) {
    return contains(line, "Building") && contains(line, "device mesh with");
  }

  /// "1,024," and "4096)" alike.
  static std::optional<double> figure_in(std::string_view word) {
    return number_in(replaced(trim(word, ",.)"), ",", ""));
  }
  void take_figure(std::string_view line, const char* label) {
    if (const auto figure = figure_in(word_after(line, label))) figures_[label] = *figure;
  }
  [[nodiscard]] double figure(std::string_view name, double fallback = 1) const {
    const auto found = figures_.find(name);
    return found == figures_.end() ? fallback : found->second;
  }

  /// "['dp_shard', 'tp'], [4, 2]", or "pp=1, dp_replicate=1, dp_shard=4, ...".
  void read_mesh(std::string_view line) {
    Words names;
    std::vector<int> degrees;
    for (const std::string_view word : words_of(line.substr(line.find("mesh with")), " []',=:")) {
      if (const int degree = count_in(word); degree > 0) {
        degrees.push_back(degree);
      } else if (!is_one_of(word, {"mesh", "with", "parallelism"})) {
        names.push_back(word);
      }
    }
    for (std::size_t i = 0; i < std::min(names.size(), degrees.size()); ++i) {
      figures_[std::string(names[i])] = degrees[i];
    }
    has_mesh_ = true;
  }

  /// "dim=4096, n_layers=32" on one line, or as JSON on several.
  void read_model(std::string_view line) {
    if (!contains_any(line, {"ModelArgs(", "\": "})) return;
    const Words words = words_of(line, " (),=:\"");
    for (std::size_t i = 0; i + 1 < words.size(); ++i) {
      if (is_one_of(words[i], {"moe_enabled", "enable_weight_tying"})) {
        figures_[std::string(words[i])] = lower_case(words[i + 1]) == "true" ? 1 : 0;
      }
      const auto value = number_in(words[i + 1]);
      if (value && is_one_of(words[i], {"dim", "n_layers", "n_heads", "n_kv_heads", "vocab_size",
                                        "multiple_of", "ffn_dim_multiplier", "head_dim",
                                        "hidden_dim", "num_experts"})) {
        figures_[std::string(words[i])] = *value;
      }
    }
  }

  void read_choices(std::string_view line) {
    if (contains(line, "activation checkpointing to the model")) {
      run_.settings["recompute"] =
          contains(lower_case(line), "applied full") ? "full" : "selective";
    }
    if (contains_any(line, {"Float8 training active", "Swapped to Float8Linear"})) {
      run_.settings["precision"] = "fp8";
    }
    if (contains(line, "Swapped to MXLinear")) run_.settings["precision"] = "mxfp8";
    if (contains(line, "Using pipeline schedule")) {
      figures_["microbatches"] = figure_in(word_after(line, " with")).value_or(0);
      figures_["stages"] = figure_in(word_after(line, " and")).value_or(0);
      if (!lower_case(word_after(line, "schedule")).ends_with("1f1b")) {
        run_.unmodelled = "another schedule than 1F1B";
      }
    }
    if (contains(line, "CUDA capacity:")) {
      const std::string_view gpu = text_after(line, "CUDA capacity:");
      run_.settings["gpu"] = trim(gpu.substr(0, gpu.find(" with ")));
    }
    if (contains(line, "Applied CPU Offloading")) run_.unmodelled = "offloading to the host";
    run_.out_of_memory = run_.out_of_memory || tells_of_no_memory(line);
  }

  void read_step(std::string_view line) {
    const auto step = figure_in(word_after(line, "step:"));
    const std::string_view label = contains(line, "tps:") ? "tps:" : "wps:";
    const auto rate = figure_in(word_after(line, label));
    // A line that was cut short may end within the rate.
    if (!step || !(rate > 0) || contains(line, "validate") || !contains(line, "mfu")) return;
    rates_[*step] = *rate;
    const std::string_view memory = word_after(line, "memory:");
    run_.peak =
        std::max(run_.peak, number_in(memory.substr(0, memory.find("GiB"))).value_or(0) * 0x1p30);
  }

  void describe_model() {
    for (const auto& [own, parameter] : {std::pair{"dim", "hidden"},
                                         {"n_layers", "layers"},
                                         {"n_heads", "heads"},
                                         {"n_kv_heads", "kv_heads"},
                                         {"head_dim", "head_dim"},
                                         {"vocab_size", "vocab"},
                                         {"hidden_dim", "ffn"}}) {
      if (figure(own, 0) > 0) run_.set(parameter, figure(own));
    }
    if (!figures_.contains("dim")) return;
    run_.set("gated", 1);
    run_.set("tied", figure("enable_weight_tying", 0));
    if (!figures_.contains("multiple_of") || figures_.contains("hidden_dim")) return;
    const double unit = std::max(figure("multiple_of"), 1.0);
    const double width =
        std::floor(figure("ffn_dim_multiplier") * std::floor(8 * figure("dim") / 3));
    run_.set("ffn", std::ceil(width / unit) * unit);
  }

  void describe_layout(double shards, double dp) {
    for (const char* degree : {"tp", "pp", "cp"}) run_.set(degree, figure(degree));
    run_.set("dp", dp);
    run_.set("zero", shards * figure("cp") > 1 ? 3 : 0);
    if (shards < dp && shards * figure("cp") > 1) run_.set("zero_group", shards * figure("cp"));
    run_.set("global_batch", figure("global batch size"));
    run_.set("seq", figure("sequence length"));
    const double local = figure("local batch size");
    run_.set("micro_batch",
             figure("pp") == 1 ? local : local / std::max(figure("microbatches", local), 1.0));
    if (figure("stages", 0) > figure("pp")) run_.set("vp", figure("stages") / figure("pp"));
    run_.settings.try_emplace("recompute", "none");
    run_.settings["framework"] = "torchtitan";
    // By default, only the first rank writes to the log.
    run_.settings["memory_kind"] = "reserved-one-rank";
  }

  void add_run() {
    if (!has_mesh_ || !figures_.contains("global batch size")) {
      return log_.drop(run_.index, "the log lacks its start, with the device mesh and the batch");
    }
    // A dense Qwen lists the experts that it does not use.
    if (figure("num_experts") > 1 && figure("moe_enabled") == 1) {
      return log_.drop(run_.index,
                       "a model with experts is not read from this log; list it in a table");
    }
    const double shards = figure("dp_shard") * figure("dp");
    const double dp = shards * figure("dp_replicate");
    const double gpus = dp * figure("tp") * figure("pp") * figure("cp");
    if (!(gpus >= 1 && gpus <= 0x1p30)) return log_.drop(run_.index, "its mesh cannot be real");
    run_.gpus = static_cast<int>(gpus);
    describe_model();
    describe_layout(shards, dp);
    // The rate is in tokens a second and GPU.
    const double tokens = figure("global batch size") * figure("sequence length") / gpus;
    for (const auto& [step, rate] : rates_) run_.steps[step] = tokens / rate;
    add_training_run(run_, log_, table_);
  }

  void finish(std::size_t next) {
    if (has_mesh_ || !rates_.empty()) add_run();
    run_ = {};
    run_.index = next;
    figures_.clear();
    rates_.clear();
    has_mesh_ = false;
  }

  Log& log_;
  Measurements& table_;
  LoggedTraining run_;
  std::map<std::string, double, std::less<>> figures_;
  std::map<double, double> rates_;
  bool has_mesh_ = false;
};

bool is_titan_log(const Log& log) {
  return log.mentions({"device mesh with"}) ||
         (log.mentions({"  mfu: "}) && log.mentions({"  tps: ", "  wps: "}));
}

}  // namespace

MeasurementReader torchtitan_reader() {
  return {"torchtitan", {}, is_titan_log, [](Log& log, Measurements& table) {
            TitanLog(log, table).read();
          }};
}

}  // namespace hlogn
