// The command line of hlogn-radiation.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/settings.hpp"
#include "radiation/profiles.hpp"

namespace hlogn::workloads::radiation {

struct Request {
  std::string coefficients;
  std::optional<std::string> profiles;
  std::optional<std::string> out;
  ProfileOptions reading;
  int layers = 60;
  std::optional<std::int64_t> columns;
  /// What a class multiplies them by.
  std::int64_t times = 1;
  bool single = false;
};

[[nodiscard]] CommandLine command_line();

/// Throws InputError.
[[nodiscard]] Request read_request(const Settings& settings);

/// The file that the request names, or the standard atmosphere. Throws InputError.
[[nodiscard]] Profiles profiles_for(const Request& request, const Coefficients& coefficients);

}  // namespace hlogn::workloads::radiation
