// A VNODE with code becomes a struct, whose call operator is the body and whose members are the
// parameters and the static variables, and a function that adds it to a Scope.
#pragma once

#include <set>

#include "streamcc/syntax.hpp"

namespace hlogn::translate {

/// Adds to `callees` as follow_gpu_call does. Throws SourceError.
void translate_leaf(Source& source, const Vnode& node, const std::vector<Vnode>& vnodes,
                    std::set<unsigned>& callees);

}  // namespace hlogn::translate
