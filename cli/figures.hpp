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

inline std::string some_of(std::vector<std::string> names) {
  const std::size_t count = names.size();
  names.resize(std::min(count, kMostListed));
  return fmt::format("{}{}", fmt::join(names, ", "),
                     count > kMostListed ? fmt::format(" and {} more", count - kMostListed) : "");
}

}  // namespace hlogn::cli
