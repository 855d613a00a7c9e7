// What a dataflow program tells about itself.
#pragma once

#include <optional>

#include <hlogn/dataflow/runtime.hpp>
#include <hlogn/json_writer.hpp>

namespace hlogn::dataflow {

struct Report {
  const Graph& graph;
  const Analysis& analysis;
  Placement placement;
  Forecast forecast;
  std::optional<Summary> run;
  std::size_t runs = 0;

  /// Without the run.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] Json json() const;
};

/// Throws InputError unless the file's ending is one that write_drawing knows.
void require_drawable(const std::string& file);
/// Any but a .dot file is made by Graphviz's dot. Throws InputError if that is missing.
void write_drawing(const std::string& file, const std::string& drawing);

}  // namespace hlogn::dataflow
