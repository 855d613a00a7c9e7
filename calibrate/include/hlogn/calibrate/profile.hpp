// Profiles of a program that nobody described, and the Workload that follows from them.
//
//   const Workload lammps = infer_workload(load_profiles("profiles"));
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <hlogn/error.hpp>
#include <hlogn/machine.hpp>
#include <hlogn/workload.hpp>

namespace hlogn {

inline constexpr int kMostProfiledRanks = 1 << 24;

/// One rank's calls at one site, of about one size. docs/profiling.md defines the members.
struct SiteRecord {
  std::string site;
  std::string function;
  std::string call;
  std::string kind;
  int size_class = 0;
  bool to_self = false;
  int members = 0;
  int stride = 0;
  double calls = 0;
  double bytes = 0;
  double seconds = 0;
  double compute = 0;
  double overlapped = 0;
  double rounds = 0;
  std::map<int, double> peers;
  std::vector<double> samples;
  /// Only of an Alltoallv or Alltoallw.
  std::optional<double> blocks;
  double block_bytes = 0;
  double steady = 0;
  double warm_up = 0;
  double turns = 0;
  std::array<double, 2> times{};
  std::array<double, 2> outside{};
  bool in_loop = false;
  /// Where a tool gives a time and no calls, which are then 0: the part of it that is waiting.
  double waiting_part = 0;

  [[nodiscard]] bool is_nccl() const { return call.starts_with("nccl"); }
};

/// "MPI_Send", or "ncclSend".
[[nodiscard]] std::string full_name(const std::string& call);

/// What a rank did on its GPU; in a RunSummary, the mean over all ranks.
struct GpuProfile {
  struct Sum {
    double calls = 0;
    double bytes = 0;
    double seconds = 0;

    void add(const Sum& more, double weight = 1) {
      calls += weight * more.calls;
      bytes += weight * more.bytes;
      seconds += weight * more.seconds;
    }
  };
  /// Empty if it used none.
  std::string name;
  std::string uuid;
  /// On the GPU, by the kernel's name and by the copy's path.
  std::map<std::string, Sum> kernels;
  std::map<std::string, Sum> copies;
  /// The main thread's time in CUDA's calls.
  Sum waits, queueing, setup;
  /// The waits that follow a launch.
  double turns = 0;
  /// NCCL's kernels, which are not among the others; their seconds beside those others; and the
  /// part of their time whose traffic no record tells.
  Sum nccl;
  double nccl_hidden = 0;
  double nccl_unknown = 0;
  /// The most bytes that were allocated.
  double memory = 0;
  /// Only in a RunSummary: the ranks on one GPU, and a rank's time on it if it had it alone.
  int sharers = 1;
  double lone_seconds = 0;

