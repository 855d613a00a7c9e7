#include <charconv>
#include <cmath>
#include <cstdio>

#include <hlogn/platform/json_line.hpp>

namespace hlogn::platform {

void JsonLine::print() const {
  std::fputs((str() + '\n').c_str(), stdout);
  std::fflush(stdout);
}

std::string JsonLine::encode(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < 0x20) {
      char escape[8];
      std::snprintf(escape, sizeof escape, "\\u%04x", c);
      quoted += escape;
    } else {
      if (c == '"' || c == '\\') quoted += '\\';
      quoted += c;
    }
  }
  return quoted + '"';
}

std::string JsonLine::encode(double number) {
  if (!std::isfinite(number)) return "null";
  char digits[32];
  return {digits, std::to_chars(digits, digits + sizeof digits, number).ptr};
}

}  // namespace hlogn::platform
