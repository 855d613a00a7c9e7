#pragma once

#include <source_location>
#include <string>

namespace hlogn::platform {

/// Such as "solver.cpp:41", without the folder that the program was built in.
inline std::string call_site(const std::source_location& at) {
  const std::string path = at.file_name();
  return path.substr(path.rfind('/') + 1) + ':' + std::to_string(at.line());
}

}  // namespace hlogn::platform
