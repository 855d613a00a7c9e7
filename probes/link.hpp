#pragma once

#include <cstddef>

#include <hlogn/platform/mpi.hpp>
#include <hlogn/platform/timer.hpp>

namespace hlogn::probes {

/// One rank's end of a pair. Rank i of the first half is paired with rank i of the second.
class Link {
 public:
  explicit Link(const platform::Communicator& ranks)
      : comm_(ranks.get()),
        first_(ranks.rank() < ranks.size() / 2),
        peer_(ranks.rank() + (first_ ? 1 : -1) * (ranks.size() / 2)) {}
  /// With any one peer; the lower rank is the first.
  Link(const platform::Communicator& ranks, int peer)
      : comm_(ranks.get()), first_(ranks.rank() < peer), peer_(peer) {}

  [[nodiscard]] bool first() const { return first_; }

  void send(const void* data, std::size_t bytes) const {
    platform::check_mpi(MPI_Send(data, static_cast<int>(bytes), MPI_BYTE, peer_, 0, comm_));
  }
  void receive(void* data, std::size_t bytes) const {
    platform::check_mpi(
        MPI_Recv(data, static_cast<int>(bytes), MPI_BYTE, peer_, 0, comm_, MPI_STATUS_IGNORE));
  }
  void start_send(const void* data, std::size_t bytes, MPI_Request& request) const {
    platform::check_mpi(
        MPI_Isend(data, static_cast<int>(bytes), MPI_BYTE, peer_, 0, comm_, &request));
  }
  void start_receive(void* data, std::size_t bytes, MPI_Request& request) const {
    platform::check_mpi(
        MPI_Irecv(data, static_cast<int>(bytes), MPI_BYTE, peer_, 0, comm_, &request));
  }

  /// The one-way time of `repeats` round trips, made of the given halves.
  template <class Send, class Receive>
  [[nodiscard]] double bounce(int repeats, Send&& send_half, Receive&& receive_half) const {
    meet();
    const platform::Timer timer;
    for (int i = 0; i < repeats; ++i) {
      if (first_) send_half();
      receive_half();
      if (!first_) send_half();
    }
    return timer.seconds() / repeats / 2;
  }

  /// Each side sends back what it has just received, so the data is fresh, as in a program.
  [[nodiscard]] double pingpong(void* data, std::size_t bytes, int repeats) const {
    return bounce(repeats, [&] { send(data, bytes); }, [&] { receive(data, bytes); });
  }

  /// Returns on the first rank once the second is ready for it.
  void meet() const { first_ ? receive(nullptr, 0) : send(nullptr, 0); }

 private:
  MPI_Comm comm_;
  bool first_;
  int peer_;
};

}  // namespace hlogn::probes
