#include <algorithm>
#include <set>

#include <fmt/format.h>

#include <hlogn/calibrate/profile.hpp>
#include <hlogn/digest.hpp>
#include <hlogn/files.hpp>
#include <hlogn/json_reader.hpp>
#include <hlogn/machine_file.hpp>

#include "profile/core_count.hpp"
#include "profile/main_loop.hpp"
#include "profile/rank_file.hpp"
#include "read/profiles/reports.hpp"
#include "read/text/words.hpp"

namespace hlogn {
namespace {

namespace fs = std::filesystem;

const std::vector<std::string> kStatuses{"complete", "running", "exited", "aborted"};
const std::vector<std::string> kFlaws{"", "it crashed, was killed or is still running",
                                      "a rank ended without MPI_Finalize", "it called MPI_Abort"};

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> entries(fs::directory_iterator(folder, error), {});
  if (error) throw InputError({folder.string()}, error.message(), "name a folder of profiles");
  std::ranges::sort(entries);
  return entries;
}

std::vector<fs::path> files_named(const fs::path& folder, const char* start, const char* ending) {
  std::vector<fs::path> files = entries_of(folder);
  std::erase_if(files, [&](const fs::path& file) {
    return !file.filename().string().starts_with(start) || file.extension() != ending;
  });
  return files;
}

/// Kineto's traces are often named in the same way.
std::vector<fs::path> rank_files(const fs::path& folder) {
  std::vector<fs::path> files = files_named(folder, "rank-", ".json");
  if (!files.empty() && is_report(files.front())) files.clear();
  return files;
}

void read_head(const Field& root, ProfiledRun& run) {
  run.program = root.at("program").text();
  run.program_bytes = root.non_negative_or("program_bytes", 0);
  run.script = root.text_or("script");
  run.script_digest = root.text_or("script_digest");
  // Version 1 holds the arguments themselves.
  run.arguments_digest = root.at("version").number() == 1 ? digest_of(root.at("arguments").texts())
                                                          : root.at("arguments_digest").text();
  run.size = root.non_negative_or("size", 0);
  run.mpi = root.text_or("mpi");
  run.cpu = root.text_or("cpu");
}

/// A rank that opened MPI again has left several lines, of which the last counts.
std::map<int, Field> last_lines(const fs::path& file) {
  const std::string text = read_text(file);
  std::map<int, Field> lines;
  int number = 0;
  for (const std::string_view line : words_of(text, "\n")) {
    const Field root = Field::parse(line, file.string(), ++number);
    lines.insert_or_assign(root.at("rank").integer(0, kMostProfiledRanks), root);
  }
  return lines;
}

void add_what_was_told(const fs::path& folder, ProfiledRun& run) {
  const fs::path file = folder / kProfiledRunFile;
  if (!fs::exists(file)) return;
  const Field root = Field::parse(read_text(file), file.string());
  root.require_format("hlogn-profile-run", true);
  root.allow({"format", "version", "steps", "size"});
  if (const auto steps = root.find("steps")) run.steps = steps->positive();
  if (const auto size = root.find("size")) run.size = size->positive();
}

/// A folder's own files, and those of each folder in it.
std::vector<ProfiledRun> runs_within(const fs::path& folder) {
  std::vector<fs::path> folders = entries_of(folder);
  std::erase_if(folders, [](const fs::path& entry) { return !fs::is_directory(entry); });
  folders.insert(folders.begin(), folder);
  std::vector<ProfiledRun> runs;
  for (const fs::path& one : folders) {
    if (!rank_files(one).empty()) runs.push_back(load_profiled_run(one));
  }
  if (!runs.empty()) return runs;
  for (const fs::path& one : folders) {
    for (ProfiledRun& run : read_reports(entries_of(one))) {
      add_what_was_told(one, runs.emplace_back(std::move(run)));
    }
  }
  return runs;
}

/// A trace names no program, but a model spends its time in the same kernels at any scale.
bool has_other_kernels(const GpuProfile& one, const GpuProfile& other) {
  const double all = one.all_kernels().seconds;
  const double all_others = other.all_kernels().seconds;
  double common = 0;
  for (const auto& [name, sum] : one.kernels) {
    const auto found = other.kernels.find(name);
    if (found == other.kernels.end()) continue;
    common += std::min(sum.seconds / all, found->second.seconds / all_others);
  }
  return all > 0 && all_others > 0 && common < 0.5;
}

/// How the second run's program differs from the first's; empty if it does not.
std::string difference(const ProfiledRun& first, const ProfiledRun& run) {
  const auto say = [&](const std::string& one, const std::string& other, const char* variant) {
    return fmt::format("{} of {}, and {} of {}{}", first.name, in_quotes(one), run.name,
                       one == other ? variant : "", in_quotes(other));
  };
  if (run.tool != first.tool) return say(first.tool, run.tool, "");
  if (run.program != first.program || run.program_bytes != first.program_bytes) {
    return say(first.program, run.program, "another build of ");
  }
  if (!run.tool.empty() && has_other_kernels(first.by_rank[0].gpu, run.by_rank[0].gpu)) {
    return fmt::format("{} and {} run other kernels", first.name, run.name);
  }
  if (run.threads != first.threads && run.threads * first.threads > 0) {
    return fmt::format("{} with {} threads a rank, and {} with {}", first.name, first.threads,
                       run.name, run.threads);
  }
  // Earlier profiles name no script, and a script may hold the problem's size.
  if (first.script.empty() || run.script.empty()) return "";
  const bool edited = run.script_digest != first.script_digest && run.size == 0;
  return run.script != first.script || edited ? say(first.script, run.script, "another ") : "";
}

}  // namespace

