#include <hlogn/calibrate/import.hpp>
#include <hlogn/files.hpp>

#include "import/importers.hpp"
#include "import/layout.hpp"

namespace hlogn {

Measurements import_text(std::string_view text, const std::string& file) {
  const auto first = text.find_first_not_of(" \t\n");
  if (first == std::string_view::npos) {
    throw InputError({file}, "it is empty", "the job may have failed before it printed");
  }
  Log log(text, file);
  Measurements table;
  bool seen = false;
  // One job may have run any number of these.
  for (const auto importer :
       {import_own, import_osu, import_imb, import_nccl_tests, import_netpipe, import_netgauge,
        import_bandwidth_test, import_p2p_test, import_nvbandwidth, import_stream,
        import_babelstream, import_hpcc, import_npb, import_topology}) {
    seen |= importer(log, table);
  }
  if (!seen && text[first] == '{') {
    table = parse_measurements(text, file);
    for (Measurement& row : table.rows) {
      if (row.origin.source.empty()) row.origin.source = file;
    }
    seen = true;
  }
  // A spreadsheet may keep a benchmark's banner as its title.
  if (table.rows.empty() && table.hosts.empty()) seen |= import_csv(log, table);
  if (!seen) {
    throw InputError({file}, "no benchmark output was recognised",
                     "give a whole log, with its header, of a tool that hlogn import --help lists, "
                     "or a CSV with the columns benchmark, bytes and seconds; if it is one, the "
                     "job may have failed before it printed");
  }
  table.append({.notes = log.notes()});
  if (table.rows.empty() && table.hosts.empty() && table.switches.empty()) {
    throw InputError({file}, "it holds no usable measurement",
                     table.notes.empty() ? "the benchmark printed no result: run it again"
                                         : "see " + table.notes.front());
  }
  return table;
}

Measurements import_file(const std::filesystem::path& file) {
  return import_text(read_text(file), file.string());
}

Measurements import_log(const LogFile& log, const Cluster& cluster) {
  if (std::error_code ignored; !std::filesystem::exists(log.file, ignored) && log.place.line > 0) {
    throw InputError(log.place, log.file.string() + " does not exist",
                     "paths are relative to the cluster file");
  }
  Measurements table = import_file(log.file);
  complete_layouts(table, log, cluster);
  for (Host& host : table.hosts) {
    if (host.group.empty()) host.group = log.group;
  }
  return table;
}

}  // namespace hlogn
