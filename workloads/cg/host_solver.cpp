#include "cg/host_solver.hpp"

#include <numeric>

#include <hlogn/platform/timer.hpp>

#include "cg/problem.hpp"
#include "common/threads.hpp"

namespace hlogn::workloads::cg {

using platform::check_mpi;

HostSolver::HostSolver(const Job& job, GridPlace place, BlockProduct product)
    : job_(job),
      place_(std::move(place)),
      product_(std::move(product)),
      size_(place_.columns.size()),
      x_(size_),
      z_(size_),
      r_(size_),
      received_(std::max(size_, place_.summed.size())),
      of_thread_(job.threads) {}

template <class Body>
void HostSolver::for_each(std::int64_t size, Body body) {
  on_threads(job_.threads, [&](int thread) {
    const Range mine = Range{0, size}.part(thread, job_.threads);
    with_isa(job_.isa, [=] {
#pragma omp simd
      for (std::int64_t i = mine.begin; i < mine.end; ++i) body(i);
    });
  });
}

/// The sum of term(i) over this rank's columns, in an order that does not vary between runs.
template <class Term>
double HostSolver::local_sum(Term term) {
  on_threads(job_.threads, [&](int thread) {
    const Range mine = Range{0, size_}.part(thread, job_.threads);
    of_thread_[thread] = with_isa(job_.isa, [=] {
      double sum = 0;
#pragma omp simd reduction(+ : sum)
      for (std::int64_t i = mine.begin; i < mine.end; ++i) sum += term(i);
      return sum;
    });
  });
  return std::accumulate(of_thread_.begin(), of_thread_.end(), 0.0);
}

template <std::size_t Count>
std::array<double, Count> HostSolver::sum_along_row(std::array<double, Count> sums) {
  for (std::size_t step = place_.row_exchanges.size(); step-- > 0;) {
    std::array<double, Count> theirs{};
    exchange(place_.row_exchanges[step].partner, sums, theirs);
    for (std::size_t i = 0; i < Count; ++i) sums[i] += theirs[i];
  }
  return sums;
}

void HostSolver::exchange(int partner, std::span<const double> send, std::span<double> receive) {
  const platform::Timer timer;
  MPI_Comm comm = job_.ranks.get();
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Irecv(receive.data(), receive.size(), MPI_DOUBLE, partner, 0, comm, &request));
  check_mpi(MPI_Send(send.data(), send.size(), MPI_DOUBLE, partner, 0, comm));
  check_mpi(MPI_Wait(&request, MPI_STATUS_IGNORE));
  times_.messages += timer.seconds();
}

/// Returns this rank's columns of A p.
const double* HostSolver::multiply() {
  const platform::Timer timer;
  product_.multiply();
  times_.product += timer.seconds();
  if (place_.row_exchanges.empty()) return product_.output;

  const auto rows = [&](Range range) {
    return std::span(product_.output + range.begin, range.size());
  };
  const std::span<double> sums = rows(place_.summed);
  double* const received = received_.data();
  for (const RowExchange& step : place_.row_exchanges) {
    exchange(step.partner, rows(step.send), {received, sums.size()});
    for_each(place_.summed.size(), [=](std::int64_t i) { sums[i] += received[i]; });
  }
  exchange(place_.transpose_partner, sums, received_.span().first(size_));
  return received;
}

/// Sets z to an approximate solution of A z = x.
void HostSolver::conjugate_gradient() {
  const double* const x = x_.data();
  double* const z = z_.data();
  double* const r = r_.data();
  double* const p = product_.input;
  const auto sum = [&](auto term) { return sum_along_row<1>({local_sum(term)})[0]; };

  double rho = sum([=](std::int64_t i) {
    z[i] = 0;
    p[i] = r[i] = x[i];
    return x[i] * x[i];
  });
  for (int iteration = 0; iteration < inner_iterations; ++iteration) {
    const double* const q = multiply();
    const double alpha = rho / sum([=](std::int64_t i) { return p[i] * q[i]; });
    const double next_rho = sum([=](std::int64_t i) {
      r[i] -= alpha * q[i];
      return r[i] * r[i];
    });
    const double beta = next_rho / rho;
    rho = next_rho;
    for_each(size_, [=](std::int64_t i) {
      z[i] += alpha * p[i];
      p[i] = r[i] + beta * p[i];
    });
  }
}

/// The length of x - A z.
double HostSolver::residual_norm() {
  for_each(size_, [p = product_.input, z = z_.data()](std::int64_t i) { p[i] = z[i]; });
  const double squares = local_sum(
      [x = x_.data(), az = multiply()](std::int64_t i) { return (x[i] - az[i]) * (x[i] - az[i]); });
  return std::sqrt(sum_along_row<1>({squares})[0]);
}

Solution HostSolver::solve(int iterations) {
  times_ = {};
  double* const x = x_.data();
  const double* const z = z_.data();
  for_each(size_, [=](std::int64_t i) { x[i] = 1; });
  Solution solution;
  for (int iteration = 0; iteration < iterations; ++iteration) {
    conjugate_gradient();
    solution.residual_norm = residual_norm();
    const auto [x_dot_z, z_dot_z] =
        sum_along_row<2>({local_sum([=](std::int64_t i) { return x[i] * z[i]; }),
                          local_sum([=](std::int64_t i) { return z[i] * z[i]; })});
    solution.x_dot_z = x_dot_z;
    const double scale = 1 / std::sqrt(z_dot_z);
    for_each(size_, [=](std::int64_t i) { x[i] = scale * z[i]; });
  }
  return solution;
}

}  // namespace hlogn::workloads::cg