ProfiledRun load_profiled_run(const fs::path& folder) {
  const Place place{folder.string()};
  ProfiledRun run{.name = folder.filename().string()};
  std::set<std::string> hosts;
  std::set<int> seen;
  CoreCount cores;
  std::size_t worst = 0;
  const auto add = [&](const Field& root, std::vector<RankProfile>& to) {
    root.require_format("hlogn-profile", false);
    const int ranks = root.at("ranks").integer(1, kMostProfiledRanks);
    const RankProfile& rank = to.emplace_back(read_rank(root, ranks));
    if (ranks == 1 && root.non_negative_or("launched_ranks", 0) > 1) {
      throw InputError(place,
                       fmt::format("each process ran alone, since the program is linked to another "
                                   "MPI than the launcher's: {}",
                                   in_quotes(root.text_or("mpi"))),
                       "delete this run, and start it with that MPI's own mpirun, or srun --mpi");
    }
    if (!seen.insert(rank.rank).second || (run.ranks != 0 && ranks != run.ranks)) {
      throw InputError(place, "it holds the ranks of several MPI jobs",
                       "delete this run, and profile each mpirun by itself");
    }
    if (run.ranks == 0 || rank.rank == 0) read_head(root, run);
    run.ranks = ranks;
    hosts.insert(rank.host);
    cores.add(root);
    worst = std::max(worst, root.at("status").choice(kStatuses));
  };
  for (const fs::path& file : rank_files(folder)) {
    add(Field::parse(read_text(file), file.string()), run.by_rank);
  }
  if (run.by_rank.empty())
    throw InputError(place, "it holds no profile", "hlogn profile makes one");
  for (const fs::path& file : files_named(folder, "node-", ".jsonl")) {
    for (const auto& line : last_lines(file)) add(line.second, run.brief);
  }
  find_main_loops(run);
  add_what_was_told(folder, run);
  run.busy = cores.most_ranks();
  std::ranges::sort(run.by_rank, {}, &RankProfile::rank);
  run.nodes = static_cast<int>(hosts.size());
  run.flaw = kFlaws[worst];
  run.crowding = cores.crowding();
  if (std::ssize(seen) < run.ranks && worst == 0) {
    run.flaw = fmt::format(
        "only {} of its {} ranks left a file, so not all nodes see the folder "
        "or the profiler",
        seen.size(), run.ranks);
  }
  return run;
}

Profiles load_profiles(const fs::path& folder) {
  std::error_code ignored;
  Profiles profiles{
      folder, fs::is_regular_file(folder, ignored) ? read_reports({folder}) : runs_within(folder)};
  if (profiles.runs.empty()) {
    throw InputError({folder.string()}, "it holds no profile",
                     "make one with hlogn profile --out FOLDER -- mpirun -n 4 ./program, or give "
                     "a report of mpiP, Caliper or CrayPat, or a Kineto trace");
  }
  const auto scripted =
      std::ranges::find_if(profiles.runs, [](auto& r) { return !r.script.empty(); });
  const ProfiledRun& first = scripted == profiles.runs.end() ? profiles.runs.front() : *scripted;
  for (const ProfiledRun& run : profiles.runs) {
    const std::string which = difference(first, run);
    if (which.empty()) continue;
    throw InputError({folder.string()}, "it holds profiles of different programs: " + which,
                     "move one of them out");
  }
  std::ranges::sort(profiles.runs, {},
                    [](const ProfiledRun& run) { return std::tie(run.ranks, run.size, run.name); });
  if (fs::exists(folder / kProfiledMachineFile, ignored)) {
    profiles.machine = load_machine(folder / kProfiledMachineFile);
  }
  return profiles;
}

}  // namespace hlogn
