#include <fmt/format.h>

#include <hlogn/files.hpp>

#include "batch_options.hpp"
#include "machine_summary.hpp"
#include "table.hpp"

namespace hlogn::cli {
namespace {

namespace fs = std::filesystem;

/// Writing the Machine must not destroy what it was made from.
void require_not_input(const fs::path& out, const Cluster& cluster) {
  std::vector<fs::path> inputs{cluster.file};
  for (const LogFile& log : cluster.measurements) inputs.push_back(log.file);
  for (const fs::path& input : inputs) {
    if (std::error_code ignored; fs::equivalent(input, out, ignored)) {
      throw InputError({out.string()}, "this is one of the inputs", "give --out another name");
    }
  }
}

void run_calibrate(const Arguments& arguments) {
  arguments.exclude("--probe", {"--no-probe"});
  Cluster cluster = load_cluster(arguments.text("--cluster", "local.json"));
  for (const std::string& file : arguments.all("--measurements")) {
    cluster.measurements.push_back({file});
  }
  const fs::path out =
      arguments.text("--out", fs::path(cluster.file).stem().string() + ".machine.json");
  require_writable(out);
  require_not_input(out, cluster);
  fs::path journal = fs::path(out).replace_extension();
  if (journal.extension() == ".machine") journal.replace_extension();

  CalibrateOptions options{.fit = {.piecewise_baseline = arguments.has("--piecewise")},
                           .jobs = arguments.job_options(journal += ".probes.jsonl")};
  if (arguments.has("--model")) options.fit.model = model_named(arguments.text("--model"));
  if (arguments.has("--probe") || arguments.has("--no-probe"))
    options.probe = arguments.has("--probe");
  arguments.exclude("--no-probe", {"--submit", "--collect"});
  if (arguments.has("--collect")) options.probe = true;
  if (submit_or_check(arguments, cluster, [&] { return calibration_job(cluster, options.jobs); }))
    return;
  const Calibration result = calibrate(cluster, options);
  write_atomically(out, to_json(result.machine));

  if (arguments.has("--json")) {
    Json summary = summarise(result.machine).set("file", out.string());
    if (result.probed) summary.set("probe_log", journal.string());
    fmt::print("{}", summary.dump());
  } else {
    print_summary(result.machine);
    fmt::print("\nWrote {}{}\n", printable(out.string()),
               result.probed ? ", and the raw samples to " + printable(journal.string()) : "");
  }
  print_notes(result.machine.notes);
}

}  // namespace

Command calibrate_command() {
  return {"calibrate",
          "Measure a cluster, or read its logs or figures, and fit a Machine",
          "hlogn-calibrate --cluster th1a.json --out th1a.machine.json",
          {{"--cluster", "FILE", "the cluster file (default: the bundled local.json)"},
           {"--out", "FILE", "the Machine to write (default: NAME.machine.json)"},
           {"--model", "NAME", "hlog3gpm (default), hlogngpm, hockney, logp, loggp or log3p"},
           {"--piecewise", "", "give a classic model size ranges too"},
           {"--measurements", "FILE", "further logs, such as hlogn-probe's output", true},
           {"--probe", "", "run the probes even though there are logs or figures"},
           {"--no-probe", "", "never run the probes"},
           kSubmitOption,
           kCollectOption,
           {"--fresh", "", "do not resume an interrupted run"},
           {"--quiet", "", "no progress"}},
          run_calibrate};
}

}  // namespace hlogn::cli
