#pragma once

#include <hlogn/calibrate/validate.hpp>

namespace hlogn {

/// "npb-cg A mpi 4x2x1": nodes, ranks a node, threads a rank. The layout must be complete.
[[nodiscard]] std::string title_of(const Configuration& configuration);

/// Whether `row` is of a one-rank calibration run that this configuration would merely repeat.
[[nodiscard]] bool repeats_calibration(const Configuration& configuration, const Measurement& row);

/// The configurations to run, with complete layouts. Throws InputError for one that needs more
/// nodes than `usable_nodes`, a GPU or memory that is not there, or that no kernel offers.
[[nodiscard]] std::vector<Configuration> choose_configurations(const ValidateOptions& options,
                                                               const Machine& machine,
                                                               const Measurements& measurements,
                                                               std::int64_t usable_nodes);

/// The checks that need no measurement, so that a slip does not cost a calibration.
void check_request(const ValidateOptions& options, const Cluster& cluster);

}  // namespace hlogn
