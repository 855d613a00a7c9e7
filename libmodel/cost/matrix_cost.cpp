#include <algorithm>
#include <cmath>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <hlogn/error.hpp>
#include <hlogn/matrix_cost.hpp>
#include <hlogn/probed_relative.hpp>

namespace hlogn {
namespace {

// Assumed, except where it says otherwise.

/// A narrower format runs into the power limit sooner: its rate grows as its peak to this power.
constexpr double kNarrowGain = 0.8;
/// The edge of the tile of results that one multiprocessor works on, and the least for small ones.
constexpr double kTileEdge = 128;
constexpr double kSmallTileEdge = 32;

struct ProductLosses {
  /// Of the multiprocessors, in the last wave of tiles. Longer sums are split among those.
  double idle;
  double longest_unsplit_sum;
  /// The parts of the memory traffic that the arithmetic does not hide.
  double loads;
  double stores;
  double ramp_seconds;
};
constexpr ProductLosses kAssumedLosses{0.5, 4096, 0.5, 0.5, 3e-6};
/// Rounded from a fit to configs/training/kernels.json.
constexpr ProductLosses kMeasuredLosses{0.15, 8192, 0, 1, 2.4e-6};

/// Rounded from fits to cuDNN's times on an H100.
struct AttentionPass {
  double work;
  /// It loads its queries and stores its results in the time of this many keys.
  double set_up_keys;
  double ramp_seconds;
};
constexpr AttentionPass kUnmasked{1, 64, 6e-6};
constexpr AttentionPass kForward{1, 128, 6e-6};
/// It has five products to the forward's two, and adds up with atomics.
constexpr AttentionPass kBackward{2.7, 400, 10e-6};

bool is_product(MatrixShape::Kernel kernel) { return kernel == MatrixShape::Kernel::Product; }

double rounded_up(double value, double unit) { return std::ceil(value / unit) * unit; }

/// Rows that do not start on 16 bytes fall back on kernels with narrower loads.
double alignment_gain(const MatrixShape& shape) {
  const auto all = [](double extent) { return static_cast<std::uint64_t>(std::ceil(extent)); };
  const std::uint64_t bits = all(shape.m) | all(shape.n) | all(shape.k);
  return bits % 64 == 0  ? 1
         : bits % 8 == 0 ? 0.95
         : bits % 4 == 0 ? 0.45
         : bits % 2 == 0 ? 0.35
                         : 0.2;
}

}  // namespace

MatrixCost::MatrixCost(const Processor& gpu, std::string_view format, Attention attention) {
  const MatrixUnits none;
  const MatrixUnits& units = gpu.matrix ? *gpu.matrix : none;
  const auto peak_of = [&](std::string_view name) {
    const auto found = units.peak.find(name);
    return found == units.peak.end() ? 0 : found->second;
  };
  // The table of FP32 has what is sustained, and what a what-if has made of that.
  peak_ =
      format == "fp32" ? gpu.fp32.at(1).value / gpu.flops_gain / units.products : peak_of(format);
  if (peak_ == 0) {
    throw InputError(
        fmt::format("{} has no matrix rate in {}",
                    gpu.model.empty() ? "the GPU" : in_quotes(gpu.model), format),
        units.peak.empty()
            ? R"(name it as hlogn list gpus does, or give its "matrix_flops" in the cluster file)"
            : fmt::format("it has {}", fmt::join(std::views::keys(units.peak), ", ")));
  }
  element_bytes_ = format == "fp4" ? 0.5 : format == "fp8" ? 1 : format.ends_with("32") ? 4 : 2;
  const double of_16_bits = std::max(peak_of("bf16"), peak_of("fp16"));
  const double usable = element_bytes_ < 2 && of_16_bits > 0
                            ? of_16_bits * std::pow(peak_ / of_16_bits, kNarrowGain)
                            : peak_;
  const bool portable = attention == Attention::Portable;
  product_rate_ = usable * units.products;
  attention_rate_ = usable * (portable ? units.portable_attention : units.attention);
  bandwidth_ = gpu.bandwidth.at(1, kUncached).value / gpu.bandwidth_gain;
  multiprocessors_ = units.multiprocessors;
  const Processor* relative = probed_relative(gpu.model);
  has_relative_ = relative != nullptr;
  for (const auto& [shape, timed_format, seconds] : units.timed) {
    // The probes time the vendor's attention, without a mask and on half of the keys.
    if (timed_format != format || (portable && !is_product(shape.kernel))) continue;
    const double assumed =
        is_product(shape.kernel) ? product_seconds(shape) : attention_seconds(shape, false);
    corrections_.push_back({shape.kernel, position_of(shape), std::log(seconds / assumed)});
  }
  was_probed_ = !corrections_.empty();
  if (relative != nullptr && relative != &gpu && (element_bytes_ == 2 || element_bytes_ == 1)) {
    const char* const timed = element_bytes_ == 2 ? "bf16" : "fp8";
    auto borrowed = MatrixCost(*relative, timed, attention).corrections_;
    for (const Correction& own : corrections_) {
      std::erase_if(borrowed, [&](const Correction& other) { return other.kernel == own.kernel; });
    }
    corrections_.insert(corrections_.end(), borrowed.begin(), borrowed.end());
  }
  peak_ *= gpu.flops_gain;
  product_rate_ *= gpu.flops_gain;
  attention_rate_ *= gpu.flops_gain;
  bandwidth_ *= gpu.bandwidth_gain;
}

/// In doublings, and with a shape of another alignment far away.
MatrixCost::Position MatrixCost::position_of(const MatrixShape& shape) {
  return {std::log2(shape.m), std::log2(shape.n), std::log2(shape.k), std::log2(shape.batch) / 2,
          20 * std::log(alignment_gain(shape))};
}

double MatrixCost::product_seconds(const MatrixShape& shape) const {
  const auto padded = [](double extent) {
    return rounded_up(extent, extent > kTileEdge ? kTileEdge / 2 : kSmallTileEdge);
  };
  const ProductLosses& losses = has_relative_ ? kMeasuredLosses : kAssumedLosses;
  const double idle = losses.idle * multiprocessors_ * kTileEdge * kTileEdge;
  const double flops =
      2 * (shape.batch * padded(shape.m) * padded(shape.n) * rounded_up(shape.k, 16) +
           idle * std::min(shape.k, losses.longest_unsplit_sum));
  const double loads = shape.batch * element_bytes_ * shape.k * (shape.m + shape.n) / bandwidth_;
  const double stores =
      shape.batch * std::max(element_bytes_, 2.0) * shape.m * shape.n / bandwidth_;
  const double computing = flops / product_rate_ + losses.loads * loads + losses.stores * stores;
  return losses.ramp_seconds + std::max(computing, loads + stores) / alignment_gain(shape);
}

/// A query sees half of the keys, and half of the tile on the diagonal besides.
double MatrixCost::attention_seconds(const MatrixShape& shape, bool masked) const {
  const bool forward = shape.kernel == MatrixShape::Kernel::Attention;
  const AttentionPass& pass = !forward ? kBackward : masked ? kForward : kUnmasked;
  double scores = shape.batch * shape.m * (shape.n / 2 + pass.set_up_keys);
  // The tiles that see all keys leave half of the multiprocessors idle at the end.
  if (masked) scores += (shape.batch * shape.m + multiprocessors_ * shape.n) * kTileEdge / 2;
  // The softmax costs the same for each score, so it weighs more in narrow heads.
  const double width = 0.65 * rounded_up(shape.k, 32) + 0.35 * std::max(shape.k, kTileEdge);
  return pass.ramp_seconds + pass.work * 4 * scores * width / attention_rate_;
}

double MatrixCost::seconds(const MatrixShape& shape) const {
  const double assumed =
      is_product(shape.kernel) ? product_seconds(shape) : attention_seconds(shape, true);
  if (corrections_.empty()) return assumed;
  const Position here = position_of(shape);
  double sum = 0;
  double weights = 0;
  for (const Correction& probed : corrections_) {
    // Attention's two passes correct each other, since only the forward one may have been timed.
    if (is_product(probed.kernel) != is_product(shape.kernel)) continue;
    double squared = 0.01;
    for (std::size_t i = 0; i < here.size(); ++i) {
      squared += (here[i] - probed.position[i]) * (here[i] - probed.position[i]);
    }
    // The weights must fall faster than the number of shapes grows with the distance.
    const double weight = 1 / (squared * squared * squared);
    sum += weight * probed.log_factor;
    weights += weight;
  }
  return weights > 0 ? assumed * std::exp(sum / weights) : assumed;
}

}  // namespace hlogn
