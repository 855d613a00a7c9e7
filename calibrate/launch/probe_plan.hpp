// Which probes and which one-rank runs calibrate a cluster.
#pragma once

#include "launch/campaign.hpp"

namespace hlogn {

void probe_cluster(Campaign& campaign);

/// Runs EP and CG on one rank, for their compute rates. Each `pass` runs them again.
void measure_kernel_rates(Campaign& campaign, int pass = 1);
void measure_radiation_rates(Campaign& campaign, int pass = 1);

}  // namespace hlogn
