// Cannon's multiplication in plain MPI+CUDA. Blocks travel between page-locked buffers and are
// passed on from there, so each leaves a GPU only once. Shifts overlap the products.
#pragma once

#include <functional>

#include <hlogn/platform/cuda.hpp>
#include <hlogn/platform/mpi.hpp>

#include "twins/version.hpp"

namespace hlogn::workloads::cannon {

using platform::check_cuda;
using platform::check_mpi;

class Plain final : public Version {
 public:
  /// c = a b + beta c, queued on the default stream.
  using Gemm = std::function<void(View<double> a, View<double> b, double beta, View<double> c)>;

  Plain(const platform::Communicator& ranks, Index n, int side, Gemm gemm)
      : n_(n), side_(side), edge_(divide_up(n, side)), gemm_(std::move(gemm)), c_(edge_ * edge_) {
    const std::array extents{side, side};
    const std::array periodic{1, 1};
    check_mpi(MPI_Cart_create(ranks.get(), 2, extents.data(), periodic.data(), 0, &grid_));
    check_mpi(MPI_Cart_coords(grid_, ranks.rank(), 2, place_.data()));
    check_mpi(MPI_Type_contiguous(edge_, MPI_DOUBLE, &row_));
    check_mpi(MPI_Type_commit(&row_));
    for (Operand& operand : operands_) {
      operand.own = platform::DeviceBuffer<double>(c_.size());
      // Blocks at the edge are padded with zeros.
      check_cuda(cudaMemset(operand.own.data(), 0, c_.bytes()));
      for (int i = 0; i < 2 && side > 1; ++i) {
        operand.device[i] = platform::DeviceBuffer<double>(c_.size());
        operand.host[i] = platform::PinnedBuffer<double>(c_.size());
      }
    }
  }

  ~Plain() override {
    MPI_Type_free(&row_);
    MPI_Comm_free(&grid_);
  }

  std::vector<Tile> tiles() override {
    const auto range = [&](int axis) {
      return IndexRange{place_[axis] * edge_, (place_[axis] + 1) * edge_}.within({0, n_});
    };
    const Patch patch{range(0), range(1)};
    return {{patch, view(operands_[0].own.data())},
            {patch, view(operands_[1].own.data())},
            {patch, view(c_.data())}};
  }

  void solve() override {
    for (Operand& operand : operands_) {
      operand.current = operand.own.data();
      operand.turn = 0;
      if (side_ == 1) continue;
      check_cuda(cudaMemcpyAsync(operand.host[0].data(), operand.current, c_.bytes(),
                                 cudaMemcpyDeviceToHost, operand.copies.get()));
    }
    shift({place_[0], place_[1]});
    for (int step = 0; step < side_; ++step) {
      for (Operand& operand : operands_) check_cuda(cudaStreamSynchronize(operand.copies.get()));
      check_cuda(cudaEventRecord(earlier_products_.get(), nullptr));
      gemm_(view(operands_[0].current), view(operands_[1].current), step > 0, view(c_.data()));
      if (step + 1 < side_) shift({1, 1});
    }
    check_cuda(cudaDeviceSynchronize());
  }

 private:
  struct Operand {
    platform::DeviceBuffer<double> own;
    std::array<platform::DeviceBuffer<double>, 2> device;
    std::array<platform::PinnedBuffer<double>, 2> host;
    platform::Stream copies = platform::make_stream();
    double* current = nullptr;
    int turn = 0;
  };

  [[nodiscard]] View<double> view(double* data) const {
    return {.data = data, .rows = edge_, .columns = edge_, .memory = Memory::gpu};
  }

  /// Moves A left and B up. Each goes to the GPU as soon as it has arrived.
  void shift(std::array<int, 2> distances) {
    std::array sends{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    std::array receives = sends;
    for (int i = 0; i < 2; ++i) {
      if (distances[i] == 0) continue;
      Operand& operand = operands_[i];
      int from = 0;
      int to = 0;
      check_mpi(MPI_Cart_shift(grid_, 1 - i, -distances[i], &from, &to));
      check_cuda(cudaStreamSynchronize(operand.copies.get()));
      check_mpi(MPI_Irecv(operand.host[1 - operand.turn].data(), edge_, row_, from, i, grid_,
                          &receives[i]));
      check_mpi(MPI_Isend(operand.host[operand.turn].data(), edge_, row_, to, i, grid_, &sends[i]));
    }
    for (int i = 0;;) {
      check_mpi(MPI_Waitany(2, receives.data(), &i, MPI_STATUS_IGNORE));
      if (i == MPI_UNDEFINED) break;
      Operand& operand = operands_[i];
      operand.turn = 1 - operand.turn;
      operand.current = operand.device[operand.turn].data();
      check_cuda(cudaStreamWaitEvent(operand.copies.get(), earlier_products_.get()));
      check_cuda(cudaMemcpyAsync(operand.current, operand.host[operand.turn].data(), c_.bytes(),
                                 cudaMemcpyHostToDevice, operand.copies.get()));
    }
    check_mpi(MPI_Waitall(2, sends.data(), MPI_STATUSES_IGNORE));
  }

  Index n_;
  int side_;
  Index edge_;
  Gemm gemm_;
  platform::DeviceBuffer<double> c_;
  std::array<Operand, 2> operands_;
  platform::Event earlier_products_ = platform::make_event(cudaEventDisableTiming);
  std::array<int, 2> place_{};
  MPI_Comm grid_ = MPI_COMM_NULL;
  MPI_Datatype row_ = MPI_DATATYPE_NULL;
};

}  // namespace hlogn::workloads::cannon
