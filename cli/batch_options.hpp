// --submit and --collect, for the commands that can run as a Slurm batch job.
#pragma once

#include <hlogn/calibrate/batch.hpp>

#include "command.hpp"

namespace hlogn::cli {

inline const Option kSubmitOption{"--submit", "", "submit the Slurm job, and do not wait for it"};
inline const Option kCollectOption{"--collect", "",
                                   "finish from that job; status 1 if it has not ended"};

/// Acts on either option. Returns true if the command is done, and false if it should go on to
/// wait for the job, or to run without one.
[[nodiscard]] bool submit_or_check(const Arguments& arguments, const Cluster& cluster,
                                   const std::function<BatchJob()>& make_job);

}  // namespace hlogn::cli
