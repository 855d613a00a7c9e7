// What the two versions of a program, on global arrays and in plain MPI+CUDA, have in common.
#pragma once

#include <vector>

#include <hlogn/arrays/distribution.hpp>

namespace hlogn::workloads {

using arrays::Index;
using arrays::Memory;
using arrays::Patch;
using arrays::View;

/// One rank's part of a matrix, and where it lies. The view may be larger than the patch.
struct Tile {
  Patch patch;
  View<double> view;
};

class Version {
 public:
  virtual ~Version() = default;
  /// For the shared set-up to fill with the input, and to check. The result is the last.
  [[nodiscard]] virtual std::vector<Tile> tiles() = 0;
  /// The timed section. It returns when the result is complete.
  virtual void solve() = 0;
};

}  // namespace hlogn::workloads
