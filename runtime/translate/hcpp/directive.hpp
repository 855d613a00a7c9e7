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

/// The parts between the separators that no bracket holds.
[[nodiscard]] std::vector<Tokens> split(Tokens tokens, std::string_view separator);
/// What the bracket at the front holds; nothing if it is never closed.
[[nodiscard]] std::optional<Tokens> bracketed(Tokens tokens);

}  // namespace hlogn::translate
