#include <hlogn/calibrate/calibrate.hpp>
#include <hlogn/calibrate/import.hpp>

#include "launch/probe_plan.hpp"

namespace hlogn {

Calibration calibrate(const Cluster& cluster, const CalibrateOptions& options) {
  Calibration result{.probed = options.probe.value_or(cluster.needs_probes())};
  for (const LogFile& log : cluster.measurements) {
    result.measurements.append(import_log(log, cluster));
  }
  if (result.probed) {
    Campaign campaign(cluster, options.jobs);
    probe_cluster(campaign);
    measure_kernel_rates(campaign);
    campaign.finish();
    result.measurements.append(campaign.table());
  }
  result.machine = fit_machine(cluster, result.measurements, options.fit);
  return result;
}

}  // namespace hlogn
