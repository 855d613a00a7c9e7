#pragma once

#include <hlogn/cluster.hpp>
#include <hlogn/machine.hpp>
#include <hlogn/measurements.hpp>

namespace hlogn {

struct FitOptions {
  /// By default HLog3GPM; HLognGPM if the cluster file has paths of its own.
  std::optional<Model> model;
  /// Gives a baseline size ranges, as HLog3GPM has, in place of its textbook line.
  bool piecewise_baseline = false;
};

/// Each parameter comes from measurements if there are any, else from the cluster's published
/// figures, else from its spec sheet, else from a stated assumption. Throws InputError.
[[nodiscard]] Machine fit_machine(const Cluster& cluster, const Measurements& measurements,
                                  const FitOptions& options = {});

/// Another model's stages, fitted to the measurements that gave the HLog3GPM Machine `full`.
/// Processors stay as they are, so that all models have the same compute term.
[[nodiscard]] Machine refit_as(const Machine& full, const Cluster& cluster,
                               const Measurements& measurements, const FitOptions& options);

/// Replaces the Machine's kernel rates with those of the "kernel" rows.
void fit_kernel_rates(Machine& machine, const Measurements& measurements);

}  // namespace hlogn
