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
  bool single = false;
  Mode mode = Mode::mpi;
  std::optional<int> threads;
  Isa isa = Isa::baseline;
  std::optional<int> gpu_blocks;
  std::optional<std::int64_t> gpu_columns;
  int repeats = 1;
  bool json = false;

  [[nodiscard]] bool wants_gpu() const { return mode == Mode::cuda || mode == Mode::hybrid; }
};

extern const char* const usage_text;

/// Returns nothing for --help. Throws InputError.
[[nodiscard]] std::optional<Request> read_request(const std::vector<std::string>& arguments);

/// The file that the request names, or the standard atmosphere. Throws InputError.
[[nodiscard]] Profiles profiles_for(const Request& request, const Coefficients& coefficients);

}  // namespace hlogn::workloads::radiation
