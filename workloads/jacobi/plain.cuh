// The Jacobi iteration in plain MPI+CUDA. One kernel packs all edges straight into page-locked
// memory and one unpacks them, all four messages travel at once, and a step waits for the GPU once.
#pragma once

#include <hlogn/platform/cuda.hpp>

#include "jacobi/sweep.hpp"

namespace hlogn::workloads::jacobi {

using platform::check_cuda;
using platform::check_mpi;

struct Edges {
  struct Edge {
    int peer, length;
    Index step, inner, ghost;
    double *out, *in;
  } each[4];
  int count = 0;
};

template <bool packs>
__global__ void copy_edges(const Edges edges, double* cells) {
  const Edges::Edge edge = edges.each[blockIdx.y];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= edge.length) return;
  if (packs) edge.out[i] = cells[edge.inner + i * edge.step];
  if (!packs) cells[edge.ghost + i * edge.step] = edge.in[i];
}

class Plain final : public Version {
 public:
  Plain(const platform::Communicator& ranks, Index n, Index steps) : steps_(steps) {
    std::array<int, 2> extents{}, periodic{}, place{};
    check_mpi(MPI_Dims_create(ranks.size(), 2, extents.data()));
    ranks.refuse_if_any(n < extents[0] ? "some ranks would have no cells; raise --size" : "");
    check_mpi(MPI_Cart_create(ranks.get(), 2, extents.data(), periodic.data(), 0, &grid_));
    check_mpi(MPI_Cart_coords(grid_, ranks.rank(), 2, place.data()));
    patch_ = {IndexRange{0, n}.part(place[0], extents[0]),
              IndexRange{0, n}.part(place[1], extents[1])};
    const std::array<Index, 2> counts{patch_[0].size(), patch_[1].size()};
    const std::array<Index, 2> strides{counts[1] + 2, 1};
    for (int i = 0; i < 2; ++i) {
      cells_[i] = platform::DeviceBuffer<double>((counts[0] + 2) * strides[0]);
      check_cuda(cudaMemset(cells_[i].data(), 0, cells_[i].bytes()));
      views_[i] = {
          cells_[i].data() + strides[0] + 1, 1, counts[0], counts[1], strides[0], 0, Memory::gpu};
    }
    for (int axis = 0; axis < 2; ++axis) {
      std::array<int, 2> peers{};
      check_mpi(MPI_Cart_shift(grid_, axis, 1, &peers[0], &peers[1]));
      for (int side = 0; side < 2; ++side) {
        if (peers[side] == MPI_PROC_NULL) continue;
        const int length = counts[1 - axis];
        double* const messages = messages_.emplace_back(2 * length).data();
        edges_.each[edges_.count++] = {peers[side],
                                       length,
                                       strides[1 - axis],
                                       side * (counts[axis] - 1) * strides[axis],
                                       (side == 0 ? -1 : counts[axis]) * strides[axis],
                                       messages,
                                       messages + length};
      }
    }
  }

  ~Plain() override { MPI_Comm_free(&grid_); }

  std::vector<Tile> tiles() override { return {{patch_, views_[0]}}; }

  void solve() override {
    for (Index step = 0; step < steps_; ++step) {
      if (edges_.count > 0) exchange_edges(views_[0].data);
      sweep(views_[0], views_[1]);
      std::swap(views_[0], views_[1]);
    }
    check_cuda(cudaDeviceSynchronize());
  }

 private:
  void exchange_edges(double* cells) {
    const dim3 blocks(std::max(patch_[0].size(), patch_[1].size()) / 256 + 1, edges_.count);
    copy_edges<true><<<blocks, 256>>>(edges_, cells);
    check_cuda(cudaStreamSynchronize(nullptr));
    std::array<MPI_Request, 8> requests{};
    for (int i = 0; i < edges_.count; ++i) {
      const Edges::Edge& edge = edges_.each[i];
      check_mpi(MPI_Irecv(edge.in, edge.length, MPI_DOUBLE, edge.peer, 0, grid_, &requests[2 * i]));
      check_mpi(
          MPI_Isend(edge.out, edge.length, MPI_DOUBLE, edge.peer, 0, grid_, &requests[2 * i + 1]));
    }
    check_mpi(MPI_Waitall(2 * edges_.count, requests.data(), MPI_STATUSES_IGNORE));
    copy_edges<false><<<blocks, 256>>>(edges_, cells);
  }

  Index steps_;
  Patch patch_;
  std::array<platform::DeviceBuffer<double>, 2> cells_;
  std::array<View<double>, 2> views_;
  std::vector<platform::PinnedBuffer<double>> messages_;
  Edges edges_;
  MPI_Comm grid_ = MPI_COMM_NULL;
};

}  // namespace hlogn::workloads::jacobi
