// All that the runtime asks of a GPU. Another implementation lets the runtime be tested without
// one.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include <hlogn/loops/body.hpp>

namespace hlogn::loops {

class Accelerator {
 public:
  struct Copy {
    std::byte* host;
    std::byte* device;
    std::size_t bytes;
    bool to_device;
  };
  /// The copies to the device, then the kernel, then those back.
  struct Piece {
    Range range;
    std::vector<Copy> copies;
    std::vector<void*> pointers;
  };
  struct Times {
    double copy_in = 0;
    double kernel = 0;
    double copy_out = 0;
  };
  static constexpr std::size_t kMostPieces = 3;

  virtual ~Accelerator() = default;

  /// How many partial results this kernel's reductions have.
  [[nodiscard]] virtual int blocks(const detail::Kernel& kernel) const = 0;
  /// Null if there is no room, or if less than this part of all memory would be left.
  [[nodiscard]] virtual std::byte* allocate(std::size_t bytes, double spare_part) = 0;
  virtual void release(std::byte* memory) noexcept = 0;
  /// Tries to make copies of this host memory quick; unlock it only if that succeeded.
  virtual bool lock(std::span<std::byte> host) = 0;
  virtual void unlock(std::span<std::byte> host) noexcept = 0;
  /// Returns when it is done. Thread-safe, also beside the calls below.
  virtual void copy(const Copy& copy) = 0;

  /// Each stage takes the pieces in order. At most kMostPieces are under way.
  virtual void submit(const detail::Kernel& kernel, Piece piece) = 0;
  /// Moves the pieces on, and ends the oldest if it is done.
  [[nodiscard]] virtual std::optional<Times> poll() = 0;
  /// Returns once nothing is running, and forgets the pieces.
  virtual void abandon() noexcept = 0;
};

}  // namespace hlogn::loops
