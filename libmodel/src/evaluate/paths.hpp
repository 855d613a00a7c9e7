#pragma once

#include <string_view>

#include "evaluate/cost.hpp"
#include "evaluate/placement.hpp"

namespace hlogn {

/// Records in `prediction` that it rests on the parameter `what`, if that is assumed.
void note_origin(const Origin& origin, std::string_view what, Prediction& prediction);

/// The time of `load` across all stages of a path, one after another; or, with `chunk_bytes`,
/// through all of them as a pipeline. Throws InputError if the slice's nodes lack the path.
[[nodiscard]] Cost path_cost(const Slice& slice, std::string_view path, const Load& load,
                             double chunk_bytes, Prediction& prediction);

/// What a copy adds when it is queued with other work on the GPU, and not waited for by itself.
[[nodiscard]] Cost queued_copy_cost(const Slice& slice, std::string_view path, double bytes,
                                    Prediction& prediction);

}  // namespace hlogn
