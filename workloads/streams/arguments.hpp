#pragma once

#include <cstdlib>
#include <stdexcept>
#include <string>

/// The argument at `place`, a whole number from 1 to `most`; or `usual` if there are fewer.
inline long whole_argument(int argc, char** argv, int place, long usual, long most) {
  if (place >= argc) return usual;
  char* end = nullptr;
  const long value = std::strtol(argv[place], &end, 10);
  if (*end == 0 && value >= 1 && value <= most) return value;
  throw std::runtime_error("cannot use \"" + std::string(argv[place]) +
                           "\"; give a whole number from 1 to " + std::to_string(most));
}
