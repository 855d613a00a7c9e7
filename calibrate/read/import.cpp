#include <hlogn/calibrate/import.hpp>
#include <hlogn/files.hpp>

#include "read/layout.hpp"
#include "read/readers.hpp"

namespace hlogn {
namespace {

void set_applications_aside(Measurements& table, const std::string& file) {
  const std::string reason =
      "an application's run describes no part of the machine; give it to hlogn extrapolate";
  const auto runs = std::erase_if(table.rows, [&](const Measurement& row) {
    const auto use = std::ranges::find(table.inputs, row.origin.source, &InputUse::file);
    if (row.run && use != table.inputs.end()) use->leave_out(reason, row.line);
    return row.run.has_value();
  });
  if (runs > 0) table.notes.push_back(file + ": not used: " + reason + ".");
}

bool is_empty(const Measurements& table) {
  return table.rows.empty() && table.hosts.empty() && table.switches.empty();
}

}  // namespace

Measurements read_log(std::string_view text, const std::string& file) {
  if (trim(text, " \t\n").empty()) {
    throw InputError({file}, "it is empty", "the job may have failed before it printed");
  }
  Log log(text, file, all_banners());
  Measurements table;
  bool seen = false;
  for (const MeasurementReader& reader : measurement_readers()) {
    if ((reader.is_whole_file && (!is_empty(table) || log.use(0).rows() > 0)) ||
        !reader.recognises(log)) {
      continue;
    }
    seen = true;
    reader.read(log, table);
  }
  if (!seen) {
    require_text(text, file);
    if (const auto at = text.find("\uFFFD"); at != kNowhere) {
      throw InputError(log.place(std::ranges::count(text.substr(0, at), '\n')),
                       "no benchmark output was recognised, and this line is not UTF-8",
                       R"(save the file as UTF-8, which Excel calls "CSV UTF-8")");
    }
    throw InputError({file}, "no benchmark output was recognised",
                     "give a whole log, with its header, of a tool that hlogn import --help lists, "
                     "or a CSV with the columns benchmark, bytes and seconds; if it is one, the "
                     "job may have failed before it printed");
  }
  table.append({.notes = log.notes()});
  // A saved table brings the accounts of the logs that it was made from.
  if (table.inputs.empty()) table.inputs = {log.use(table.rows.size())};
  return table;
}

void require_measurements(const Measurements& table, const std::string& file) {
  if (!is_empty(table)) return;
  const auto dropped = [](const std::string& note) { return contains(note, "dropped: "); };
  const auto why = std::ranges::find_if(table.notes, dropped);
  throw InputError(
      {file}, "it holds no usable measurement",
      why == table.notes.end() ? "the benchmark printed no result: run it again" : "see " + *why);
}

Measurements import_text(std::string_view text, const std::string& file) {
  Measurements table = read_log(text, file);
  require_measurements(table, file);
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
  set_applications_aside(table, log.file.string());
  complete_layouts(table, log, cluster);
  for (Host& host : table.hosts) {
    if (host.group.empty()) host.group = log.group;
  }
  return table;
}

}  // namespace hlogn
