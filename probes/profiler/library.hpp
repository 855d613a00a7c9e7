// The MPI that the program has loaded, reached without its header. Every argument of the calls that
// are wrapped is an integer or a pointer, and so travels as one machine word. One build therefore
// serves Open MPI and all that share MPICH's binary interface.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace hlogn::profiler {

using Word = std::uintptr_t;
static_assert(std::endian::native == std::endian::little, "a handle is read as a word's low bytes");

template <class T>
T* pointer(Word word) {
  return std::bit_cast<T*>(word);
}

/// The definition that ours hides. Ends the program if there is none, as the loader would.
[[nodiscard]] void* next_symbol(const char* name);

struct Communicator {
  int rank = 0;
  /// Each member's rank in the world. Empty between two groups, or beyond the world.
  std::vector<int> members;
  /// How far apart the first two members lie.
  int stride = 1;
};

/// Use it between MPI_Init and MPI_Finalize. All its questions are local: it never communicates.
class Library {
 public:
  Library();

  [[nodiscard]] const std::string& version() const { return version_; }
  /// False for an MPI whose handles and constants are not known here; nothing below works then.
  [[nodiscard]] bool known() const { return world_ != 0; }
  [[nodiscard]] Word world() const { return world_; }

  /// Without the bits of a word that a short handle leaves undefined.
  [[nodiscard]] Word handle(Word word) const { return open_mpi_ ? word : word & 0xFFFFFFFFU; }
  [[nodiscard]] Word handle_at(Word array, int index) const;
  [[nodiscard]] bool is_in_place(Word buffer) const { return buffer == (open_mpi_ ? 1 : ~Word{0}); }
  [[nodiscard]] double bytes(double count, Word type) const;
  [[nodiscard]] Communicator describe(Word communicator) const;

 private:
  std::string version_;
  bool open_mpi_ = false;
  Word world_ = 0;
};

}  // namespace hlogn::profiler
