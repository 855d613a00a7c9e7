#pragma once

#include "evaluate/communication.hpp"

namespace hlogn {

struct CollectiveStep {
  std::string collective;
  double bytes = 0;
  /// An algorithm, a library whose rules choose one, or empty.
  std::string_view algorithm;
  double element_bytes = 8;
  /// It stands alone, as in a benchmark, so may be the mean over ranks that such a one measured.
  bool alone = false;
};

/// With no algorithm given: as the Machine's measurements of this collective showed; else by the
/// rules of its MPI library; else the fastest. Records the one used in `prediction`.
[[nodiscard]] Cost collective_cost(const Machine& machine, const Placement& placement,
                                   const Transport& transport, const CollectiveStep& step,
                                   Prediction& prediction);

/// How many members in a row share each node; 1 if the nodes differ in that.
[[nodiscard]] std::int64_t members_per_node(const Placement& placement,
                                            Communicators communicators);

}  // namespace hlogn
