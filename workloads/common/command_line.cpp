#include "common/command_line.hpp"

#include <algorithm>

namespace hlogn::workloads {

std::vector<OptionHelp> CommandLine::options() const {
  std::vector<OptionHelp> all;
  const auto add = [&](bool applies, const char* name, const char* value,
                       const std::string& meaning) {
    if (applies) all.push_back({name, value, meaning});
  };
  const auto by_default = [](std::int64_t value) {
    return value > 0 ? " (default " + std::to_string(value) + ")" : "";
  };
  add(!size, "--class", "NAME", "S, W, A, B, C or D");
  if (size) {
    add(true, size->option, "N", size->meaning + by_default(size->usual));
    add(size->steps > 0, "--steps", "S", "steps" + by_default(size->steps));
  }
  all.insert(all.end(), own.begin(), own.end());
  add(true, "--mode", "mpi",
      std::string("one thread a rank (the default); openmp: several threads") +
          (gpu ? ";\ncuda: one thread and a GPU; hybrid: threads, and a GPU if there is one" : ""));
  add(true, "--threads", "T", "threads a rank (default: the rank's cores)");
  add(gpu && (loops || !size), "--gpu-share", "S,...",
      std::string("hybrid: the part of each rank's work for its GPU, 0 to 1 (default: ") +
          (loops ? "elastic)" : "1)"));
  add(gpu, "--gpu-blocks", "N", "confine every GPU kernel to N thread blocks");
  add(loops, "--gpu-memory", "MIB",
      "use at most so much of the GPU's memory for the loops' arrays");
  add(loops, "--schedule", "S,...",
      "such as weighted+factoring; each repeat runs all (default auto)");
  add(loops, "--weights", "W,...", "each rank's share of the work (default: its measured speed)");
  add(loops, "--machine", "FILE", "a Machine, for the weights and for auto");
  add(directives, "--form", "F,...", "library (the default) or directives; each repeat runs all");
  add(true, "--isa", "NAME", "baseline, avx2 or avx512 (default: the processor's widest)");
  add(true, "--repeat", "R", "run and verify the timed section R times");
  add(true, "--json", "", "print one JSON line for each run");
  return all;
}

std::string CommandLine::usage(const std::string& program, const std::string& purpose) const {
  constexpr std::size_t column = 22;
  std::string text =
      purpose + "\n\nUsage: " + program + (size ? "" : " --class NAME") + " [OPTION...]\n\n";
  for (const OptionHelp& option : options()) {
    std::string line = "  " + option.name;
    line.append(" ").append(option.value).resize(std::max(line.size() + 1, column), ' ');
    for (const char c : option.meaning) line.append(1, c).append(c == '\n' ? column : 0, ' ');
    text.append(line).append("\n");
  }
  if (gpu) text += "\nA list of numbers has one a rank, the last repeating.";
  return text +
         "\nExit status: 0 verified, 1 failed, 2 bad input.\n\nExample: mpirun -n 2 --bind-to "
         "none " +
         program + (size ? "" : " --class A") + " --mode openmp --threads 4\n";
}

}  // namespace hlogn::workloads
