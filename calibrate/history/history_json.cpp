#include <cmath>

#include <fmt/format.h>

#include <hlogn/calibrate/history.hpp>
#include <hlogn/json_writer.hpp>
#include <hlogn/units.hpp>

namespace hlogn {
namespace {

/// So that the file can be read, and is the same on every machine.
double to_six_digits(double value) {
  return parse_number(fmt::format("{:.6g}", value)).value_or(value);
}

Json write_recorded(const Recorded& recorded) {
  Json out = Json::object()
                 .set("application", recorded.application)
                 .set_unless("partition", recorded.partition);
  out.set("nodes", to_six_digits(recorded.nodes))
      .set_unless("cores", to_six_digits(recorded.cores));
  out.set_unless("gpus", to_six_digits(recorded.gpus))
      .set_unless("memory", std::round(recorded.memory));
  return out.set("seconds", to_six_digits(recorded.seconds));
}

Json write_job_class(const History::Class& one) {
  std::string arrivals;
  for (const auto& [submit, nodes, seconds, limit] : one.recorded.arrivals) {
    fmt::format_to(std::back_inserter(arrivals), "{:.0f} {:.6g} {:.0f} {:.0f};", submit, nodes,
                   seconds, limit);
  }
  return Json::object()
      .set("name", one.name)
      .set("runs", one.runs)
      .set("recorded", write_recorded(one.recorded).set_unless("arrivals", arrivals));
}

Json write_class_summary(const History::Class& one) {
  const Recorded& it = one.recorded;
  Json out = write_recorded(it)
                 .set("name", one.name)
                 .set("runs", one.runs)
                 .set("gpus", to_six_digits(it.gpus));
  out.set("memory", it.memory > 0 ? Json(std::round(it.memory)) : Json());
  return out.set("node_hours", one.runs * it.nodes * it.seconds / kSecondsPerHour);
}

}  // namespace

std::string mix_json(const History& history) {
  Json applications = Json::object();
  for (const History::Application& it : history.applications) {
    Json entry = Json::object().set(
        "comment",
        fmt::format("{:.1f}% of the node-hours", 100 * it.node_hours / history.node_hours));
    // The key "comment" is no application's.
    if (it.name != "comment")
      applications.set(it.name,
                       entry.set_unless("kind", it.kind).set_unless("workload", it.workload));
  }
  Json out = Json::document("hlogn-jobs");
  out.set(
      "comment",
      R"(From a job history. To give an application a benchmark, add "workload": "FILE" to it.)");
  out.set("period", history.period)
      .set_unless("window", history.window)
      .set("applications", applications);
  return out.set("jobs", Json::list(history.classes, write_job_class)).dump();
}

std::string to_json(const History& history) {
  Json out =
      Json::document("hlogn-history").set("jobs", history.jobs).set("period", history.period);
  out.set("node_hours", history.node_hours).set("nodes", history.nodes);
  out.set("utilisation", history.node_hours * kSecondsPerHour / history.nodes / history.period);
  out.set("applications", Json::list(history.applications, [&](const History::Application& it) {
            Json entry = Json::object()
                             .set("name", it.name)
                             .set("jobs", it.jobs)
                             .set("node_hours", it.node_hours);
            entry.set("share", it.node_hours / history.node_hours)
                .set("benchmarked", !it.workload.empty());
            return Json(entry.set("program", !it.workload.empty() ? it.workload
                                             : it.kind.empty()    ? "generic"
                                                                  : "generic-" + it.kind));
          }));
  out.set("benchmark", Json::list(history.benchmark)).set("covered", history.covered);
  out.set("classes", Json::list(history.classes, write_class_summary));
  Json replay;
  if (history.replay) {
    replay = Json::object().set("recorded", write_waits(history.replay->recorded));
    replay.set("replayed", write_waits(history.replay->replayed));
  }
  return out.set("replay", replay).set("notes", Json::list(history.notes)).dump();
}

}  // namespace hlogn
