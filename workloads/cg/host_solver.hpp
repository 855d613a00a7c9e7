#pragma once

#include <array>
#include <functional>
#include <vector>

#include "cg/grid.hpp"
#include "cg/solution.hpp"
#include "common/job.hpp"
#include "common/page_array.hpp"

namespace hlogn::workloads::cg {

/// A rank's block times a vector, on whichever devices.
struct BlockProduct {
  double* input;   ///< As long as the block is wide.
  double* output;  ///< As long as the block is high.
  std::function<void()> multiply;
};

/// The inverse power method with its vectors on the host, exchanging what the reference does.
class HostSolver {
 public:
  /// Where the last solve's time went, besides the vector operations.
  struct Times {
    double product = 0;
    double messages = 0;
  };

  HostSolver(const Job& job, GridPlace place, BlockProduct product);

  /// Runs outer iterations from x = (1, ..., 1). Collective.
  Solution solve(int iterations);
  [[nodiscard]] const Times& times() const { return times_; }

 private:
  void conjugate_gradient();
  double residual_norm();
  const double* multiply();

  template <class Body>
  void for_each(std::int64_t size, Body body);
  template <class Term>
  double local_sum(Term term);
  template <std::size_t Count>
  std::array<double, Count> sum_along_row(std::array<double, Count> sums);
  void exchange(int partner, std::span<const double> send, std::span<double> receive);

  const Job& job_;
  GridPlace place_;
  BlockProduct product_;  // Its input is the search direction, p.
  std::int64_t size_;
  PageArray<double> x_, z_, r_, received_;
  std::vector<double> of_thread_;
  Times times_;
};

}  // namespace hlogn::workloads::cg
