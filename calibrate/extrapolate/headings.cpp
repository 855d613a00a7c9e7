#include "extrapolate/headings.hpp"

#include <algorithm>
#include <cctype>
#include <string>
#include <vector>

#include <hlogn/calibrate/runs.hpp>

#include "import/log.hpp"

namespace hlogn {
namespace {

/// Each role's names by precedence, without blanks, fillers or a unit. "" is a unit alone.
const std::vector<std::pair<Role, Words>> kNames{
    {Role::Nodes,
     {"nodes", "nnodes", "numnodes", "nodecount", "allocnodes", "computenodes", "node", "hosts"}},
    {Role::Gpus, {"gpus", "ngpus", "numgpus", "gpu"}},
    {Role::Ranks,
     {"ranks", "mpiranks", "nranks", "processes", "mpiprocesses", "mpitasks", "procs", "nprocs",
      "np", "tasks", "ntasks", "cores", "cpus", "processors", "p"}},
    {Role::RanksPerNode, {"rankspernode", "ppn", "taskspernode", "processespernode"}},
    {Role::Seconds,
     {"",          "elapsedraw",    "elapsed",     "wall",           "walltime",
      "wallclock", "wallclocktime", "elapsedtime", "runtime",        "time",
      "duration",  "executiontime", "exectime",    "timetosolution", "totaltime",
      "t",         "real",          "timeperstep", "steptime",       "timeperiteration",
      "looptime",  "solvetime"}},
    {Role::Compute,
     {"compute", "computetime", "computation", "computationtime", "comp", "comptime"}},
    {Role::Communication,
     {"comm", "commtime", "comms", "communication", "communicationtime", "mpitime"}},
    {Role::Startup, {"startup", "startuptime", "setup", "setuptime", "init", "inittime"}},
    {Role::Size, {"size", "problemsize", "cells", "atoms", "particles", "unknowns", "dofs"}},
    {Role::Steps, {"steps", "nsteps", "timesteps", "iterations"}},
    {Role::State, {"state", "status", "outcome"}},
    {Role::ExitCode, {"exitcode", "exitstatus", "returncode"}},
    {Role::JobId, {"jobid", "jobidraw"}},
    {Role::Name, {"jobname", "application", "app", "program", "benchmark", "case"}},
};
const Words kFillers{"number", "num",  "no",   "nr",  "n",       "of",     "count",   "total",
                     "in",     "used", "mean", "avg", "average", "median", "measured"};

std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words;
  int previous = 0;
  for (const char c : lower_case(text)) {
    const auto byte = static_cast<unsigned char>(c);
    const int kind = std::isdigit(byte) != 0                                          ? 1
                     : std::isalpha(byte) != 0 || byte > 0x7F || c == ':' || c == '%' ? 2
                                                                                      : 0;
    if (kind != 0 && kind != previous) words.emplace_back();
    if (kind != 0) words.back() += c;
    previous = kind;
  }
  return words;
}

}  // namespace

std::optional<Heading> read_run_heading(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  if (text.size() > kLongest) return std::nullopt;
  std::string plain(text);
  for (auto at = plain.find("\xC2\xA0"); at != std::string::npos; at = plain.find("\xC2\xA0")) {
    plain.replace(at, 2, " ");
  }
  std::vector<std::string> words = split_words(plain);
  Heading heading;
  bool timed = false;
  if (!words.empty() && contains(words.back(), ":") && !words.back().ends_with(':')) {
    heading.clock_unit = words.back().ends_with('s') ? 1 : 60;
    words.pop_back();
  } else if (!words.empty() && !is_digits(words.back()) &&
             (words.size() > 1 || words[0].size() > 1)) {
    if (const auto unit = parse_duration("1" + words.back())) {
      heading.unit = *unit;
      timed = true;
      words.pop_back();
    }
  }
  if (words.size() > 1 && is_digits(words.back())) {
    heading.numbered = true;
    words.pop_back();
    if (Words repeats{"run", "trial", "repeat"}; std::ranges::count(repeats, words.back()) > 0) {
      words = {"time"};
    }
  }
  if (words.size() == 1 && words[0] == "total") words = {"totaltime"};
  if (words.size() == 1 && words[0] == "mpi" && timed) words = {"mpitime"};
  std::string name;
  for (const std::string& word : words) {
    if (std::ranges::count(kFillers, word) == 0) name += word;
  }
  for (const auto& [role, names] : kNames) {
    const auto found = std::ranges::find(names, name);
    const bool is_time = role >= Role::Seconds && role <= Role::Startup;
    if (found == names.end() || (timed ? !is_time : name.empty())) continue;
    if (heading.numbered && role != Role::Seconds) continue;
    heading.role = role;
    heading.precedence = static_cast<int>(found - names.begin());
    return heading;
  }
  return std::nullopt;
}

}  // namespace hlogn
