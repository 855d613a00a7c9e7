#include "training/kernels.hpp"

#include <cmath>

namespace hlogn::training {
namespace {

/// A pointwise operator's backward pass reads its input and a gradient, and writes one.
constexpr double kBackwardTraffic = 1.6;

const char* wide_format(const Run& run) { return run.halvings() > 0 ? "bf16" : run.format(); }

}  // namespace

Rates::Rates(const Processor& gpu, const Run& run, const Framework& framework)
    : narrow(gpu, run.format()),
      wide(gpu, wide_format(run), MatrixCost::Attention(framework.portable_attention)),
      bandwidth(gpu.bandwidth.at(1, kUncached).value) {}

/// What a lack of alignment costs differs tenfold between releases of cuBLAS, so it has a factor.
Time Kernels::product(const MatrixCost& cost, const MatrixShape& shape) const {
  const auto aligned = [](double extent) { return std::ceil(extent / 8) * 8; };
  const double seconds = cost.seconds(shape);
  if (aligned(shape.m) + aligned(shape.n) + aligned(shape.k) == shape.m + shape.n + shape.k) {
    return {seconds, kOnProducts};
  }
  const double ideal = std::min(cost.seconds({.m = aligned(shape.m),
                                              .n = aligned(shape.n),
                                              .k = aligned(shape.k),
                                              .batch = shape.batch}),
                                seconds);
  Time time(factors_[kMisaligned] * (seconds - ideal), kOnProducts, {kMisaligned});
  time.add({ideal, kOnProducts});
  return time;
}

/// The result, or else the gradients of the input and of the weights.
Time Kernels::pass_over(const MatrixCost& cost, const Matrix& matrix, bool backward) const {
  // Frameworks pad the tokens that an expert gets.
  const double rows = std::ceil(matrix.rows / 16) * 16;
  const auto of = [&](double m, double n, double k) {
    return product(cost, {.m = m, .n = n, .k = k, .batch = matrix.copies});
  };
  Time time = backward ? of(rows, matrix.in, matrix.out) : of(rows, matrix.out, matrix.in);
  if (backward) time.add(of(matrix.out, matrix.in, rows));
  return with(kProducts, time.scaled(matrix.share));
}

Time Kernels::with(Factor factor, const Time& plain, int power) const {
  Time time = plain.scaled(power == 1 ? factors_.at(factor) : std::pow(factors_.at(factor), power));
  time.slopes.at(factor) += power * time.seconds;
  return time;
}

Time Kernels::traffic(double bytes) const {
  return {factors_[kPointwise] * bytes / rates_.bandwidth, kOnPointwise, {kPointwise}};
}

/// Adding a micro batch's gradients to the step's; sharded, also copying them and the weights into
/// and out of NCCL's buffers.
Time Kernels::accumulation(double weights) const {
  const Framework& framework = shard_.framework;
  const double each = shard_.reduces_each_pass       ? 3 * shard_.value_bytes + shard_.reduce_bytes
                      : framework.fuses_accumulation ? shard_.gradient_bytes
                                                     : shard_.value_bytes + 8;
  return {weights * each / rates_.bandwidth, kOnPointwise};
}

Time Kernels::products(bool backward) const {
  Time time;
  for (const Matrix& matrix : shard_.matrices()) {
    const Time own = pass_over(rates_.narrow, matrix, backward);
    time.add(matrix.of_experts ? with(kExperts, own) : own);
  }
  return run_.halvings() > 0 ? with(kNarrowFormats, time, run_.halvings()) : time;
}

Time Kernels::attention(bool backward) const {
  const double heads = 1.0 * run_.heads / run_.tp;
  const double width = shard_.queries / heads;
  const double queries = 1.0 * run_.seq / run_.cp;
  const double keys = 1.0 * run_.seq;
  const double batch = heads * run_.micro_batch;
  if (run_.attention_kernel == kFlash) {
    using Kernel = MatrixShape::Kernel;
    const Kernel kernel = backward ? Kernel::AttentionBackward : Kernel::Attention;
    const auto over = [&](double seen) {
      return rates_.wide.seconds({kernel, queries, seen, width, batch});
    };
    double seconds = over(keys);
    if (run_.windowed() > 0) {
      seconds = std::lerp(seconds, over(keys * run_.part_in_window()), run_.windowed());
    }
    return with(kAttention, {seconds, kOnAttention});
  }
  Time time = product(rates_.wide, {.m = queries, .n = keys, .k = width, .batch = batch});
  time.add(product(rates_.wide, {.m = queries, .n = width, .k = keys, .batch = batch}));
  if (backward) time = time.scaled(2);
  // The softmax and the dropout each read and write every score, and the backward pass more.
  const double bytes = batch * queries * keys * (shard_.value_bytes * (backward ? 5 : 4) + 1);
  time.add({bytes / rates_.bandwidth, kOnAttention});
  return with(kAttention, time.spent_on(kOnAttention));
}

Time Kernels::pointwise(bool backward) const {
  // Values read and written: by two norms and two residual sums; the rotary embedding; the MLP's
  // activation; and the routing of tokens to their experts and back.
  const double values = 10 * shard_.own_tokens * run_.hidden +
                        2 * shard_.tokens * (shard_.queries + shard_.keys) +
                        (2.0 + run_.gated) * shard_.inner + 6 * shard_.routed * run_.hidden;
  double bytes = values * shard_.value_bytes * (backward ? kBackwardTraffic : 1);
  if (run_.halvings() > 0) {
    // Each operand is read to find its scale, and written as it is and transposed.
    for (const Matrix& matrix : shard_.matrices()) {
      bytes += 4 * matrix.share * matrix.copies * matrix.rows * (backward ? matrix.out : matrix.in);
    }
  }
  Time time = traffic(bytes);
  if (backward) time.add(accumulation(shard_.layer_weights + shard_.expert_weights));
  return time;
}

PassKernels Kernels::layer(bool backward) const {
  return {products(backward), attention(backward), pointwise(backward)};
}

Time Kernels::head(bool backward) const {
  const Matrix table{1.0 * run_.hidden, shard_.vocab, shard_.tokens};
  Time time = pass_over(rates_.wide, table, backward);
  // The loss casts the logits to FP32, and passes over them twice each way.
  time.add(traffic(12 * shard_.tokens * shard_.vocab));
  if (backward) time.add(accumulation(table.weights()));
  return time;
}

Time Kernels::embedding(bool backward) const {
  Time time = traffic(2 * shard_.value_bytes * shard_.tokens * run_.hidden);
  if (backward) time.add(accumulation(shard_.vocab * run_.hidden));
  return time;
}

Time Kernels::optimizer(const StageKind& kind) const {
  // Adam reads a gradient, a weight and two moments, and writes three of them. The gradient is read
  // again for its norm and for clipping, and the weight for its 16-bit copy.
  constexpr double kOfOwnWeight = 28 + 12 + 6;
  const double dense = shard_.dense_weights(kind);
  const double of_experts = kind.layers * shard_.expert_weights;
  const double own = dense / shard_.sharers + of_experts / shard_.expert_sharers;
  const double cleared = shard_.reduces_each_pass ? 0 : dense + of_experts;
  const double bytes = kOfOwnWeight * own + shard_.gradient_bytes * cleared;
  return {factors_[kOptimizer] * bytes / rates_.bandwidth, kOnOptimizer, {kOptimizer}};
}

}  // namespace hlogn::training
