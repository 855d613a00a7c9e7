#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <hlogn/error.hpp>

namespace hlogn {

inline constexpr double kSecondsPerHour = 3600;
inline constexpr double kSecondsPerDay = 24 * kSecondsPerHour;
inline constexpr double kSecondsPerYear = 365.25 * kSecondsPerDay;

/// What a quantity measures. Inside hlogn the units are seconds, bytes, flops and watts.
enum class Dimension { Time, Size, Bandwidth, FlopRate, Power };

/// Reads a quantity as people type it: "1.6 us", "100 Gb/s", "12 GiB", "4.7 Tflop/s". A bare
/// number is in base units. Throws InputError at `place` for a wrong or ambiguous unit, and for a
/// value that is negative or not finite; `what` names the quantity in that message.
[[nodiscard]] double parse_quantity(std::string_view text, Dimension dimension,
                                    std::string_view what, const Place& place = {});

/// Whether `text` is a number followed by a unit of any dimension.
[[nodiscard]] bool has_unit(std::string_view text);

/// The whole of `text` as a finite number, in any locale.
[[nodiscard]] std::optional<double> parse_number(std::string_view text);

/// Three significant digits and a fitting prefix: "1.57 us", "6.34 GB/s", "64 KiB".
[[nodiscard]] std::string format_quantity(double value, Dimension dimension);

}  // namespace hlogn
