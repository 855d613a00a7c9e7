// What the code that hlogn-hcpp writes calls, and what a program with directives may call itself.
#pragma once

#include <hlogn/loops.hpp>

namespace hlogn::loops {

/// What directives run with.
struct Directives {
  Runtime& runtime;
  /// That of `schedule(runtime)`.
  Schedule schedule;
  /// Of the last loop.
  Summary summary;
};

/// At the first call it makes a Runtime on all ranks of the job, and starts MPI if the program has
/// not. The schedule is $HLOGN_SCHEDULE, or `auto`.
[[nodiscard]] Directives& directives();

/// Puts the program's own in its place, until it is called with null.
void use_for_directives(Directives* own);

}  // namespace hlogn::loops
