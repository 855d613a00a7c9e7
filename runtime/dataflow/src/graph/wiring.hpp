// Who is at each end of a pipe, and which replica there handles which token.
#pragma once

#include <algorithm>
#include <limits>
#include <numeric>

#include <hlogn/dataflow/graph.hpp>

namespace hlogn::dataflow {

inline constexpr std::int64_t kEndless = std::numeric_limits<std::int64_t>::max() / 4;

[[nodiscard]] inline std::int64_t divide_up(std::int64_t a, std::int64_t b) {
  return (a + b - 1) / b;
}

/// A token's position counts all before it in the pipe, the initial ones too. Its index counts
/// only those of its replica at this end.
struct End {
  int node = -1;
  int port = 0;
  std::int64_t rate = 1;
  bool varies = false;
  int replicas = 1;
  /// The task that is its replica 0.
  int first_task = 0;
  /// The position of the first token that this end handles.
  std::int64_t start = 0;

  [[nodiscard]] std::int64_t round() const { return rate * replicas; }
  [[nodiscard]] std::int64_t position(int replica, std::int64_t index) const {
    return start + index / rate * round() + replica * rate + index % rate;
  }
  /// How many of the replica's tokens come before a position.
  [[nodiscard]] std::int64_t index(int replica, std::int64_t position) const {
    const std::int64_t passed = position - start;
    return passed / round() * rate +
           std::clamp<std::int64_t>(passed % round() - replica * rate, 0, rate);
  }
  /// The tokens from a position on that stay with one replica.
  [[nodiscard]] std::int64_t run_at(std::int64_t position) const {
    return replicas == 1 ? kEndless : rate - (position - start) % rate;
  }
};

struct Wire {
  End writer;
  End reader;

  [[nodiscard]] bool varies() const { return writer.varies || reader.varies; }
  [[nodiscard]] int other(int node) const {
    return writer.node == node ? reader.node : writer.node;
  }

  /// The part of all tokens that goes from one replica to another.
  [[nodiscard]] double share(int from, int to) const {
    if (writer.replicas == 1 || reader.replicas == 1) {
      return 1.0 / writer.replicas / reader.replicas;
    }
    // A token's offsets within the two firings differ by `shift`, modulo `step`.
    const std::int64_t step = std::gcd(writer.round(), reader.round());
    const std::int64_t shift = writer.start + from * writer.rate - to * reader.rate;
    const std::int64_t least = 1 - writer.rate;
    double pairs = 0;
    for (std::int64_t apart = least + ((shift - least) % step + step) % step; apart < reader.rate;
         apart += step) {
      pairs += std::min(writer.rate, reader.rate - apart) - std::max<std::int64_t>(0, -apart);
    }
    return pairs * step / writer.round() / reader.round();
  }

  /// The first position from this one on that goes between the two, whose share() is not 0.
  [[nodiscard]] std::int64_t next(int from, int to, std::int64_t position) const {
    for (position = std::max(position, writer.start);;) {
      const std::int64_t written = writer.position(from, writer.index(from, position));
      position = reader.position(to, reader.index(to, written));
      if (position == written) return position;
    }
  }
};

/// One for each pipe. An end that nobody holds has the node -1.
[[nodiscard]] inline std::vector<Wire> wires_of(const Graph& graph) {
  std::vector<Wire> wires(graph.pipes.size());
  int tasks = 0;
  for (int n = 0; n < std::ssize(graph.nodes); ++n) {
    const Node& node = graph.nodes[n];
    for (int p = 0; p < std::ssize(node.ports); ++p) {
      const Port& port = node.ports[p];
      const std::int64_t start = port.writes ? graph.pipes[port.pipe].initial_tokens() : 0;
      Wire& wire = wires[port.pipe];
      (port.writes ? wire.writer : wire.reader) = {
          n, p, port.rate, port.varies, node.replicas, tasks, start};
    }
    tasks += node.replicas;
  }
  return wires;
}

/// "blur", or "blur[2]" if it has several replicas.
[[nodiscard]] inline std::string task_name(const Node& node, int replica) {
  return node.replicas == 1 ? node.name : node.name + "[" + std::to_string(replica) + "]";
}

}  // namespace hlogn::dataflow
