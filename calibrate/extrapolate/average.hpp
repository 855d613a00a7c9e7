#pragma once

#include <span>
#include <string>
#include <vector>

#include "extrapolate/forms.hpp"

namespace hlogn {

/// From here on, fits to three scales can be judged twice, and rare forms have their chance.
inline constexpr std::size_t kManyScales = 5;

struct Average {
  Law law{};
  double forward_error = 0;
  std::vector<FormWeight> forms;
};

/// Fits each form, and weighs it by how well it predicts the larger `points` from the smaller.
/// They rise in nodes, and have at least kFewestScales node counts.
[[nodiscard]] Average average_forms(const Terms& terms, std::span<const Point> points,
                                    const ExtrapolationMethod& method,
                                    std::span<const std::string> forms,
                                    std::span<const std::string> rare_forms = {});

/// For each node count among `points`, how many points there are up to and with it.
[[nodiscard]] std::vector<std::size_t> scale_ends(std::span<const Point> points);

}  // namespace hlogn
