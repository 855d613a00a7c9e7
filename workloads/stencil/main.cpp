// A 7-point stencil on a cube of cells, over a 3-D grid of ranks that exchange their faces.

#include <cmath>
#include <numbers>

#include <hlogn/platform/timer.hpp>

#include "common/driver.hpp"
#include "common/page_array.hpp"
#include "common/range.hpp"
#include "common/threads.hpp"

namespace hlogn::workloads::stencil {
namespace {

using platform::check_mpi;
using Index = std::int64_t;

constexpr double tolerance = 1e-9;

/// One axis of a rank's block. Its cells are numbered from 1, with a halo cell at each end.
struct Axis {
  Range cells;
  Index stride = 1;
  std::array<int, 2> neighbours{MPI_PROC_NULL, MPI_PROC_NULL};
};

/// Axis 0 has the most ranks, and the longest stride in memory.
std::array<Axis, 3> place_block(Index size, const platform::Communicator& ranks) {
  std::array<int, 3> extents{};
  check_mpi(MPI_Dims_create(ranks.size(), 3, extents.data()));
  ranks.refuse_if_any(size >= extents[0]
                          ? ""
                          : "--size is less than the " + std::to_string(extents[0]) +
                                " ranks along an axis; raise it, or use fewer ranks");
  std::array<Axis, 3> axes;
  for (int a = 0, apart = 1; a < 3; apart *= extents[a++]) {
    const int position = ranks.rank() / apart % extents[a];
    axes[a].cells = Range{0, size}.part(position, extents[a]);
    if (position > 0) axes[a].neighbours[0] = ranks.rank() - apart;
    if (position + 1 < extents[a]) axes[a].neighbours[1] = ranks.rank() + apart;
  }
  for (int a = 1; a >= 0; --a) axes[a].stride = axes[a + 1].stride * (axes[a + 1].cells.size() + 2);
  return axes;
}

/// It starts from the smoothest wave that is zero beyond the cube. Each step only scales that wave,
/// by a known factor, which a missing or misplaced face would spoil.
class Stencil final : public Benchmark {
 public:
  explicit Stencil(const Job& job)
      : job_(job), size_(job.settings.size), axes_(place_block(size_, job.ranks)) {
    const Index count = axes_[0].stride * (axes_[0].cells.size() + 2);
    require_memory(job, 2.0 * sizeof(double) * count, 0);
    now_ = PageArray<double>(count);
    next_ = PageArray<double>(count);
    const auto wave = [&](int a, Index i) {
      return std::sin((axes_[a].cells.begin + i) * angle());
    };
    for_each_row([&](Index row, Index i, Index j) {
      const double across = wave(0, i) * wave(1, j);
      for (Index k = 1; k <= axes_[2].cells.size(); ++k) now_.data()[row + k] = across * wave(2, k);
    });
  }

  void warm_up() override {
    for (int i = 0; i < 2; ++i) step(1);
  }

  /// Runs halve and double the wave in turn, so that it can be repeated without end.
  Outcome run() override {
    const double gain = amplitude_ == 1 ? 0.5 : 2;
    amplitude_ *= gain;
    messages_ = 0;
    const platform::Timer timer;
    for (Index i = 0; i < job_.settings.steps; ++i) step(std::pow(gain, 1.0 / job_.settings.steps));
    std::vector<double> squares(axes_[0].cells.size() + 1);
    for_each_row([&](Index row, Index i, Index) {
      double sum = 0;
#pragma omp simd reduction(+ : sum)
      for (Index k = 1; k <= axes_[2].cells.size(); ++k)
        sum += now_.data()[row + k] * now_.data()[row + k];
      squares[i] += sum;
    });
    std::array<double, 2> sums{0, timer.seconds() - messages_};
    for (const double sum : squares) sums[0] += sum;
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, sums.data(), 2, MPI_DOUBLE, MPI_SUM, job_.ranks.get()));
    const double amplitude = std::sqrt(sums[0] / std::pow((size_ + 1) / 2.0, 3));
    return {{{"amplitude", amplitude, amplitude_, tolerance}},
            {{"stencil", "cpu", job_.threads, sums[1] / job_.ranks.size()}}};
  }

 private:
  [[nodiscard]] double angle() const { return std::numbers::pi / (size_ + 1); }

