// What accept and compare share.
#pragma once

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <hlogn/units.hpp>

#include "command.hpp"

namespace hlogn::cli {

/// Longer lists are whole only in the JSON.
inline constexpr std::size_t kMostListed = 8;

inline std::string with_unit(double value, std::string_view unit) {
  if (unit.empty()) return fmt::format("{:.0f}", value);
  return format_quantity(value, unit == "s"     ? Dimension::Time
                                : unit == "B/s" ? Dimension::Bandwidth
                                                : Dimension::FlopRate);
}

/// "15%" or "0.15".
inline double tolerance_of(const Arguments& arguments, double usual) {
  if (!arguments.has("--tolerance")) return usual;
  std::string text = arguments.text("--tolerance");
  const bool in_percent = text.ends_with('%');
  if (in_percent) text.pop_back();
  const double fraction = parse_number(text).value_or(-1) / (in_percent ? 100 : 1);
  if (fraction < 0 || fraction >= 1) {
    throw InputError("--tolerance cannot be " + in_quotes(arguments.text("--tolerance")),
                     "give a part below 100%, such as 15%");
  }
  return fraction;
}

inline std::string some_of(std::vector<std::string> names) {
  const std::size_t count = names.size();
  names.resize(std::min(count, kMostListed));
  return fmt::format("{}{}", fmt::join(names, ", "),
                     count > kMostListed ? fmt::format(" and {} more", count - kMostListed) : "");
}

}  // namespace hlogn::cli
