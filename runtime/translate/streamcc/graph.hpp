// A VNODE(graph) becomes a function that adds its pipes and nodes to a Scope.
#pragma once

#include "streamcc/syntax.hpp"

namespace hlogn::translate {

/// These throw SourceError.
void refuse_recursion(const Source& source, const std::vector<Vnode>& vnodes);
void translate_graph(Source& source, const Vnode& graph, const std::vector<Vnode>& vnodes);

}  // namespace hlogn::translate
