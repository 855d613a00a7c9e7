#include "batch_options.hpp"

#include <fmt/format.h>

#include <hlogn/json_writer.hpp>

#include "table.hpp"

namespace hlogn::cli {

bool submit_or_check(const Arguments& arguments, const Cluster& cluster,
                     const std::function<BatchJob()>& make_job) {
  arguments.exclude("--collect", {"--submit", "--fresh"});
  if (!arguments.has("--submit") && !arguments.has("--collect")) return false;
  if (!needs_batch_job(cluster)) {
    throw InputError({cluster.file}, "--submit and --collect need Slurm, outside an allocation",
                     R"(give "launcher": {"slurm": {...}}, or leave the option out)");
  }
  BatchJob job = make_job();
  if (arguments.has("--submit")) job.submit();
  if (!job.submitted()) {
    throw InputError("no job is waiting to be collected",
                     "give the --cluster and --out that it was submitted with, or --submit one");
  }
  const BatchStatus status = job.status();
  if (arguments.has("--collect") && (status.ended || status.has_result)) return false;

  if (arguments.has("--json")) {
    Json out = Json::document("hlogn-batch-status").set("job", status.id);
    fmt::print("{}", out.set("state", status.state).set("log", job.log().string()).dump());
  } else if (arguments.has("--submit")) {
    fmt::print("Job {} is {}. To finish, run the same command with --collect.\n", status.id,
               status.state.empty() ? "over" : printable(status.state));
  }
  if (arguments.has("--submit")) return true;
  throw RunError(fmt::format("job {} is still {}; try later, or wait for it without --collect",
                             status.id, status.state));
}

}  // namespace hlogn::cli
