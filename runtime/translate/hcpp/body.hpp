// Whether a loop can be translated, and what its body needs from around it.
#pragma once

#include <set>

#include "hcpp/directive.hpp"

namespace hlogn::translate {

struct LoopParts {
  /// From `for` to the end of the body.
  Span whole;
  Span start;
  Span body;
  std::string index;
  std::string bound;
  bool inclusive = false;
  /// The index is declared before the loop, and keeps its last value.
  bool index_outlives = false;
  /// Variables that a lambda would not copy by itself.
  std::set<std::string> globals;
  /// Where the functions of this file that a GPU would call begin.
  std::set<unsigned> callees;
};

/// `statement` is the one after the directive. Throws SourceError.
[[nodiscard]] LoopParts analyse_loop(const Source& source, const Directive& directive,
                                     CXCursor statement);

}  // namespace hlogn::translate
