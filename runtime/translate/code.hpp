// What both translators ask about code that is to run on other ranks and on GPUs.
#pragma once

#include <set>

#include "source.hpp"

namespace hlogn::translate {

[[nodiscard]] CXType value_type(CXCursor variable);
/// Whether a copy of its bytes would leave some of it behind, or, if it is `outermost`, be large.
[[nodiscard]] bool holds_elements(CXType type, bool outermost = true);
[[nodiscard]] bool is_constant(CXCursor variable);
/// The expression that this one assigns to, if any.
[[nodiscard]] std::optional<CXCursor> target_of(CXCursor cursor);

/// Adds where the functions of this file begin that a GPU would reach by this call. Throws
/// SourceError if one's code is elsewhere; `otherwise` tells how to do without the GPU.
void follow_gpu_call(const Source& source, CXCursor call, std::string_view otherwise,
                     std::set<unsigned>& callees);
/// Has nvcc compile one of those for both devices.
void mark_for_gpu(Source& source, unsigned function);

}  // namespace hlogn::translate
