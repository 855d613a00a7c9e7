// The kernel that both versions of the Jacobi iteration share.
#pragma once

#include <memory>

#include <hlogn/platform/mpi.hpp>

#include "twins/version.hpp"

namespace hlogn::workloads::jacobi {

HLOGN_HOST_DEVICE inline double mean_around(const View<const double>& u, Index i, Index j) {
  return 0.25 * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1));
}

/// Sets each cell of `next` to the mean of its neighbours in `now`. On a GPU it is queued on the
/// default stream.
void sweep(const View<const double>& now, const View<double>& next);

/// Only a CUDA build has these.
void sweep_on_gpu(const View<const double>& now, const View<double>& next);
[[nodiscard]] std::unique_ptr<Version> make_plain(const platform::Communicator& ranks, Index n,
                                                  Index steps);

}  // namespace hlogn::workloads::jacobi
