#include "place/drawing.hpp"

#include <fmt/format.h>

#include <hlogn/units.hpp>

namespace hlogn::dataflow {
namespace {

/// Within a label, Graphviz reads backslashes and HTML's entities.
std::string as_label(std::string_view text) {
  std::string label;
  for (const char c : text) {
    if (c == '&') {
      label += "&amp;";
    } else {
      label.append(c == '"' || c == '\\' ? "\\" : "");
      label += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return label;
}

/// A node's replicas in one slot are one box.
struct Box {
  int node = 0;
  Slot slot;
  int replicas = 0;
  double busy = 0;
};

}  // namespace

std::string draw(const LoadModel& model, const Placement& placement) {
  const Forecast forecast = model.forecast(placement);
  const Graph& graph = model.graph();
  std::map<std::tuple<int, int, bool>, Box> boxes;
  const auto key_of = [&](int task) {
    return std::tuple(placement[task].rank, model.tasks()[task].node, placement[task].on_gpu);
  };
  const auto id_of = [](const std::tuple<int, int, bool>& key) {
    return fmt::format("r{}n{}{}", std::get<0>(key), std::get<1>(key), std::get<2>(key) ? "g" : "");
  };
  for (int task = 0; task < std::ssize(placement); ++task) {
    Box& box = boxes[key_of(task)];
    box = {model.tasks()[task].node, placement[task], box.replicas + 1,
           model.task_seconds(task, placement[task]) * forecast.throughput};
  }

  std::string text = fmt::format(
      "digraph placed {{\n  graph [fontname=Helvetica, labelloc=t, newrank=true, label=\"{:.4g} "
      "firings of {} a second, predicted\\nThe bottleneck is {}\"];\n"
      "  node [fontname=Helvetica, fontsize=11, shape=box, style=\"rounded,filled\"];\n"
      "  edge [fontname=Helvetica, fontsize=10];\n",
      forecast.throughput, as_label(in_quotes(graph.nodes[model.output()].name)),
      as_label(forecast.loads.front().name));
  int open = -1;
  for (const auto& [key, box] : boxes) {
    if (box.slot.rank != open) {
      const Rank& rank = model.ranks()[box.slot.rank];
      text += fmt::format(
          "{}  subgraph cluster_{} {{\n    graph [color=gray60, fontsize=11, labeljust=l, "
          "label=\"rank {}, host {}\\l{} thread(s){}\\l\"];\n",
          open >= 0 ? "  }\n" : "", box.slot.rank, box.slot.rank, rank.host, rank.threads,
          rank.gpu >= 0 ? ", a GPU" : "");
      open = box.slot.rank;
    }
    text += fmt::format("    {} [label=\"{}{}\\n{}, {:.0f}% busy\", fillcolor=\"{}\"{}];\n",
                        id_of(key), as_label(graph.nodes[box.node].name),
                        box.replicas > 1 ? fmt::format(" x {}", box.replicas) : "",
                        box.slot.on_gpu ? "GPU" : "CPU", 100 * box.busy,
                        box.slot.on_gpu ? "#c7e9c0" : "#deebf7",
                        box.busy > 0.99 ? ", color=\"#b2182b\", penwidth=2" : "");
  }
  text += "  }\n";

  using Key = std::tuple<int, int, bool>;
  std::map<std::tuple<int, Key, Key>, double> arrows;
  for (int r = 0; r < std::ssize(model.routes()); ++r) {
    const Route& route = model.routes()[r];
    arrows[{route.pipe, key_of(route.writer), key_of(route.reader)}] += model.route_bytes(r);
  }
  for (const auto& [ends, bytes] : arrows) {
    const auto& [pipe, from, to] = ends;
    const std::int64_t initial = graph.pipes[pipe].initial_tokens();
    text += fmt::format("  {} -> {} [label=\" {}{}\\n {}\", color={}{}];\n", id_of(from), id_of(to),
                        as_label(graph.pipes[pipe].name),
                        initial > 0 ? fmt::format(", starts with {}", initial) : "",
                        format_quantity(bytes * forecast.throughput, Dimension::Bandwidth),
                        std::get<0>(from) == std::get<0>(to) ? "gray50" : "black",
                        initial > 0 ? ", style=dashed, constraint=false" : "");
  }
  return text + "}\n";
}

}  // namespace hlogn::dataflow
