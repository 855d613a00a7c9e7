#pragma once

#include "source.hpp"

namespace hlogn::translate {

/// Makes a file with VNODE and PIPE valid C++, for libclang alone.
extern const std::string_view kStreamPrelude;

/// The same program as calls of hlogn::dataflow. Throws SourceError.
[[nodiscard]] std::string translate_stream(Source& source);

}  // namespace hlogn::translate
