#include "cpu_loops.hpp"

#include <cstring>
#include <stdexcept>

namespace hlogn::probes {
namespace {

/// Enough independent chains to fill two multiply-add units with a latency of up to six cycles.
constexpr int kChains = 12;

template <class Real, int Bytes>
struct Lanes {
  // NOLINTNEXTLINE(modernize-use-using): g++ ignores this attribute on a dependent alias.
  typedef Real Vector __attribute__((vector_size(Bytes)));
  static constexpr int kCount = Bytes / sizeof(Real);
};

/// x = x/2 + 1 tends to 2 from any start, which gives the result a known value.
template <class Real, int Bytes>
[[gnu::always_inline]] inline double chains(std::size_t steps) {
  using Vector = typename Lanes<Real, Bytes>::Vector;
  static const volatile Real kHalf = 0.5;
  const Vector half = Vector{} + kHalf;
  const Vector one = half + half;
  Vector x[kChains];
  for (int c = 0; c < kChains; ++c) x[c] = half * static_cast<Real>(c);
  for (std::size_t step = 0; step < steps; ++step) {
#pragma GCC unroll 12
    for (Vector& value : x) value = value * half + one;
  }
  Vector sum{};
  for (const Vector& value : x) sum += value;
  for (int lane = 0; lane < Lanes<Real, Bytes>::kCount; ++lane) {
    if (!(sum[lane] > 1.99 * kChains && sum[lane] < 2.01 * kChains)) {
      throw std::runtime_error("the flop probe computed a wrong result");
    }
  }
  return 2.0 * kChains * Lanes<Real, Bytes>::kCount * steps;
}

struct Chains {
  bool single_precision;
  std::size_t steps;

  template <int Bytes>
  [[gnu::always_inline]] [[nodiscard]] double run() const {
    return single_precision ? chains<float, Bytes>(steps) : chains<double, Bytes>(steps);
  }
};

struct Triad {
  double* a;
  const double* b;
  const double* c;
  std::size_t count;

  template <int Bytes>
  [[gnu::always_inline]] [[nodiscard]] double run() const {
    constexpr std::size_t kStep = Lanes<double, Bytes>::kCount;
    std::size_t i = 0;
    for (; i + kStep <= count; i += kStep) {
      typename Lanes<double, Bytes>::Vector x, y;
      std::memcpy(&x, b + i, Bytes);
      std::memcpy(&y, c + i, Bytes);
      x += 3 * y;
      std::memcpy(a + i, &x, Bytes);
    }
    for (; i < count; ++i) a[i] = b[i] + 3 * c[i];
    return 0;
  }
};

#ifdef __x86_64__
template <class Loop>
[[gnu::target("avx512f")]] double with_avx512(Loop loop) {
  return loop.template run<64>();
}

template <class Loop>
[[gnu::target("avx2,fma")]] double with_avx2(Loop loop) {
  return loop.template run<32>();
}
#endif

template <class Loop>
double widest(Loop loop) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return with_avx512(loop);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return with_avx2(loop);
#endif
  return loop.template run<16>();
}

}  // namespace

double multiply_add(bool single_precision, std::size_t steps) {
  return widest(Chains{single_precision, steps});
}

void triad(double* a, const double* b, const double* c, std::size_t count) {
  widest(Triad{a, b, c, count});
}

}  // namespace hlogn::probes
