// What can be known of a graph before it runs.
#pragma once

#include <hlogn/dataflow/graph.hpp>

namespace hlogn::dataflow {

struct Finding {
  enum class Kind { Malformed, Inconsistent, Deadlock, Livelock, Unproven };
  Kind kind = Kind::Malformed;
  /// An error, and not a warning: the graph is not run.
  bool fatal = true;
  Place place;
  std::string text;
  /// The pipes of the cycle, if it is about one.
  std::vector<int> cycle;

  /// "solver.stream:12: error: ...", with a newline.
  [[nodiscard]] std::string message() const;
};

/// What a pipe should have in place of what it has.
struct Cure {
  int pipe = 0;
  std::int64_t initial_tokens = 0;
  std::int64_t capacity = 0;
};

struct Analysis {
  std::vector<Finding> findings;
  /// Together they end every deadlock that was found.
  std::vector<Cure> cures;

  /// The rest is filled in only if the graph is sound.
  /// Each pipe's: the stated one, or else as small as is safe.
  std::vector<std::int64_t> capacities;
  /// No safe choice takes fewer bytes. False if the search for one was cut short.
  bool smallest = true;
  /// What a run takes: the stated capacity, or else enough more to keep both ends busy.
  std::vector<std::int64_t> buffers;
  /// The node whose firings a throughput counts: the last sink, or else the last node.
  int output = 0;
  /// Each node's firings for one of the output's, with rates that vary at their most.
  std::vector<double> firings;

  /// It has no error.
  [[nodiscard]] bool sound() const;
  /// It is sound, and cannot deadlock whatever the data and the placement.
  [[nodiscard]] bool proved() const;
  [[nodiscard]] bool found(Finding::Kind kind) const;
  /// Throws GraphError, with all findings, unless it is sound.
  void require_sound() const;
};

/// A node fires when each input holds its rate and each output has room for its rate. The time
/// grows with the pipes, and with the firings after which each set of joined cycles repeats.
[[nodiscard]] Analysis analyse(const Graph& graph);

}  // namespace hlogn::dataflow
