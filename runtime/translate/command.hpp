// The command line of a translator.
#pragma once

#include "source.hpp"

namespace hlogn::translate {

struct Translator {
  /// For --help.
  const char* name;
  const char* purpose;
  const char* example;
  /// The flag that defines the macro by which a file can tell that it is translated.
  const char* definition;
  std::string (*translate)(Source& source);
  /// As in Source.
  std::string_view prelude;
};

/// Returns the exit status.
[[nodiscard]] int run_translator(const Translator& translator, int argc, char** argv);

}  // namespace hlogn::translate
