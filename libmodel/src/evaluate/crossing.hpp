#pragma once

#include "evaluate/traffic.hpp"

namespace hlogn {

/// What the switches add to one round.
struct Crossing {
  /// On the longest way.
  int extra_hops = 0;
  /// The busiest trunk is as loaded as a node would be with this many messages.
  double messages = 0;
};

/// From the routes of a few hundred of the round's messages, or of all if there are no more.
[[nodiscard]] Crossing crossing_of(const Placement& placement, Communicators communicators,
                                   const Round& round);

}  // namespace hlogn
