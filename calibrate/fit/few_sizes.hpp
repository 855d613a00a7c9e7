// Many tools time one or two sizes, or large ones only, which is too little for fit_curve().
#pragma once

#include <optional>

#include "fit/rows.hpp"

namespace hlogn {

[[nodiscard]] bool has_few_sizes(const Rows& rows);

/// One line: a small size gives its base, and larger ones its slope. What they leave open is taken
/// from `prior`, with its provenance. Empty for two small sizes alone: a sweep that was cut short.
[[nodiscard]] std::optional<Curve> fit_few_sizes(const Rows& rows, const Curve& prior);

/// The same for the period of a stream, beside one message's `time`. Empty without a large size.
[[nodiscard]] std::optional<Curve> fit_few_periods(const Rows& rows, Curve time);

}  // namespace hlogn
