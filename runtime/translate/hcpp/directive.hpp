// The lines "#pragma hcpp ...", which docs/directives.md defines.
#pragma once

#include "source.hpp"

namespace hlogn::translate {

struct Directive {
  enum class Kind { Loop, Data, Update };
  /// Its sizes are expressions; `slice` is empty for a whole array.
  struct Array {
    Token name;
    /// "to", "from" or "tofrom".
    std::string direction;
    std::string count;
    std::string slice;
    std::string halo = "0";
  };
  struct Reduction {
    Token name;
    /// The library's.
    std::string function;
  };

  Kind kind = Kind::Loop;
  Span span;
  std::vector<Array> arrays;
  std::vector<Reduction> reductions;
  std::string schedule = "auto";
  std::string grain = "1";
  bool cpu = true;
  bool gpu = true;
  bool uniform = false;

  [[nodiscard]] const Array* array(std::string_view name) const;
  [[nodiscard]] bool declares(std::string_view name) const;
};

/// In their order. Throws SourceError.
[[nodiscard]] std::vector<Directive> read_directives(const Source& source);

}  // namespace hlogn::translate
