// Linear algebra on arrays of any distributions. Each rank computes its own part of the result, on
// cuBLAS if that lies on a GPU and otherwise on the host's BLAS. The calls on arrays are
// collective, and begin and end with a sync().
#pragma once

#include <hlogn/arrays.hpp>

namespace hlogn::arrays {

namespace detail {
void multiply(double alpha, Store& a, Store& b, double beta, Store& c);
void multiply(Engine& engine, Type type, double alpha, Box a, Box b, double beta, Box c);
void add(double alpha, Store& a, double beta, Store& b, Store& c);
[[nodiscard]] double dot(Store& a, Store& b);
void transpose(Store& a, Store& b);
}  // namespace detail

/// c = alpha a b + beta c, for matrices. c is neither a nor b.
template <Real T>
void multiply(const Array<T>& a, const Array<T>& b, Array<T>& c, double alpha = 1,
              double beta = 0) {
  detail::multiply(alpha, a.store(), b.store(), beta, c.store());
}

/// The same for one rank's views, all in one memory. On a GPU it is queued like a kernel.
template <Real T>
void multiply(Runtime& runtime, const View<const std::type_identity_t<T>>& a,
              const View<const std::type_identity_t<T>>& b, const View<T>& c, double alpha = 1,
              double beta = 0) {
  detail::multiply(runtime.engine(), kTypeOf<T>, alpha, box_of(a), box_of(b), beta, box_of(c));
}

/// c = alpha a + beta b. c may be either.
template <Real T>
void add(double alpha, const Array<T>& a, double beta, const Array<T>& b, Array<T>& c) {
  detail::add(alpha, a.store(), beta, b.store(), c.store());
}

template <Real T>
void scale(Array<T>& a, double factor) {
  add(factor, a, 0, a, a);
}

/// The sum of the elements' products, on every rank.
template <Real T>
[[nodiscard]] double dot(const Array<T>& a, const Array<T>& b) {
  return detail::dot(a.store(), b.store());
}

/// b = the transpose of the matrix a, which is not b.
template <Real T>
void transpose(const Array<T>& a, Array<T>& b) {
  detail::transpose(a.store(), b.store());
}

}  // namespace hlogn::arrays
