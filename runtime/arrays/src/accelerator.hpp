// All that the runtime asks of a GPU. Another implementation lets it be tested without one.
#pragma once

#include <array>
#include <functional>
#include <span>

#include <hlogn/arrays/view.hpp>

namespace hlogn::arrays::detail {

/// One processor's BLAS, on real matrices in its own memory, whose extents fit an int.
/// Where beta is 0, c is not read.
class Blas {
 public:
  virtual ~Blas() = default;
  /// c = alpha a b + beta c
  virtual void multiply(Type type, double alpha, Box a, Box b, double beta, Box c) = 0;
  /// c = alpha a + beta c, with a transposed if asked. If alpha is 0, a is not read.
  virtual void add(Type type, double alpha, Box a, bool transposed, double beta, Box c) = 0;
  /// Of dense boxes. It waits for the result.
  [[nodiscard]] virtual double dot(Type type, Box a, Box b) = 0;
};

/// Tells whether some work has ended; an empty one has. Not to be called again once it is true.
using Pending = std::function<bool()>;

struct Copy {
  Box to;
  Box from;
};

/// Its calls come from one thread at a time.
class Accelerator {
 public:
  /// Each lane runs its work in order, later than the call. The user's kernels and the BLAS are on
  /// the first.
  enum class Lane { compute, transfer };
  using Handle = std::array<char, 64>;

  virtual ~Accelerator() = default;
  /// Prepares the calling thread for the other calls.
  virtual void adopt_thread() = 0;

  /// On the device, or page-locked on the host. Null if there is no room.
  [[nodiscard]] virtual std::byte* allocate(Memory memory, Index bytes) = 0;
  virtual void release(Memory memory, std::byte* data) noexcept = 0;
  [[nodiscard]] virtual Index free_bytes() = 0;
  [[nodiscard]] virtual Memory memory_of(const void* data) = 0;
  /// Tries to make copies of this host memory quick; unlock it only if that succeeded.
  virtual bool lock(std::byte* host, Index bytes) = 0;
  virtual void unlock(std::byte* host) noexcept = 0;

  /// For another process of this node to open, which gives null if it cannot.
  [[nodiscard]] virtual Handle share(std::byte* device) = 0;
  [[nodiscard]] virtual std::byte* open(const Handle& handle) = 0;
  virtual void close(std::byte* opened) noexcept = 0;

  /// At least one side is on a device. `pinned` says that a host side came from allocate().
  virtual void copy(Lane lane, Box to, Box from, bool pinned) = 0;
  /// As copy() for each, in any order, on the compute lane and with all host sides pinned.
  virtual void copy_all(std::span<const Copy> copies) = 0;
  /// to += scale * from, both on a device.
  virtual void add(Lane lane, Box to, Box from, Scalar scale) = 0;
  virtual void fill(Lane lane, Box to, Scalar value) = 0;
  /// Queues the setting of a 32-bit counter on the compute lane. False if the device cannot.
  [[nodiscard]] virtual bool signal(std::byte* counter, std::uint32_t value) = 0;
  /// Holds the compute lane until the counter reaches a value whose signal is already queued.
  virtual void await(std::byte* counter, std::uint32_t value) = 0;
  [[nodiscard]] virtual bool is_idle(Lane lane) = 0;
  /// The lane's work so far.
  [[nodiscard]] virtual Pending mark(Lane lane) = 0;
  [[nodiscard]] virtual Blas& blas() = 0;
};

}  // namespace hlogn::arrays::detail
