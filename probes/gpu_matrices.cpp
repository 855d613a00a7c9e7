#include "gpu_matrices.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <random>
#include <stdexcept>

#include "gpu_timer.hpp"
#include "series.hpp"

namespace hlogn::probes {
namespace {

constexpr std::int64_t kBlockValues = std::int64_t{1} << 22;
/// Keeps the inputs unlike each other, and aligned.
constexpr std::int64_t kBetweenInputs = 1 << 16;
constexpr std::int64_t kAllValues = Operands::kMostValues + kBlockValues;

using KernelShapes = std::vector<KernelShape>;

std::int64_t bytes_of(NumberFormat format) { return format == NumberFormat::Fp8 ? 1 : 2; }

/// A sign, one of four exponents and seven bits of a fraction, of which FP8 holds three.
std::uint16_t encoded(NumberFormat format, unsigned sign, unsigned halvings, unsigned fraction) {
  switch (format) {
    case NumberFormat::Bf16:
      return sign << 15 | (127 - halvings) << 7 | fraction;
    case NumberFormat::Fp16:
      return sign << 15 | (15 - halvings) << 10 | fraction << 3;
    default:
      return sign << 7 | (7 - halvings) << 3 | fraction >> 4;
  }
}

double dot(const Operands& operands, std::int64_t row_of_second, std::int64_t length) {
  double sum = 0;
  for (std::int64_t i = 0; i < length; ++i) {
    sum += operands.value(0, i) * operands.value(1, row_of_second * length + i);
  }
  return sum;
}

/// The first result, and what rounding may change of it.
std::pair<double, double> expected_first(bool attention, const KernelShape& shape,
                                         const Operands& operands) {
  if (!attention) {
    const double sum = dot(operands, 0, shape.k);
    return {sum, 0.02 * (std::abs(sum) + std::sqrt(shape.k))};
  }
  double weights = 0;
  double sum = 0;
  for (std::int64_t key = 0; key < shape.n; ++key) {
    const double weight = std::exp(dot(operands, key, shape.k) / std::sqrt(shape.k));
    weights += weight;
    sum += weight * operands.value(2, key * shape.k);
  }
  return {sum / weights, 0.05 / std::sqrt(shape.n)};
}

bool has_room(bool attention, const KernelShape& s) {
  const std::int64_t result = attention ? s.m * s.k : s.m * s.n;
  return s.batch * std::max({s.m * s.k, s.n * s.k, result}) <= Operands::kMostValues;
}

void time_shapes(const Context& context, bool attention, const KernelShapes& shapes,
                 const Operands& operands) {
  // Long enough for the clock to settle under the power limit.
  constexpr SamplerOptions kSampling{.sample_seconds = 10e-3, .seconds_per_size = 0.15};
  constexpr std::array kFormats{"bf16", "fp16", "fp8"};
  constexpr std::size_t kNoSize = 0;
  constexpr double kGraphSeconds = 400e-6;
  DeviceTimer timer;
  for (const KernelShape& shape : shapes) {
    if (!has_room(attention, shape)) continue;
    const Launch launch =
        (attention ? plan_attention : plan_product)(shape, operands, timer.stream());
    if (!launch) continue;
    // The host takes longer to launch a small kernel than that runs, so many go into one graph.
    launch();
    const int count = static_cast<int>(std::ceil(kGraphSeconds / timer.seconds(launch)));
    const platform::Graph graph = timer.capture([&] {
      for (int i = 0; i < count; ++i) launch();
    });
    // All ones are no number, so the last shape's result cannot pass for this one's.
    platform::check_cuda(cudaMemsetAsync(operands.result.data(), 0xff, 2, timer.stream()));
    const auto operation = [&](std::size_t, int repeats) {
      const int graphs = (repeats + count - 1) / count;
      return timer.seconds([&] {
        for (int i = 0; i < graphs; ++i) {
          platform::check_cuda(cudaGraphLaunch(graph.get(), timer.stream()));
        }
      }) / (graphs * count);
    };
    const Point point = sample(alone(), {&kNoSize, 1}, operation, kSampling)[0];
    const auto [expected, tolerance] = expected_first(attention, shape, operands);
    if (!(std::abs(operands.first_result() - expected) <= tolerance)) {
      throw std::runtime_error("the GPU computed a wrong result");
    }
    Row row{attention ? "attention" : "product", "gpu"};
    row.work = (attention ? 4.0 : 2.0) * shape.m * shape.n * shape.k * shape.batch;
    // cuDNN's operation has no mask. It stands for a causal one, which sees half of the sequence.
    row.settings = {{"format", kFormats.at(static_cast<int>(operands.format))},
                    {"m", std::to_string(shape.m)},
                    {"n", std::to_string(attention ? 2 * shape.n : shape.n)},
                    {"k", std::to_string(shape.k)},
                    {"batch", std::to_string(shape.batch)}};
    context.emit(row, point);
  }
}

void time_all(const Context& context, const KernelShapes& products,
              const KernelShapes& attentions) {
  int device = 0;
  int major = 0;
  platform::check_cuda(cudaGetDevice(&device));
  platform::check_cuda(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device));
  const auto attempt = [&](bool attention, NumberFormat format) {
    try {
      const KernelShapes& shapes = attention ? attentions : products;
      if (!shapes.empty()) time_shapes(context, attention, shapes, Operands(format));
    } catch (const std::runtime_error& error) {
      std::fprintf(stderr, "note: %s not measured to the end: %s\n",
                   attention ? "attention is" : "products are", error.what());
    }
  };
  const NumberFormat wide = major >= 8 ? NumberFormat::Bf16 : NumberFormat::Fp16;
  attempt(false, wide);
  if (major >= 8) attempt(false, NumberFormat::Fp8);
  attempt(true, wide);
}

}  // namespace

