#pragma once

#include <map>

#include <hlogn/arrays.hpp>

#include "accelerator.hpp"
#include "boxes.hpp"

namespace hlogn::arrays::detail {

[[nodiscard]] inline bool adds(Operation operation) {
  return operation == Operation::accumulate || operation == Operation::fetch_add;
}

/// A host array's blocks through MPI's one-sided calls. A write ends once its buffer is free, and
/// is flushed only when something needs it to have arrived. Its calls need the engine's lock.
class Window {
 public:
  /// Collective, as is destroying it unless an exception is unwinding.
  Window(const platform::Communicator& ranks, std::byte* block, Index bytes, Type type);
  ~Window();
  Window(const Window&) = delete;

  /// `there` has no data: it lies `offset` bytes into the owner's block.
  [[nodiscard]] Pending start(Operation operation, int owner, const Box& there, Index offset,
                              const Box& here);
  void fetch_add(int owner, Index offset, const Scalar& amount, std::byte* before);

  /// Of a put or an accumulate that has ended here.
  void note_write(Operation operation, int owner, const Region& region);
  /// Flushes this rank's writes to an owner, if that operation could overtake one of them.
  void keep_order(Operation operation, int owner, const Region& region);
  void flush();
  /// Orders this rank's own loads and stores with other ranks' calls.
  void synchronise();

 private:
  struct Write {
    Operation operation;
    Region region;
  };
  void flush(int owner);

  Type type_;
  MPI_Win window_ = MPI_WIN_NULL;
  std::map<int, std::vector<Write>> unflushed_;
};

}  // namespace hlogn::arrays::detail
