// What a loop declares of its data. The body gets one argument for each, in the same order.
#pragma once

#include <cstddef>
#include <limits>
#include <type_traits>
#include <vector>

#include <hlogn/platform/host_device.hpp>

namespace hlogn::loops {
namespace detail {

/// An array, or with `combine` a reduction. Sizes are in bytes.
struct Argument {
  std::byte* data = nullptr;
  std::size_t bytes = 0;
  bool reads = false;
  bool writes = false;
  bool sliced = false;
  std::size_t slice = 0;
  std::size_t halo = 0;
  void (*combine)(void* into, const void* other) = nullptr;
  std::vector<std::byte> identity;
};

/// A negative count that became unsigned must not wrap round to a small one.
constexpr std::size_t bytes_of(std::size_t count, std::size_t each) {
  constexpr std::size_t kMost = std::numeric_limits<std::size_t>::max();
  return count > kMost / each ? kMost : count * each;
}

}  // namespace detail

/// The body gets a T*, which it indexes as the whole array on any device.
template <class T>
struct Map {
  static_assert(std::is_trivially_copyable_v<T>, "a loop's arrays are copied byte by byte");
  using Pointer = T*;
  detail::Argument whole;

  /// Iteration i touches only the elements from i * each up to (i + 1) * each; and it may read
  /// `halo` more on either side. Without this, it may touch any.
  [[nodiscard]] Map sliced(std::size_t each = 1, std::size_t halo = 0) const {
    Map map = *this;
    map.whole.sliced = true;
    map.whole.slice = detail::bytes_of(each, sizeof(T));
    map.whole.halo = detail::bytes_of(halo, sizeof(T));
    return map;
  }
  [[nodiscard]] const detail::Argument& describe() const { return whole; }
};

namespace detail {

template <class T>
Map<T> map(T* data, std::size_t count, bool reads, bool writes) {
  auto* const bytes = reinterpret_cast<std::byte*>(const_cast<std::remove_const_t<T>*>(data));
  return {{bytes, bytes_of(count, sizeof(T)), reads, writes}};
}

}  // namespace detail

template <class T>
[[nodiscard]] Map<const T> read(const T* data, std::size_t count) {
  return detail::map(data, count, true, false);
}

/// If it is sliced, each iteration must set all of its slice. If not, no two may set one element.
template <class T>
[[nodiscard]] Map<T> write(T* data, std::size_t count) {
  static_assert(!std::is_const_v<T>);
  return detail::map(data, count, false, true);
}

/// Both; or written only in part.
template <class T>
[[nodiscard]] Map<T> update(T* data, std::size_t count) {
  static_assert(!std::is_const_v<T>);
  return detail::map(data, count, true, true);
}

/// The body gets a T& of its own, which starts as the identity. All are combined with the
/// variable's value, in no fixed order.
template <class T, class Combine>
struct Reduction {
  static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= alignof(std::max_align_t));
  using Pointer = T*;
  T* result;
  T identity;

  [[nodiscard]] detail::Argument describe() const {
    const auto* const first = reinterpret_cast<const std::byte*>(&identity);
    return {.data = reinterpret_cast<std::byte*>(result),
            .bytes = sizeof(T),
            .combine =
                [](void* into, const void* other) {
                  Combine{}(*static_cast<T*>(into), *static_cast<const T*>(other));
                },
            .identity = {first, first + sizeof(T)}};
  }
};

/// `Combine` has a HLOGN_HOST_DEVICE operator()(T& into, const T& other), which is associative and
/// commutative.
template <class Combine, class T>
[[nodiscard]] Reduction<T, Combine> reduce(T& result, const std::type_identity_t<T>& identity) {
  return {&result, identity};
}

#define HLOGN_REDUCTION(name, Name, statement, identity)        \
  struct Name {                                                 \
    template <class T>                                          \
    HLOGN_HOST_DEVICE void operator()(T& a, const T& b) const { \
      statement;                                                \
    }                                                           \
  };                                                            \
  template <class T, class Limits = std::numeric_limits<T>>     \
  [[nodiscard]] auto name(T& result) {                          \
    return reduce<Name>(result, identity);                      \
  }

HLOGN_REDUCTION(sum, Sum, a += b, T{})
HLOGN_REDUCTION(product, Product, a *= b, T{1})
HLOGN_REDUCTION(minimum, Minimum, a = b < a ? b : a,
                Limits::has_infinity ? Limits::infinity() : Limits::max())
HLOGN_REDUCTION(maximum, Maximum, a = a < b ? b : a,
                Limits::has_infinity ? -Limits::infinity() : Limits::lowest())
HLOGN_REDUCTION(all, All, a = a && b, T{1})
HLOGN_REDUCTION(any, Any, a = a || b, T{})
HLOGN_REDUCTION(bitwise_and, BitwiseAnd, a &= b, static_cast<T>(-1))
HLOGN_REDUCTION(bitwise_or, BitwiseOr, a |= b, T{})
HLOGN_REDUCTION(bitwise_xor, BitwiseXor, a ^= b, T{})
#undef HLOGN_REDUCTION

}  // namespace hlogn::loops
