#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

namespace hlogn::platform {

/// Writes one JSON object on one line. A value is a string, a bool, a number (null unless finite),
/// another JsonLine, or a vector of these.
///
///   JsonLine().add("bytes", 8).add("samples", std::vector{1e-6, 2e-6}).print();
class JsonLine {
 public:
  template <class T>
  JsonLine& add(std::string_view key, const T& value) {
    if (!members_.empty()) members_ += ',';
    members_ += encode(key) + ':' + encode(value);
    return *this;
  }

  [[nodiscard]] std::string str() const { return '{' + members_ + '}'; }

  /// Writes the line to standard output and flushes it, so that it outlives a crash.
  void print() const;

 private:
  static std::string encode(std::string_view text);
  static std::string encode(double number);
  static std::string encode(const JsonLine& object) { return object.str(); }

  template <std::integral T>
  static std::string encode(T value) {
    if constexpr (std::same_as<T, bool>) {
      return value ? "true" : "false";
    } else {
      return std::to_string(value);
    }
  }

  template <class T>
  static std::string encode(const std::vector<T>& values) {
    std::string items;
    for (const T& value : values) items += (items.empty() ? "" : ",") + encode(value);
    return '[' + items + ']';
  }

  std::string members_;
};

}  // namespace hlogn::platform
