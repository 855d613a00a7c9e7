#pragma once

#include "source.hpp"

namespace hlogn::translate {

/// The file with calls of hlogn::loops in place of its directives. Throws SourceError.
[[nodiscard]] std::string translate_directives(Source& source);

}  // namespace hlogn::translate
