#pragma once

#include <stdexcept>
#include <string>

namespace hlogn::platform {

/// The user's mistake, or a request that this machine cannot meet. run_main turns it into one
/// message and exit status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  InputError(const std::string& problem, const std::string& remedy)
      : std::runtime_error(problem + "; " + remedy) {}
};

}  // namespace hlogn::platform
