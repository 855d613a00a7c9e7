#include <fmt/format.h>

#include <hlogn/calibrate/import.hpp>

#include "command.hpp"
#include "table.hpp"

namespace hlogn::cli {
namespace {

void print_rows(const Measurements& measurements) {
  Table table({"benchmark", "of", ">bytes", ">time", "layout", "source"});
  for (const Measurement& row : measurements.rows) {
    std::string what = row.workload.empty() && row.memory != "host" ? row.memory : row.workload;
    for (const auto& setting : row.settings) what += " " + setting.second;
    if (!row.kernel.empty()) what += " " + row.kernel;
    std::string layout = row.nodes > 0   ? fmt::format("{}x{}", row.nodes, row.ranks_per_node)
                         : row.ranks > 0 ? fmt::format("{} rank(s)", row.ranks)
                                         : "";
    if (row.pairs > 1) layout += fmt::format(" {} pairs", row.pairs);
    table.add({row.benchmark, what, row.workload.empty() ? fmt::format("{:.0f}", row.bytes) : "",
               seconds(row.seconds), layout, row.origin.source});
  }
  table.print();
}

void run(const Arguments& arguments) {
  if (!arguments.has("files"))
    throw InputError("no file is named", "try: hlogn import osu_latency.txt");
  Measurements measurements;
  for (const std::string& file : arguments.all("files")) measurements.append(import_file(file));
  if (arguments.has("--json")) {
    fmt::print("{}", to_json(measurements));
  } else {
    print_rows(measurements);
  }
  print_notes(measurements.notes);
}

}  // namespace

Command import_command() {
  return {"import",
          "Show the measurements found in benchmark logs",
          "hlogn import osu_latency.txt cg.A.out --json",
          {{"files", "FILE", "logs of OSU, NPB, or hlogn's own probes and kernels", true}},
          run};
}

}  // namespace hlogn::cli
