// What the Machine says of paths and chunk sizes.
#pragma once

#include <array>
#include <bit>

#include <hlogn/arrays.hpp>

namespace hlogn::arrays::detail {

/// The best choices for a transfer of up to 2^k bytes, for each k.
struct Routes {
  struct Choice {
    /// Assumed, where there is no Machine.
    Index chunk_within_node = Index{1} << 20;
    Index chunk_between_nodes = Index{1} << 20;
    bool ipc_on_one_gpu = true;
    bool ipc_between_gpus = true;
  };
  std::array<Choice, 36> choices;
  /// The most in one message or one-sided call between nodes. All ranks have the same.
  Index message_bytes = Index{1} << 30;

  [[nodiscard]] const Choice& at(Index bytes) const {
    const std::size_t power = std::bit_width<std::uint64_t>(std::max<Index>(bytes, 1) - 1);
    return choices[std::min(power, choices.size() - 1)];
  }
};

/// For a rank on the job's node of that number. Only rank 0 reads the file. Collective.
[[nodiscard]] Routes plan_routes(const platform::Communicator& ranks, int node,
                                 const Options& options);

}  // namespace hlogn::arrays::detail
