#include "training/shard.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hlogn::training {
namespace {

/// DeepSeek's latent attention: the ranks of the queries and of the keys and values, and the rotary
/// dimensions that each head has besides.
constexpr double kQueryRank = 1536;
constexpr double kKeyRank = 512;
constexpr double kRotary = 64;

/// Megatron-LM's rule, for a vocabulary that would leave a rank's part unaligned.
double padded_vocab(const Run& run) {
  const Count unit = 128 * run.tp;
  return static_cast<double>(run.vocab % (8 * run.tp) == 0 ? run.vocab
                                                           : (run.vocab + unit - 1) / unit * unit);
}

}  // namespace

Shard::Shard(const Run& whole, const Framework& software)
    : run(whole),
      framework(software),
      tokens(1.0 * run.micro_batch * run.seq / run.cp),
      own_tokens(run.sp == 1 ? tokens / run.tp : tokens),
      vocab(padded_vocab(run) / run.tp),
      sparse(run.experts > 0 ? 1 - 1.0 * run.dense_layers / run.layers : 0),
      value_bytes(run.halvings() < 0 ? 4 : 2),
      // Loss scaling lets FP16 add up its gradients as they are.
      gradient_bytes(run.precision == kFp16 ? 2 : std::max(framework.gradient_bytes, value_bytes)),
      reduce_bytes(run.precision == kFp16 ? 2 : std::max(framework.reduce_bytes, value_bytes)),
      replicas(run.dp * run.cp),
      sharers(run.zero == 0             ? 1
              : run.zero_group == kOpen ? replicas
                                        : run.zero_group),
      expert_replicas(replicas * run.tp / (run.ep * run.expert_tp())),
      expert_sharers(sharers == replicas && run.zero > 0 ? expert_replicas
                                                         : std::gcd(expert_replicas, sharers)),
      reduces_each_pass(run.zero >= 2 && run.pp == 1) {
  add_attention();
  if (sparse < 1) add_mlp(1.0 * run.ffn / run.tp, {.rows = tokens, .share = 1 - sparse});
  if (sparse > 0) {
    add({1.0 * run.hidden, std::ceil(run.experts / 8.0) * 8, own_tokens, 1, sparse});
    if (run.shared_ffn > 0)
      add_mlp(1.0 * run.shared_ffn / run.tp, {.rows = tokens, .share = sparse});
    const double arriving = tokens * run.top_k * run.expert_tp() / run.tp;
    const double local = 1.0 * run.experts / run.ep;
    routed = sparse * arriving;
    add_mlp(1.0 * run.expert_ffn / run.expert_tp(),
            {.rows = arriving / local, .copies = local, .share = sparse, .of_experts = true});
  }
  cut_stages();
}

void Shard::add(const Matrix& matrix) {
  matrices_.at(matrix_count_++) = matrix;
  (matrix.of_experts ? expert_weights : layer_weights) += matrix.weights();
}

void Shard::add_mlp(double width, Matrix like) {
  like.in = 1.0 * run.hidden;
  like.out = (1.0 + run.gated) * std::ceil(width);
  add(like);
  like.in = std::ceil(width);
  like.out = 1.0 * run.hidden;
  add(like);
  inner += like.share * like.copies * like.rows * like.in;
}

void Shard::add_attention() {
  const double hidden = 1.0 * run.hidden;
  const double heads = 1.0 * run.heads / run.tp;
  queries = heads * run.head_dim;
  add({queries, hidden, tokens});
  if (run.attention != kMla) {
    keys = std::max(1.0 * run.kv_heads / run.tp, 1.0) * run.head_dim;
    return add({hidden, queries + 2 * keys, tokens});
  }
  add({hidden, kQueryRank + kKeyRank + kRotary, own_tokens});
  add({kQueryRank, queries + heads * kRotary, tokens});
  add({kKeyRank, 2 * queries, tokens});
  // The mean of the widths of the scores' product and of the values'.
  keys = queries += heads * kRotary / 2;
}

/// The first and the last stage, which have the embedding and the output layer, get fewer layers
/// where those do not divide.
void Shard::cut_stages() {
  const auto push = [&](Count stages, Count layers) {
    if (stages == 0) return;
    const Count first =
        kind_count_ == 0 ? 0 : kinds_.at(kind_count_ - 1).first + kinds_.at(kind_count_ - 1).stages;
    kinds_.at(kind_count_++) = {first, stages, layers, first == 0, first + stages == run.pp};
  };
  if (run.pp == 1) return push(1, run.layers);
  Count last = run.layers / run.pp;
  if (framework.balances_stages) {
    const double head =
        vocab * run.hidden /
        (layer_weights + expert_weights * run.top_k * run.ep / std::max<Count>(run.experts, 1));
    last = std::clamp<Count>(std::llround((run.layers + head) / run.pp - head), 0, last);
  }
  const Count each = (run.layers - last) / (run.pp - 1);
  const Count more = (run.layers - last) % (run.pp - 1);
  push(1, each);
  push(more, each + 1);
  push(run.pp - 2 - more, each);
  push(1, last);
}

double Shard::dense_weights(const StageKind& kind) const {
  const int tables = kind.embeds && kind.has_head ? 2 - static_cast<int>(run.tied)
                                                  : (kind.embeds || kind.has_head ? 1 : 0);
  return kind.layers * layer_weights + tables * vocab * run.hidden;
}

ModelSize size_of(Run run, const Framework& framework) {
  run.tp = run.pp = run.cp = run.ep = 1;
  const Shard whole(run, framework);
  const double table = 1.0 * run.vocab * run.hidden;
  const double active =
      whole.layer_weights + (run.experts > 0 ? whole.expert_weights * run.top_k / run.experts : 0);
  const double keys = run.seq * std::lerp(1.0, run.part_in_window(), run.windowed());
  return {run.layers * (whole.layer_weights + whole.expert_weights) + (2 - run.tied) * table,
          6 * (run.layers * active + table) + 12.0 * run.layers * whole.queries * keys};
}

}  // namespace hlogn::training
