// The choice of vector instructions at run time.
#pragma once

#include <array>
#include <string_view>

#ifdef __x86_64__
#define HLOGN_TARGET_AVX2 gnu::target("avx2,fma")
#define HLOGN_TARGET_AVX512 gnu::target("avx2,fma,avx512f,avx512dq,avx512vl,avx512bw")
#endif

namespace hlogn::workloads {

/// Each includes those before it.
enum class Isa { baseline, avx2, avx512 };
inline constexpr std::array<std::string_view, 3> isa_names = {"baseline", "avx2", "avx512"};

[[nodiscard]] inline std::string_view name_of(Isa isa) { return isa_names[static_cast<int>(isa)]; }

/// The widest that this processor and its operating system support.
[[nodiscard]] inline Isa best_isa() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return Isa::baseline;
  const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  return wide ? Isa::avx512 : Isa::avx2;
#else
  return Isa::baseline;
#endif
}

#ifdef __x86_64__
template <class Body>
[[HLOGN_TARGET_AVX2, gnu::flatten]] auto with_avx2(Body body) {
  return body();
}

template <class Body>
[[HLOGN_TARGET_AVX512, gnu::flatten]] auto with_avx512(Body body) {
  return body();
}
#endif

/// Calls a copy of `body`, and of all that it inlines, compiled for `isa`.
template <class Body>
auto with_isa([[maybe_unused]] Isa isa, Body body) {
#ifdef __x86_64__
  if (isa == Isa::avx512) return with_avx512(body);
  if (isa == Isa::avx2) return with_avx2(body);
#endif
  return body();
}

}  // namespace hlogn::workloads
