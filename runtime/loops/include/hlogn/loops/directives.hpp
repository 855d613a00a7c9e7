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

/// Of a pointer, an array or a container.
template <class Array>
[[nodiscard]] auto* elements_of(Array& array) {
  if constexpr (std::is_pointer_v<Array>) {
    return array;
  } else {
    return std::data(array);
  }
}

/// `schedule` is the clause's text, and `cpu` and `gpu` are what the device clause allows.
template <class Body, class... Data>
void run_directive(Loop loop, std::string_view schedule, bool cpu, bool gpu, const Body& body,
                   const Data&... data) {
  Directives& with = directives();
  loop.schedule = schedule == "runtime" ? with.schedule : parse_schedule(schedule);
  if (!cpu || !gpu) {
    loop.schedule.cpu = cpu;
    loop.schedule.gpu = gpu;
  }
  with.summary = with.runtime.parallel_for(loop, body, data...);
}

}  // namespace hlogn::loops
