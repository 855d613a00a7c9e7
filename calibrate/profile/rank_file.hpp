// A rank's file, or its line in a node's. docs/profile-format.md defines the keys.
#pragma once

#include <hlogn/calibrate/profile.hpp>
#include <hlogn/json_reader.hpp>

namespace hlogn {

[[nodiscard]] RankProfile read_rank(const Field& root, int ranks);

}  // namespace hlogn