Operands::Operands(NumberFormat number_format)
    : format(number_format), inputs_(kAllValues * bytes_of(format)) {
  std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::vector<std::uint8_t> bytes;
  for (std::int64_t i = 0; i < kBlockValues; ++i) {
    const auto bits = static_cast<unsigned>(random() >> 8);
    const unsigned sign = bits & 1;
    const unsigned halvings = bits >> 1 & 3;
    // Bits that never change would save power, and raise the clock.
    const unsigned fraction = bits >> 3 & (format == NumberFormat::Fp8 ? 0x70 : 0x7f);
    block_.push_back((sign == 1 ? -1 : 1) * (1 + fraction / 128.0) / (1 << halvings));
    const std::uint16_t code = encoded(format, sign, halvings, fraction);
    bytes.push_back(code & 0xff);
    if (bytes_of(format) == 2) bytes.push_back(code >> 8);
  }
  for (std::size_t at = 0; at < inputs_.size(); at += bytes.size()) {
    platform::check_cuda(
        cudaMemcpy(inputs_.data() + at, bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
  }
  platform::check_cuda(cudaDeviceSynchronize());
}

void* Operands::input(int which) const {
  return inputs_.data() + which * kBetweenInputs * bytes_of(format);
}

double Operands::value(int which, std::int64_t index) const {
  return block_[(which * kBetweenInputs + index) % kBlockValues];
}

double Operands::first_result() const {
  std::uint16_t code = 0;
  platform::check_cuda(cudaDeviceSynchronize());
  platform::check_cuda(cudaMemcpy(&code, result.data(), sizeof code, cudaMemcpyDeviceToHost));
  if (format != NumberFormat::Fp16) return std::bit_cast<float>(std::uint32_t{code} << 16);
  const int exponent = code >> 10 & 31;
  const double size =
      std::ldexp((code & 1023) + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  return code >> 15 == 1 ? -size : size;
}

void probe_gpu_matrices(const Context& context) {
  KernelShapes products;
  KernelShapes attentions;
  for (const std::int64_t m : {256, 1024, 4096, 16384}) {
    for (const std::int64_t n : {128, 512, 2048, 8192}) {
      for (const std::int64_t k : {128, 512, 2048, 8192}) products.push_back({m, n, k});
    }
    for (const std::int64_t odd : {1, 2, 4, 8}) {
      products.push_back({m, 2048, 2048 + odd});
      products.push_back({m + odd, 2048, 2048});
    }
    for (const std::int64_t k : {64, 128}) {
      for (const std::int64_t batch : {4, 32, 256}) attentions.push_back({m, m / 2, k, batch});
    }
  }
  // Those of experts, and of unfused attention.
  for (const std::int64_t batch : {8, 32}) {
    for (const std::int64_t m : {256, 1024}) products.push_back({m, 2048, 2048, batch});
    products.push_back({2048, 2048, 128, batch});
    products.push_back({2048, 128, 2048, batch});
  }
  context.on_first([&] { time_all(context, products, attentions); });
}

void probe_gpu_other_matrices(const Context& context) {
  std::minstd_rand random(2);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  // Evenly in the logarithm, and never a power of two.
  const auto extent = [&](double least, double most, std::int64_t unit) {
    const double drawn = least * std::pow(most / least, 1.0 * random() / std::minstd_rand::max());
    const std::int64_t value = std::llround(drawn / unit) * unit;
    return std::has_single_bit(static_cast<std::uint64_t>(value)) ? value + unit : value;
  };
  KernelShapes products;
  for (int i = 0; i < 80; ++i) {
    const std::int64_t unit = i % 8 == 0 ? 2 : i % 4 == 0 ? 16 : 64;
    products.push_back({extent(256, 14000, 64), extent(192, 8000, 64), extent(192, 8000, unit)});
  }
  context.on_first([&] { time_all(context, products, {}); });
}

}  // namespace hlogn::probes
