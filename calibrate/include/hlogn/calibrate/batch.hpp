#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <hlogn/calibrate/calibrate.hpp>

namespace hlogn {

/// Whether the cluster's jobs go through Slurm, and this process is not inside an allocation.
[[nodiscard]] bool needs_batch_job(const Cluster& cluster);

struct BatchStatus {
  std::string id;
  /// Slurm's own word, such as "PENDING", with its reason; empty once Slurm has forgotten the job.
  std::string state;
  bool ended = false;
  bool has_result = false;
};

/// An hlogn command that runs as a Slurm batch job. All that is needed to collect it lies in its
/// folder, so the process that submitted it may end.
///
///   BatchJob job = calibration_job(cluster, options);
///   const Measurements probed = import_file(job.run());
class BatchJob {
 public:
  struct Request {
    /// The words after "hlogn", to which --cluster and --out FOLDER/result.json are added.
    std::vector<std::string> words;
    /// The file in the folder that appears when the work is done.
    std::string result;
    std::filesystem::path folder;
  };

  /// The job gets up to the cluster's probes.max_nodes of each group. Throws InputError if the
  /// folder has a job, not yet collected, for another cluster file and `options` are not `fresh`.
  BatchJob(Cluster cluster, Request request, JobOptions options);

  [[nodiscard]] bool submitted() const { return !id_.empty(); }
  [[nodiscard]] std::filesystem::path log() const { return request_.folder / "job.log"; }
  /// Does nothing if it already was.
  void submit();
  [[nodiscard]] BatchStatus status() const;
  /// Submits the job unless it was, waits for it, and returns its result, after which the next
  /// run submits anew. Throws RunError, with the end of the job's log, if it left none.
  [[nodiscard]] std::filesystem::path run();

 private:
  [[nodiscard]] std::filesystem::path record() const { return request_.folder / "job.json"; }
  [[nodiscard]] std::filesystem::path result() const { return request_.folder / request_.result; }
  void read_record();

  Cluster cluster_;
  Request request_;
  JobOptions options_;
  std::string id_;
  /// Where a site has several, the Slurm cluster that took the job.
  std::string slurm_cluster_;
};

/// The probes of calibrate(), whose result is their log. Its folder is beside the journal.
[[nodiscard]] BatchJob calibration_job(const Cluster& cluster, const JobOptions& options);

}  // namespace hlogn
