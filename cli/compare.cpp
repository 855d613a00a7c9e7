#include <algorithm>

#include <fmt/format.h>

#include <hlogn/calibrate/changes.hpp>
#include <hlogn/json_writer.hpp>

#include "figures.hpp"
#include "table.hpp"

namespace hlogn::cli {
namespace {

Json write_change(const Change& change) {
  Json out = Json::object().set("name", change.name).set("unit", change.unit);
  out.set("before", change.before).set("after", change.after).set("noise", change.noise);
  return out.set("worse", change.worse());
}

void print_changes(const Changes& found, const std::vector<std::string>& files) {
  Table table({"figure", ">before", ">after", ">change", ">noise", "verdict"});
  for (const Change& change : found.changes) {
    const double relative = change.after / change.before - 1;
    table.add({change.name, with_unit(change.before, change.unit),
               with_unit(change.after, change.unit),
               change.before > 0 ? (relative > 0 ? "+" : "") + percent(relative) : "",
               change.noise > 0 ? percent(change.noise) : "", change.worse() ? "worse" : "better"});
  }
  table.print();
  fmt::print("{}{} of {} figures changed beyond the noise.\n", found.changes.empty() ? "" : "\n",
             found.changes.size(), found.compared);
  for (const auto& [file, names] :
       {std::pair{files[0], found.only_before}, {files[1], found.only_after}}) {
    if (!names.empty()) fmt::print("{}\n", printable("Only in " + file + ": " + some_of(names)));
  }
}

void run_compare(const Arguments& arguments) {
  const std::vector<std::string> files = arguments.all("files");
  if (files.size() != 2) {
    throw InputError("compare takes two files", "try: hlogn compare before.json after.json");
  }
  constexpr double kUsualTolerance = 0.05;
  const Changes found =
      find_changes(files[0], files[1], arguments.fraction("--tolerance", kUsualTolerance));
  if (arguments.has("--json")) {
    Json out = Json::document("hlogn-changes").set("compared", found.compared);
    out.set("changes", Json::list(found.changes, write_change));
    out.set("only_before", Json::list(found.only_before));
    fmt::print("{}", out.set("only_after", Json::list(found.only_after)).dump());
  } else {
    print_changes(found, files);
  }
  const auto worse = std::ranges::count_if(found.changes, &Change::worse);
  std::fflush(stdout);
  if (arguments.has("--fail") && worse > 0)
    throw RunError(fmt::format("{} figure(s) got worse", worse));
}

}  // namespace

Command compare_command() {
  return {"compare",
          "Say what changed beyond the noise between two Machines, tests or logs",
          "hlogn compare before.machine.json after.machine.json",
          {{"files", "FILE", "the earlier file, then the later", true},
           {"--tolerance", "PART", "pass over smaller changes (default: 5%)"},
           {"--fail", "", "end with status 1 if anything got worse"}},
          run_compare};
}

}  // namespace hlogn::cli
