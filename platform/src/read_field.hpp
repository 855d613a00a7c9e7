#pragma once

#include <algorithm>
#include <fstream>
#include <string>

namespace hlogn::platform {

/// The rest of the first line that starts with `key`, less the separator; or "".
inline std::string read_field(const std::string& path, const std::string& key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    return line.substr(std::min(line.find_first_not_of(" \t:", key.size()), line.size()));
  }
  return "";
}

}  // namespace hlogn::platform
