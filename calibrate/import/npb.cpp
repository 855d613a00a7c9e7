// The summary that each NAS Parallel Benchmark prints at its end, versions 3.3 and 3.4.

#include <algorithm>
#include <cctype>
#include <map>

#include <hlogn/machine.hpp>
#include <hlogn/units.hpp>

#include "import/importers.hpp"

namespace hlogn {
namespace {

/// A summary has 12 lines; the rest allows for the job's other output among them.
constexpr std::size_t kMostSummaryLines = 40;
constexpr std::string_view kTitle = "Benchmark Completed";

void read_summary(Log& log, std::size_t title, const std::string& kernel, Measurements& table) {
  std::map<std::string_view, std::string_view> values;
  const std::size_t end = std::min(title + kMostSummaryLines, log.lines.size());
  for (std::size_t i = title + 1; i < end && !values.contains("Verification"); ++i) {
    const std::string_view line = log.lines[i];
    if (contains(line, kTitle)) break;
    if (const auto equals = line.find('='); equals != std::string_view::npos) {
      values.emplace(trim(line.substr(0, equals)), trim(line.substr(equals + 1)));
    }
  }
  if (values["Verification"] != "SUCCESSFUL") {
    return log.drop(title, "this run of " + kernel + " did not verify, or was cut short");
  }
  const double seconds = number_in(values["Time in seconds"]).value_or(0);
  if (seconds <= 0) return log.drop_value(title, values["Time in seconds"]);
  const auto count = [&](std::string_view key, double most) {
    return static_cast<int>(std::clamp(parse_number(values[key]).value_or(1), 1.0, most));
  };
  const int threads = count("Total threads", kMaxCores);
  log.add(title,
          {.benchmark = "kernel",
           .seconds = seconds,
           .threads = threads,
           .workload = "npb-" + lower_case(kernel),
           .settings = {{"class", std::string(values["Class"])},
                        {"implementation", "official"},
                        {"mode", threads > 1 ? "openmp" : "mpi"}},
           .ranks = count("Total processes", 1 << 30)},
          table);
}

}  // namespace

bool import_npb(Log& log, Measurements& table) {
  bool seen = false;
  for (std::size_t i = 0; i < log.lines.size(); ++i) {
    const std::string_view line = log.lines[i];
    seen = seen || contains(line, "NAS Parallel Benchmarks");
    const auto at = line.find(kTitle);
    if (at == std::string_view::npos) continue;
    const auto words = words_of(line.substr(0, at));
    const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
    if (words.empty() || words.back().size() > 5 || !std::ranges::all_of(words.back(), plain))
      continue;
    seen = true;
    read_summary(log, i, std::string(words.back()), table);
  }
  return seen;
}

}  // namespace hlogn
