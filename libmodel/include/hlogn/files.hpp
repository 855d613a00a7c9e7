#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hlogn {

inline constexpr std::size_t kMaxFileBytes = std::size_t{64} << 20;

/// A text file as UTF-8 with LF line ends, whether it was saved with a BOM, as UTF-16, or with
/// CRLF or CR. Throws InputError if it is missing, unreadable or larger than kMaxFileBytes.
[[nodiscard]] std::string read_text(const std::filesystem::path& file);

/// Writes beside `file` and then renames, so that `file` is either as it was or complete.
void write_atomically(const std::filesystem::path& file, std::string_view text);

/// Throws InputError now if write_atomically(file) would fail for its path. Call it before long
/// work whose result goes there.
void require_writable(const std::filesystem::path& file);

/// A file of configs/, such as "th1a.json" or "workloads/npb-cg.json". They are compiled into the
/// library, so that no installation can lose them.
[[nodiscard]] std::optional<std::string_view> bundled_file(std::string_view name);
[[nodiscard]] std::vector<std::string> bundled_names();

}  // namespace hlogn
