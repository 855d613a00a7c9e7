#pragma once

#include <hlogn/calibrate/profile.hpp>

namespace hlogn {

/// From when each site was first and last called: sets each rank's `loop`, and its records'
/// `in_loop`.
void find_main_loops(ProfiledRun& run);

}  // namespace hlogn