  [[nodiscard]] Sum all_kernels() const;
  /// Zeros for a path that it did not use.
  [[nodiscard]] Sum copies_on(const std::string& path) const;
};

/// The loop in which a rank computes most.
struct MainLoop {
  /// 0 if none was found, or nothing tells.
  double turns = 0;
  /// Within it, outside MPI; 0 if none was found.
  double outside = 0;
};

struct RankProfile {
  int rank = 0;
  std::string host;
  /// From MPI_Init to MPI_Finalize; the part of it in MPI; and the computing beside transfers.
  double seconds = 0;
  double mpi_seconds = 0;
  double overlapped_seconds = 0;
  /// Resident bytes at their peak and at the start; 0 if not known.
  double memory = 0;
  double base_memory = 0;
  MainLoop loop;
  std::vector<SiteRecord> records;
  GpuProfile gpu;
};

struct ProfiledRun {
  /// Of its folder, or of another tool's file.
  std::string name;
  /// Empty for hlogn's own profiler.
  std::string tool;
  /// Each rank has a copy of a model and its own batch, in place of a part of a grid.
  bool data_parallel = false;
  std::string program;
  double program_bytes = 0;
  /// What the program runs, if it is an interpreter.
  std::string script;
  std::string script_digest;
  std::string arguments_digest;
  /// The problem's size, as the user gave it; 0 if not.
  double size = 0;
  /// Likewise the main loop's steps, as the program counts them.
  double steps = 0;
  std::string mpi;
  std::string cpu;
  int ranks = 0;
  int nodes = 0;
  /// The most ranks that shared a memory, and a rank's threads; 0 if not known.
  int busy = 0;
  int threads = 0;
  /// The part of the whole time for which the memory bus was busy, if counters tell.
  std::optional<double> bus_share;
  /// Empty for a complete run; else why it is partial.
  std::string flaw;
  /// Empty unless some ranks had to take turns on a core; else how many, and where.
  std::string crowding;
  /// All ranks, or a sample of them; and of the others, the times and the memory.
  std::vector<RankProfile> by_rank;
  std::vector<RankProfile> brief;
};

struct Profiles {
  std::filesystem::path folder;
  /// By rising ranks.
  std::vector<ProfiledRun> runs;
  /// That on which they ran, if the folder has it.
  std::optional<Machine> machine;
};

inline constexpr const char* kProfiledMachineFile = "machine.json";
/// In a run's folder: what the user told of it.
inline constexpr const char* kProfiledRunFile = "run.json";

/// These throw InputError; the second also for profiles of different programs. That one also takes
/// another tool's report, or a folder of such.
[[nodiscard]] ProfiledRun load_profiled_run(const std::filesystem::path& folder);
[[nodiscard]] Profiles load_profiles(const std::filesystem::path& folder);

/// Seconds are means over the ranks; calls and bytes are their sums. A sample stands for all.
struct RunSummary {
  struct Site {
    std::string site;
    std::string function;
    std::string call;
    std::string kind;
    double calls = 0;
    double bytes = 0;
    double seconds = 0;
    double waiting = 0;
    /// Before these calls.
    double compute = 0;
    bool in_loop = false;
  };
  struct Messages {
    double count = 0;
    double bytes = 0;
  };
  /// These four and `unmodelled` add up to `seconds`.
  double seconds = 0;
  double compute = 0;
  double on_gpu = 0;
  double transfer = 0;
  double waiting = 0;
  std::map<std::string, double> unmodelled;
  double overlapped = 0;
  /// The ranks' usual one, and its part of `compute`.
  double turns = 0;
  std::optional<double> loop_part;
  /// The most that a rank held.
  double memory = 0;
  double base_memory = 0;
  /// By how much the busiest rank computes more than the mean.
  double imbalance = 0;
  /// The most costly first.
  std::vector<Site> sites;
  /// Between ranks, by the power of two that their size lies below.
  std::map<double, Messages> sizes;
  GpuProfile gpu;

  /// R: computing, on the CPU or in kernels that it waits for, over all the rest.
  [[nodiscard]] double ratio() const;
  [[nodiscard]] double added_memory() const { return memory - base_memory; }
};

[[nodiscard]] RunSummary summarise(const ProfiledRun& run);
[[nodiscard]] std::string to_json(const Profiles& profiles);

/// From the complete runs. Throws InputError unless they have two rank counts, or another tool's.
[[nodiscard]] Workload infer_workload(const Profiles& profiles);
/// load_workload(), which also takes what load_profiles() does.
[[nodiscard]] Workload load_or_infer_workload(const std::string& name);

struct ProfileOptions {
  std::filesystem::path folder;
  std::optional<double> size;
  std::optional<double> steps;
  /// The program's standard output goes to standard error.
  bool keep_stdout_free = false;
};

struct ProfiledJob {
  /// The new run's; it does not exist if no rank left a profile.
  std::filesystem::path folder;
  /// As a shell gives it.
  int status = 0;
  /// Why no rank left one, and what to do.
  std::optional<InputError> absence;
};

/// Runs the command, never through a shell, with the profiler preloaded into all that it starts.
[[nodiscard]] ProfiledJob run_profiled(const std::vector<std::string>& command,
                                       const ProfileOptions& options);

}  // namespace hlogn
