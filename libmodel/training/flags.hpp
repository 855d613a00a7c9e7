#pragma once

#include "training/shard.hpp"

namespace hlogn::training {

/// The options that give this layout and batch to the framework's launcher: those of Megatron-LM's
/// pretrain_gpt.py, or of torchtitan 0.2. The model's own are not among them.
[[nodiscard]] std::string flags_of(const Shard& shard);
/// Of a run that can be: the launcher's own rule that it breaks, or else null.
[[nodiscard]] const char* objection_to(const Run& run, const Framework& framework);

}  // namespace hlogn::training
