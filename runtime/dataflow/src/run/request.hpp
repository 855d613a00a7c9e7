// The options that every dataflow program has.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace hlogn::dataflow {

struct Request {
  bool help = false;
  bool check = false;
  bool json = false;
  bool gpu = true;
  bool smallest_buffers = false;
  bool round_robin = false;
  int threads = 0;
  /// 0 stands for the job's own ranks.
  int nodes = 0;
  int ranks_per_node = 1;
  /// How many placements to try; 0 runs once.
  std::size_t tries = 0;
  /// Files, or empty.
  std::string machine;
  std::string costs;
  std::string record;
  std::string draw;
  std::string workload;
  std::string report;
  /// The program's name, its own arguments, and a null.
  std::vector<char*> arguments;
};

extern const char* const kOptionsHelp;

/// Throws either kind of InputError.
[[nodiscard]] Request read_request(int argc, char** argv);

}  // namespace hlogn::dataflow
