// A model, a batch and a layout, as the user's settings give them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <hlogn/measurements.hpp>

namespace hlogn::training {

struct Framework;

using Count = std::int64_t;
/// Of a member that the settings left out.
inline constexpr Count kOpen = -1;
inline constexpr Count kMostGpus = Count{1} << 22;

inline void fill_open(Count& member, Count value) {
  if (member == kOpen) member = value;
}

// The values of the members that are choices, in the order of their names.
enum AttentionKind : std::uint8_t { kMha, kGqa, kMla };
enum AttentionKernel : std::uint8_t { kFlash, kUnfused };
enum Recompute : std::uint8_t { kNothing, kAttentionCore, kSelective, kEverything };
enum Precision : std::uint8_t { kBf16, kFp16, kFp8, kMxFp8, kFp4, kNvFp4, kMxFp4, kTf32, kFp32 };

/// The members have the names of the parameters.
struct Run {
  Count layers = kOpen;
  Count hidden = kOpen;
  Count heads = kOpen;
  Count kv_heads = kOpen;
  Count head_dim = kOpen;
  Count ffn = kOpen;
  Count gated = kOpen;
  Count vocab = kOpen;
  Count tied = kOpen;
  Count attention = kOpen;
  Count attention_kernel = kOpen;
  Count window = kOpen;
  Count window_layers = kOpen;
  Count experts = kOpen;
  Count top_k = kOpen;
  Count expert_ffn = kOpen;
  Count shared_ffn = kOpen;
  Count dense_layers = kOpen;
  Count seq = kOpen;
  Count global_batch = kOpen;
  Count micro_batch = kOpen;
  Count tp = kOpen;
  Count sp = kOpen;
  Count pp = kOpen;
  Count vp = kOpen;
  Count cp = kOpen;
  Count ep = kOpen;
  Count dp = kOpen;
  Count zero = kOpen;
  Count zero_group = kOpen;
  Count recompute = kOpen;
  Count precision = kOpen;

  [[nodiscard]] Count gpus() const { return tp * cp * dp * pp; }
  [[nodiscard]] Count micro_batches() const { return global_batch / (dp * micro_batch); }
  /// The part of the layers that have a sliding window, and the part of a causal mask that it
  /// leaves.
  [[nodiscard]] double windowed() const;
  [[nodiscard]] double part_in_window() const;
  /// The ranks that an expert's matrices are split among.
  [[nodiscard]] Count expert_tp() const { return dp * cp % ep == 0 ? tp : 1; }
  /// How often the products' format is half as wide as 16 bits: 1 for FP8, and -1 for FP32.
  [[nodiscard]] int halvings() const;
  /// As a GPU's sheet names the products' format.
  [[nodiscard]] const char* format() const;
};

/// What turns steps into a campaign. docs/training.md has the defaults.
struct CampaignSettings {
  double tokens = 0;
  /// The seconds that one GPU, with its part of the cluster, runs between failures.
  std::optional<double> mtbf;
  std::optional<double> checkpoint;
  std::optional<double> restart;
};

struct Request {
  /// The model and the sequence are complete, and the rest may be open.
  Run run;
  /// Empty if none was named.
  std::string framework;
  /// The GPUs that NVLink joins, in place of the catalogue's.
  std::optional<Count> nvlink_domain;
  CampaignSettings campaign;
  /// Of the model's size, the parameters that took a default.
  std::vector<std::string> guessed;
};

/// An empty value counts as left out. Throws InputError.
[[nodiscard]] Request read_request(const Settings& settings);
/// Every member that is not open.
[[nodiscard]] Settings settings_of(const Run& run);

}  // namespace hlogn::training
