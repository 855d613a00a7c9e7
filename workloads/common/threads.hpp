#pragma once

#include <exception>

namespace hlogn::workloads {

/// Calls body(i) on OpenMP thread i for each i below `threads`, the caller being thread 0, and
/// passes on an exception from any of them. If OpenMP grants fewer threads, they take turns.
template <class Body>
void on_threads(int threads, const Body& body) {
  if (threads == 1) return body(0);
  std::exception_ptr failure;
#pragma omp parallel num_threads(threads)
#pragma omp for schedule(static, 1) nowait
  for (int thread = 0; thread < threads; ++thread) {
    try {
      body(thread);
    } catch (...) {
#pragma omp critical(hlogn_failure)
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace hlogn::workloads
