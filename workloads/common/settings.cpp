#include "common/settings.hpp"

#include <hlogn/platform/error.hpp>
#include <hlogn/platform/options.hpp>

namespace hlogn::workloads {
namespace {

using platform::InputError;

PerRank read_per_rank(const platform::Options& options, const std::string& name, double most,
                      int ranks) {
  PerRank list{options.numbers(name, 0, most)};
  if (std::ssize(list.values) > ranks) {
    throw InputError(name + " has " + std::to_string(list.values.size()) + " values for " +
                         std::to_string(ranks) + (ranks == 1 ? " rank" : " ranks"),
                     "give at most one a rank");
  }
  return list;
}

platform::Options options_of(const std::vector<std::string>& arguments, bool sized) {
  if (sized) {
    return {arguments,
            {"--size", "--steps", "--mode", "--threads", "--isa", "--repeat"},
            {"--json", "--help"}};
  }
  return {arguments,
          {"--class", "--mode", "--threads", "--gpu-share", "--weights", "--gpu-blocks", "--isa",
           "--repeat"},
          {"--staged", "--json", "--help"}};
}

}  // namespace

std::optional<Settings> read_settings(const std::vector<std::string>& arguments, int ranks,
                                      bool sized) {
  const platform::Options options = options_of(arguments, sized);
  if (options.has("--help")) return std::nullopt;
  if (!sized && !options.has("--class"))
    throw InputError("--class is missing", "try --class A, or --help");

  Settings settings{
      .class_index = options.choice("--class", class_names).value_or(0),
      .size = options.integer("--size", 1, 40000).value_or(sized ? 256 : 0),
      .steps = options.integer("--steps", 1, 1000000000).value_or(100),
      .mode = static_cast<Mode>(options.choice("--mode", mode_names).value_or(0)),
      .threads = options.integer("--threads", 1, 4096),
      .gpu_shares = read_per_rank(options, "--gpu-share", 1, ranks),
      .weights = read_per_rank(options, "--weights", 1e18, ranks),
      .gpu_blocks = options.integer("--gpu-blocks", 1, 65535),
      .staged = options.has("--staged"),
      .repeats = static_cast<int>(options.integer("--repeat", 1, 1000000).value_or(1)),
      .json = options.has("--json"),
  };
  if (const auto isa = options.choice("--isa", isa_names)) settings.isa = static_cast<Isa>(*isa);

  if (sized && settings.wants_gpu()) {
    throw InputError("this program has no GPU code", "use --mode mpi or openmp");
  }
  if (settings.mode == Mode::mpi || settings.mode == Mode::cuda) {
    if (settings.threads.value_or(1) > 1) {
      throw InputError("--mode " + settings.mode_name() + " runs one thread a rank",
                       "drop --threads, or use --mode openmp or hybrid");
    }
    settings.threads = 1;
  }
  if (const auto& weights = settings.weights.values;
      !weights.empty() && std::ranges::max(weights) == 0) {
    throw InputError("every value of --weights is 0", "give some rank a positive weight");
  }
  const auto note_unless = [&](bool applies, const std::string& name) {
    if (applies || !options.has(name)) return;
    settings.notes.push_back(name + " has no effect with --mode " + settings.mode_name());
  };
  note_unless(settings.mode == Mode::hybrid, "--gpu-share");
  note_unless(settings.wants_gpu(), "--gpu-blocks");
  note_unless(settings.wants_gpu(), "--staged");
  return settings;
}

std::string usage(const std::string& program, const std::string& purpose, bool sized) {
  if (sized) {
    return purpose + "\n\nUsage: " + program + R"( [OPTION...]

  --size N            cells along each edge (default 256)
  --steps S           time steps (default 100)
  --mode mpi          one thread a rank (the default)
         openmp       several threads a rank
  --threads T         threads a rank (default: the rank's cores)
  --isa NAME          baseline, avx2 or avx512 (default: the processor's widest)
  --repeat R          run and verify the timed section R times
  --json              print one JSON line for each repeat

Exit status: 0 verified, 1 failed, 2 bad input.

Example: mpirun -n 8 )" +
           program + " --size 384 --steps 50\n";
  }
  return purpose + "\n\nUsage: " + program + R"( --class S|W|A|B|C|D [OPTION...]

  --mode mpi          one thread a rank (the default)
         openmp       several threads a rank
         cuda         one thread and a GPU a rank
         hybrid       several threads; on a rank with a GPU, one of them drives it
  --threads T         threads a rank (default: the rank's cores)
  --gpu-share S,...   hybrid: the part of each rank's work for its GPU, 0 to 1 (default 1)
  --weights W,...     EP: each rank's share of the work (default: equal)
  --gpu-blocks N      confine every GPU kernel to N thread blocks
  --staged            CG: copy the vectors for each product, even on one rank
  --isa NAME          baseline, avx2 or avx512 (default: the processor's widest)
  --repeat R          run and verify the timed section R times
  --json              print one JSON line for each repeat

A list has one value a rank, the last repeating.
Exit status: 0 verified, 1 failed, 2 bad input.

Example: mpirun -n 2 --bind-to none )" +
         program + " --class A --mode openmp --threads 4\n";
}

}  // namespace hlogn::workloads
