#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <hlogn/cluster.hpp>
#include <hlogn/measurements.hpp>

namespace hlogn {

/// The measurements in a log, which is recognised by its content; docs/logs.md lists the formats.
/// Other lines are passed over, and bad rows are dropped with a note. Throws InputError if no row
/// is left.
[[nodiscard]] Measurements import_text(std::string_view text, const std::string& file);
[[nodiscard]] Measurements import_file(const std::filesystem::path& file);
/// The two halves of import_text(): the first may give no row, and the second then throws.
[[nodiscard]] Measurements read_log(std::string_view text, const std::string& file);
void require_measurements(const Measurements& table, const std::string& file);

/// The names of the formats that these read.
[[nodiscard]] std::vector<std::string> measurement_formats();

/// Imports the log and completes each row's layout from what the cluster file says of it. Throws
/// InputError if the layout is still open, or if the two contradict each other. Applications'
/// runs are left out with a note.
[[nodiscard]] Measurements import_log(const LogFile& log, const Cluster& cluster);

}  // namespace hlogn
