// One loop's declared data, tied to the arrays that it lies in.
#pragma once

#include <list>

#include "array.hpp"

namespace hlogn::loops {

struct Binding : detail::Argument {
  /// Null for a reduction, and for an empty array.
  Array* array = nullptr;
  /// Of `data` in it.
  std::int64_t offset = 0;
  bool resident = false;

  /// The bytes of the array that these iterations may touch.
  [[nodiscard]] Range touched(Range iterations) const;
  /// Any iteration may write anywhere, so what has changed is found by comparing.
  [[nodiscard]] bool is_merged() const { return array != nullptr && writes && !sliced; }
};

/// Throws InputError for a null pointer or an impossible length.
void check_array(const detail::Argument& array, const std::string& name);

/// The Resident that holds these bytes, if any. Throws InputError if one holds only some of them.
[[nodiscard]] Array* find_array(std::list<Array>& arrays, std::span<const std::byte> bytes);

/// All but items() and the const ones are collective.
class Bindings {
 public:
  /// Throws InputError for a declaration that cannot be right for these iterations.
  Bindings(Site& site, std::list<Array>& residents, std::vector<detail::Argument> arguments,
           Range iterations);

  [[nodiscard]] const std::vector<Binding>& items() const { return items_; }
  /// What an iteration reads of arrays that lie scattered over the ranks, or will.
  [[nodiscard]] double scattered_bytes() const;
  /// What it reads whole of the results of other loops.
  [[nodiscard]] double crossing_bytes() const;
  /// Whether it writes slices; and of a Resident.
  [[nodiscard]] bool writes_slices() const;
  [[nodiscard]] bool writes_resident() const;

  /// Before these iterations run: each rank gets what it may read.
  void bring(std::span<const Assignment> iterations, bool incremental);
  /// After they have run, which together make `all`.
  void written(std::span<const Assignment> iterations, Range all);
  /// Takes in what the GPU has changed of merged arrays. Not collective.
  void merge_from_gpu();
  /// After the whole loop: every rank gets what is not Resident.
  void conclude();

  /// A merged array's bytes as they were before the loop.
  [[nodiscard]] std::span<std::byte> original(std::size_t item) { return originals_.at(item); }

 private:
  Site& site_;
  std::list<Array> temporaries_;
  std::vector<Binding> items_;
  std::map<std::size_t, std::vector<std::byte>> originals_;
};

/// Every rank, each with this range.
[[nodiscard]] std::vector<Assignment> everyone(int ranks, Range range);

}  // namespace hlogn::loops
