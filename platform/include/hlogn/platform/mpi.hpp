#pragma once

// Only MPI's C interface is used; the withdrawn C++ one would need another library.
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#endif

#include <functional>
#include <source_location>
#include <string>
#include <type_traits>
#include <vector>

#include <mpi.h>

namespace hlogn::platform {

/// Throws std::runtime_error, with MPI's text and the call site, unless status is MPI_SUCCESS.
void check_mpi(int status, std::source_location at = std::source_location::current());

/// MPI from start to finish. Errors are returned, for check_mpi.
class MpiSession {
 public:
  MpiSession(int& argc, char**& argv, int thread_level);
  ~MpiSession();
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;
};

/// An owned communicator. Making and destroying one are collective; destroy it before the session.
class Communicator {
 public:
  /// A private duplicate of `parent`.
  explicit Communicator(MPI_Comm parent);
  ~Communicator();
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  [[nodiscard]] MPI_Comm get() const { return comm_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// The ranks that give the same colour (0 or more), in their present order.
  [[nodiscard]] Communicator split(int colour) const;
  /// The ranks that share this rank's node. Its rank() is the local rank.
  [[nodiscard]] Communicator node() const;
  /// The number of nodes that the ranks are on. Collective.
  [[nodiscard]] int count_nodes() const;

  void barrier() const;
  /// A barrier that sleeps while it waits, leaving the core to others. It ends up to a few
  /// milliseconds late.
  void idle_barrier() const;

  /// Every rank's value, by rank. Collective.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  [[nodiscard]] std::vector<T> all_gather(const T& mine) const {
    std::vector<T> all(size_);
    check_mpi(MPI_Allgather(&mine, sizeof(T), MPI_BYTE, all.data(), sizeof(T), MPI_BYTE, comm_));
    return all;
  }

  /// The text that `root` gave. Collective.
  [[nodiscard]] std::string broadcast(std::string text, int root) const;

  /// For input that only some ranks can judge. If any rank gives a problem that is not empty,
  /// every rank throws InputError with the first of them. Collective.
  void refuse_if_any(const std::string& problem) const;

 private:
  struct Adopt {};
  Communicator(Adopt, MPI_Comm owned);

  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
};

using MainBody =
    std::function<int(const Communicator& world, const std::vector<std::string>& arguments)>;

/// Runs `body` inside an MPI session, with the arguments after the program's name, and returns its
/// exit status. An InputError on all ranks gives one message and status 2. Any other exception,
/// or an InputError on only some ranks, is printed by its rank and ends the whole job (status 1,
/// or 2), so no rank is left waiting.
///
///   int main(int argc, char** argv) { return run_main(argc, argv, measure); }
[[nodiscard]] int run_main(int argc, char** argv, const MainBody& body,
                           int thread_level = MPI_THREAD_FUNNELED);

}  // namespace hlogn::platform
