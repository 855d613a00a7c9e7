// The readers behind read_runs(). Each throws InputError, and notes in `log` what it leaves out.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <hlogn/calibrate/runs.hpp>

#include "import/log.hpp"

namespace hlogn {

[[nodiscard]] std::vector<TimedRun> read_run_sheet(Log& log, const RunSelection& selection);

[[nodiscard]] bool is_extra_p(const Log& log);
[[nodiscard]] std::vector<TimedRun> read_extra_p(Log& log, const RunSelection& selection);

/// Whether `name` is `pattern`, or fits its wildcards.
[[nodiscard]] bool matches(const std::string& pattern, const std::string& name);
/// The first few, in quotes.
[[nodiscard]] std::string some_of(const std::set<std::string>& names);

}  // namespace hlogn