  /// Calls body(offset of the row's first halo cell, i, j); each thread has its own planes i.
  template <class Body>
  void for_each_row(Body body) const {
    on_threads(job_.threads, [&](int thread) {
      const Range planes = Range{1, axes_[0].cells.size() + 1}.part(thread, job_.threads);
      with_isa(job_.isa, [&] {
        for (Index i = planes.begin; i < planes.end; ++i) {
          for (Index j = 1; j <= axes_[1].cells.size(); ++j)
            body(i * axes_[0].stride + j * axes_[1].stride, i, j);
        }
      });
    });
  }

  /// Calls body(cell, its place in a buffer) for the layer `layer` across the axis.
  template <class Body>
  void for_face(int a, Index layer, Body body) {
    const Axis& outer = axes_[a == 0 ? 1 : 0];
    const Axis& inner = axes_[a == 2 ? 1 : 2];
    double* const first = now_.data() + layer * axes_[a].stride;
    for (Index i = 1, at = 0; i <= outer.cells.size(); ++i) {
      for (Index j = 1; j <= inner.cells.size(); ++j)
        body(first[i * outer.stride + j * inner.stride], at++);
    }
  }

  void exchange_faces(int a) {
    const Axis& axis = axes_[a];
    const Index cells = axes_[(a + 1) % 3].cells.size() * axes_[(a + 2) % 3].cells.size();
    const auto is_there = [&](int side) { return axis.neighbours[side] != MPI_PROC_NULL; };
    for (int side = 0; side < 2; ++side) {
      if (!is_there(side)) continue;
      out_[side].resize(cells);
      in_[side].resize(cells);
      for_face(a, side == 0 ? 1 : axis.cells.size(),
               [&](double cell, Index at) { out_[side][at] = cell; });
    }
    const platform::Timer timer;
    std::array<MPI_Request, 4> requests{};
    for (int side = 0; side < 2; ++side) {
      const int count = is_there(side) ? static_cast<int>(cells) : 0;
      const int peer = axis.neighbours[side];
      check_mpi(MPI_Irecv(in_[side].data(), count, MPI_DOUBLE, peer, 0, job_.ranks.get(),
                          &requests[side]));
      check_mpi(MPI_Isend(out_[side].data(), count, MPI_DOUBLE, peer, 0, job_.ranks.get(),
                          &requests[2 + side]));
    }
    check_mpi(MPI_Waitall(4, requests.data(), MPI_STATUSES_IGNORE));
    messages_ += timer.seconds();
    for (int side = 0; side < 2; ++side) {
      if (!is_there(side)) continue;
      for_face(a, side == 0 ? 0 : axis.cells.size() + 1,
               [&](double& cell, Index at) { cell = in_[side][at]; });
    }
  }

  void step(double gain) {
    for (int a = 0; a < 3; ++a) exchange_faces(a);
    const double weight = gain / (2 + 6 * std::cos(angle()));
    const Index plane = axes_[0].stride;
    const Index line = axes_[1].stride;
    const Index length = axes_[2].cells.size();
    for_each_row([=, now = now_.data(), next = next_.data()](Index row, Index, Index) {
      const double* const u = now + row;
#pragma omp simd
      for (Index k = 1; k <= length; ++k) {
        next[row + k] = weight * (2 * u[k] + u[k - 1] + u[k + 1] + u[k - line] + u[k + line] +
                                  u[k - plane] + u[k + plane]);
      }
    });
    std::swap(now_, next_);
  }

  const Job& job_;
  Index size_;
  std::array<Axis, 3> axes_;
  PageArray<double> now_, next_;
  std::array<std::vector<double>, 2> out_, in_;
  double amplitude_ = 1;
  double messages_ = 0;
};

}  // namespace
}  // namespace hlogn::workloads::stencil

int main(int argc, char** argv) {
  using namespace hlogn::workloads;
  return run_program(
      {.kernel = "stencil",
       .purpose = "A 7-point stencil on a cube, whose ranks exchange their faces.",
       .set_up = [](const Job& job) { return std::make_unique<stencil::Stencil>(job); },
       .command_line = {.size = {{"cells along each edge", 256, 40000, 100}}, .gpu = false}},
      argc, argv);
}
