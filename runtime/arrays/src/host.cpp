#include "host.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include <dlfcn.h>
#include <omp.h>

// Every BLAS has these Fortran names, whereas cblas.h differs from one to the next.
template <class T>
using Gemm = void(const char*, const char*, const int*, const int*, const int*, const T*, const T*,
                  const int*, const T*, const int*, const T*, T*, const int*, size_t, size_t);
template <class T>
using Axpy = void(const int*, const T*, const T*, const int*, T*, const int*);
template <class T>
using Scal = void(const int*, const T*, T*, const int*);
template <class T>
using Dot = double(const int*, const T*, const int*, const T*, const int*);
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
Gemm<double> dgemm_;
Gemm<float> sgemm_;
Axpy<double> daxpy_;
Axpy<float> saxpy_;
Scal<double> dscal_;
Scal<float> sscal_;
Dot<double> ddot_;
Dot<float> dsdot_;
}
// NOLINTEND(readability-identifier-naming)

#if defined(__x86_64__) && !defined(__clang__)
#define HLOGN_WIDEST_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define HLOGN_WIDEST_VECTORS
#endif

namespace hlogn::arrays::detail {
namespace {

constexpr int kUnit = 1;
constexpr Index kLineBytes = 64;

/// Calls body(a's row, b's row, their length). Dense views are one row.
template <class T, class Body>
void for_each_row(const View<T>& a, const View<T>& b, Body body) {
  if (a.size() == 0) return;
  if (a.dense() && b.dense()) return body(a.data, b.data, a.size());
  const Index head = std::min<Index>(a.columns, 16 * kLineBytes / sizeof(T));
  for (Index i = 0; i < a.planes; ++i) {
    for (Index j = 0; j < a.rows; ++j) {
      // The processor's own prefetcher does not foresee the jump to the next row.
      for (Index k = 0; k < head && j + 1 < a.rows; k += kLineBytes / sizeof(T)) {
        __builtin_prefetch(&a(i, j + 1, k), 1);
        __builtin_prefetch(&b(i, j + 1, k));
      }
      body(&a(i, j, 0), &b(i, j, 0), a.columns);
    }
  }
}

template <class T>
HLOGN_WIDEST_VECTORS void add_row(T* to, const T* from, Index length, T scale) {
#pragma omp simd
  for (Index k = 0; k < length; ++k) to[k] += scale * from[k];
}

template <class T>
void multiply_with(Gemm<T>& gemm, T alpha, View<T> a, View<T> b, T beta, View<T> c) {
  // In column-major terms, this is c' = b' a'.
  const auto [m, n, k, lda, ldb, ldc] =
      std::array<int, 6>{int(c.columns),    int(c.rows),       int(a.columns),
                         int(b.row_stride), int(a.row_stride), int(c.row_stride)};
  gemm("N", "N", &m, &n, &k, &alpha, b.data, &lda, a.data, &ldb, &beta, c.data, &ldc, 1, 1);
}

template <class T>
void add_with(Axpy<T>& axpy, Scal<T>& scal, T alpha, View<T> a, bool transposed, T beta,
              View<T> c) {
  // Strips, so that a transposed source stays in the cache from one row to the next.
  const Index strip = transposed ? 64 : 8192;
  const int step = transposed ? a.row_stride : 1;
  for (Index first = 0; first < c.columns; first += strip) {
    const int length = std::min(strip, c.columns - first);
    for (Index row = 0; row < c.rows; ++row) {
      T* const to = &c(row, first);
      if (beta == 0) std::fill_n(to, length, 0);
      if (beta != 0 && beta != 1) scal(&length, &beta, to, &kUnit);
      if (alpha == 0) continue;
      axpy(&length, &alpha, transposed ? &a(first, row) : &a(row, first), &step, to, &kUnit);
    }
  }
}

class HostBlas final : public Blas {
  static constexpr auto doubles = view_of<double>;
  static constexpr auto floats = view_of<float>;

  void multiply(Type type, double alpha, Box a, Box b, double beta, Box c) override {
    if (type == Type::float64) {
      multiply_with<double>(dgemm_, alpha, doubles(a), doubles(b), beta, doubles(c));
    } else {
      multiply_with<float>(sgemm_, alpha, floats(a), floats(b), beta, floats(c));
    }
  }

  void add(Type type, double alpha, Box a, bool transposed, double beta, Box c) override {
    if (type == Type::float64) {
      add_with<double>(daxpy_, dscal_, alpha, doubles(a), transposed, beta, doubles(c));
    } else {
      add_with<float>(saxpy_, sscal_, alpha, floats(a), transposed, beta, floats(c));
    }
  }

  double dot(Type type, Box a, Box b) override {
    const int size = a.size() / size_of(type);
    return type == Type::float64 ? ddot_(&size, doubles(a).data, &kUnit, doubles(b).data, &kUnit)
                                 : dsdot_(&size, floats(a).data, &kUnit, floats(b).data, &kUnit);
  }
};

}  // namespace

void copy_on_host(const Box& to, const Box& from) {
  // A column of doubles is common, and a call for each would take most of its time.
  if (to.columns == 8 && !(to.dense() && from.dense())) {
    return for_each_row(to, from, [](auto* a, auto* b, Index) { std::memcpy(a, b, 8); });
  }
  for_each_row(to, from, [](auto* a, auto* b, Index bytes) { std::memcpy(a, b, bytes); });
}

void add_on_host(const Box& to, const Box& from, const Scalar& scale) {
  scale.visit([&]<class T>(T factor) {
    for_each_row(view_of<T>(to), view_of<T>(from),
                 [&](T* a, T* b, Index length) { add_row(a, b, length, factor); });
  });
}

void scale_on_host(const Box& box, const Scalar& scale) {
  scale.visit([&]<class T>(T factor) {
    if (factor == 1) return;
    for_each_row(view_of<T>(box), view_of<T>(box), [&](T* row, T*, Index length) {
      for (Index k = 0; k < length; ++k) row[k] *= factor;
    });
  });
}

void fill_on_host(const Box& to, const Scalar& value) {
  value.visit([&]<class T>(T same) {
    for_each_row(view_of<T>(to), view_of<T>(to),
                 [&](T* row, T*, Index length) { std::fill_n(row, length, same); });
  });
}

Blas& host_blas() {
  static HostBlas blas;
  return blas;
}

void limit_blas_threads(int most) {
  const auto set = reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "openblas_set_num_threads"));
  if (!set || std::getenv("OPENBLAS_NUM_THREADS") || std::getenv("OMP_NUM_THREADS")) return;
  set(std::min(most, omp_get_max_threads()));
}

}  // namespace hlogn::arrays::detail
