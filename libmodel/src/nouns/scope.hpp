#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>

#include <hlogn/workload.hpp>

namespace mu {
class Parser;
}

namespace hlogn {

/// Named values, and the expressions compiled against them. Faults in an expression or its value
/// are InputErrors at the formula's place. Not thread-safe.
class Scope {
 public:
  Scope();
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

  /// Adds a name that must be new and well formed.
  void declare(const std::string& name, const Place& place);
  void set(const std::string& name, double value) { values_[name] = value; }
  /// Compiles the formula; all its names must exist by now.
  void check(const Formula& formula);

  /// Finite.
  [[nodiscard]] double value(const Formula& formula);
  /// Finite and not negative; `fallback` without a formula.
  [[nodiscard]] double amount(const Formula* formula, double fallback = 0);
  [[nodiscard]] std::int64_t whole(const Formula* formula, std::int64_t fallback,
                                   std::int64_t least, std::int64_t most);

 private:
  mu::Parser& compiled(const Formula& formula);
  [[noreturn]] void refuse(const Formula& formula, double value, std::string_view wanted) const;

  /// Parsers point into this map, whose entries never move.
  std::map<std::string, double> values_;
  std::unordered_map<std::string, std::unique_ptr<mu::Parser>> parsers_;
};

}  // namespace hlogn
