#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <hlogn/calibrate/calibrate.hpp>
#include <hlogn/json_writer.hpp>
#include <hlogn/predict.hpp>

namespace hlogn {

/// One way to run EP, CG or the radiation.
struct Configuration {
  std::string workload;
  std::string problem_class;
  std::string mode;
  Layout layout;

  [[nodiscard]] Settings settings() const;
};

/// Every combination of these. An empty list stands for a default that suits the cluster.
struct Sweep {
  std::vector<std::string> workloads;
  std::vector<std::string> classes;
  std::vector<std::string> modes;
  std::vector<std::int64_t> nodes;
  std::optional<int> ranks_per_node;
  std::optional<int> threads;
};

/// A file that lists configurations one by one. Throws InputError.
[[nodiscard]] std::vector<Configuration> load_plan(const std::filesystem::path& file);

struct ValidateOptions {
  /// Used unless there is a `plan`.
  Sweep sweep;
  std::vector<Configuration> plan;
  /// Timed runs in each launch.
  int repeats = 3;
  /// How often all is launched. Each pass also repeats the one-rank runs, so that a machine whose
  /// speed drifts affects both sides alike.
  int passes = 1;
  /// Its `journal` becomes the recording.
  JobOptions jobs;
};

/// All that a validation measured. The runs to predict are the rows "run", which no fit reads.
struct Recording {
  Cluster cluster;
  Measurements measurements;
};

/// Probes, fits, predicts, and only then runs. Throws InputError, before any such run starts, for
/// one that the cluster cannot hold; and RunError if a job fails.
[[nodiscard]] Recording record(const Cluster& cluster, const ValidateOptions& options = {});
[[nodiscard]] Recording load_recording(const std::filesystem::path& file);

/// One configuration, as measured and as predicted.
struct Trial {
  std::string cluster;
  Configuration configuration;
  bool shares_gpu = false;
  std::vector<double> runs;
  /// The median of `runs`.
  double seconds = 0;
  /// One for each of the Comparison's `models`.
  std::vector<Prediction> predictions;
};

struct ComparedModel {
  Model model = Model::HLog3GPM;
  bool piecewise = true;
  /// Of its stages; the most over the recordings.
  int parameters = 0;

  /// "hlog3gpm", "loggp" or "loggp-piecewise".
  [[nodiscard]] std::string name() const;
  /// The measurements that its stages use.
  [[nodiscard]] std::string inputs() const;
};

struct Comparison {
  /// HLog3GPM first.
  std::vector<ComparedModel> models;
  std::vector<Trial> trials;
  std::vector<std::string> notes;
};

/// Fits every model to each recording, and predicts its runs. A one-rank run is predicted without
/// the calibration run that it repeats, if there is one.
[[nodiscard]] Comparison compare_models(std::span<const Recording> recordings);

/// Errors are |predicted / measured - 1|, against each trial's median.
struct Score {
  int trials = 0;
  double median_error = 0;
  double p90_error = 0;
  double worst_error = 0;
  /// The part of all single runs that lie in their 90% interval.
  double coverage = 0;
  /// The median error of taking one run as the prediction of the others: the floor.
  double noise = 0;
};

/// Over the trials in which several ranks share a GPU, or over the others, or by default all.
[[nodiscard]] Score score(const Comparison& comparison, std::size_t model,
                          std::optional<bool> shares_gpu = {});

/// What `hlogn validate --json` prints.
[[nodiscard]] Json summarise(const Comparison& comparison);

}  // namespace hlogn
