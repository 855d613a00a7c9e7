#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hlogn {

/// One step of a communication algorithm: who sends how much to whom. Members are numbered from 0
/// within their communicator, and each starts a round when it has finished the one before.
struct Round {
  enum class Pattern {
    Xor,         ///< i and i ^ distance exchange
    Shift,       ///< i sends to (i + distance) mod members
    Pairs,       ///< i sends to i + distance if i % period < width: trees and folds
    Transpose,   ///< NPB CG's transpose partners exchange; `distance` is the grid's rows
    Neighbours,  ///< i exchanges with i - 1 and i + 1, around the ends if `periodic`
    Root,        ///< 0 sends to all others
    All,         ///< all send to all others
  };
  Pattern pattern = Pattern::Xor;
  /// Those numbered from here on sit this round out.
  std::int64_t members = 0;
  std::int64_t distance = 1;
  double bytes = 0;
  /// The receiver combines what arrives with its own data.
  bool reduces = false;
  /// Pairs and Root: the data flows the other way.
  bool reversed = false;
  bool periodic = false;
  std::int64_t period = 0;
  std::int64_t width = 1;
  /// The round runs this often, with `distance` growing by `distance_step` each time.
  std::int64_t repeats = 1;
  std::int64_t distance_step = 0;

  /// How many messages `member` sends, and the receiver of its k-th.
  [[nodiscard]] std::int64_t sends(std::int64_t member) const;
  [[nodiscard]] std::int64_t target(std::int64_t member, std::int64_t k) const;
  /// How many messages `member` receives, and the sender of its k-th.
  [[nodiscard]] std::int64_t receives(std::int64_t member) const;
  [[nodiscard]] std::int64_t source(std::int64_t member, std::int64_t k) const;
};

/// "barrier", "bcast", "reduce", "allreduce", "allgather", "alltoall", "reduce_scatter", "gather"
/// and "scatter".
[[nodiscard]] const std::vector<std::string>& collective_names();
/// Empty for an unknown collective.
[[nodiscard]] std::vector<std::string> algorithms_of(std::string_view collective);

/// `bytes` is the whole vector in bcast and the reductions, and one rank's block for one peer in
/// the others, as in the OSU benchmarks. The root is member 0. Throws InputError for unknown names.
[[nodiscard]] std::vector<Round> collective_rounds(std::string_view collective,
                                                   std::string_view algorithm, std::int64_t members,
                                                   double bytes);

/// The extents, largest first, of a grid of `ranks` that is as near to a cube as its prime
/// factors allow.
[[nodiscard]] std::vector<std::int64_t> process_grid(std::int64_t ranks, int dimensions);

}  // namespace hlogn
