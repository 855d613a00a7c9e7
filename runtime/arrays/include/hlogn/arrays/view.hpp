// Elements in one rank's memory. nvcc can compile this header.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <hlogn/platform/host_device.hpp>

namespace hlogn::arrays {

using Index = std::int64_t;

/// Far beyond any memory, and small enough that no count of bytes overflows.
inline constexpr Index kMostElements = Index{1} << 56;

enum class Memory { host, gpu };

/// Row-major elements that someone else owns. A matrix has one plane, and a vector one row too.
/// In a rank's own block, indices below 0 and beyond the extents reach the ghost cells.
template <class T>
struct View {
  T* data = nullptr;
  Index planes = 1;
  Index rows = 1;
  Index columns = 0;
  Index row_stride = columns;
  Index plane_stride = rows * row_stride;
  Memory memory = Memory::host;

  HLOGN_HOST_DEVICE T& operator()(Index k) const { return data[k]; }
  HLOGN_HOST_DEVICE T& operator()(Index j, Index k) const { return data[j * row_stride + k]; }
  HLOGN_HOST_DEVICE T& operator()(Index i, Index j, Index k) const {
    return data[i * plane_stride + j * row_stride + k];
  }

  [[nodiscard]] HLOGN_HOST_DEVICE Index size() const { return planes * rows * columns; }
  [[nodiscard]] bool dense() const {
    return (rows == 1 || row_stride == columns) && (planes == 1 || plane_stride == rows * columns);
  }

  template <std::same_as<const T> U>
  HLOGN_HOST_DEVICE operator View<U>() const {
    return {data, planes, rows, columns, row_stride, plane_stride, memory};
  }
};

/// A view whose element type is told apart; its columns and strides count bytes.
using Box = View<std::byte>;

template <class T>
[[nodiscard]] Box box_of(const View<T>& view) {
  constexpr Index bytes = sizeof(T);
  return {reinterpret_cast<std::byte*>(const_cast<std::remove_const_t<T>*>(view.data)),
          view.planes,
          view.rows,
          view.columns * bytes,
          view.row_stride * bytes,
          view.plane_stride * bytes,
          view.memory};
}

template <class T>
[[nodiscard]] View<T> view_of(const Box& box) {
  constexpr Index bytes = sizeof(T);
  return {reinterpret_cast<T*>(box.data),
          box.planes,
          box.rows,
          box.columns / bytes,
          box.row_stride / bytes,
          box.plane_stride / bytes,
          box.memory};
}

enum class Type { float64, float32, int64 };

template <class T>
concept Real = std::is_same_v<T, double> || std::is_same_v<T, float>;
template <class T>
concept Element = Real<T> || std::is_same_v<T, std::int64_t>;

template <Element T>
inline constexpr Type kTypeOf = std::is_same_v<T, double>  ? Type::float64
                                : std::is_same_v<T, float> ? Type::float32
                                                           : Type::int64;

[[nodiscard]] constexpr Index size_of(Type type) { return type == Type::float32 ? 4 : 8; }

/// One element of any type.
struct Scalar {
  Type type = Type::float64;
  double real = 0;
  std::int64_t whole = 0;

  template <Element T>
  [[nodiscard]] static Scalar of(T value) {
    if constexpr (Real<T>) {
      return {kTypeOf<T>, value, 0};
    } else {
      return {Type::int64, 0, value};
    }
  }

  /// Calls body(the value in its own type).
  template <class Body>
  void visit(Body body) const {
    if (type == Type::float64) body(real);
    if (type == Type::float32) body(static_cast<float>(real));
    if (type == Type::int64) body(whole);
  }
};

}  // namespace hlogn::arrays
