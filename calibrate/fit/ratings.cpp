#include "fit/ratings.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <hlogn/calibrate/statistics.hpp>
#include <hlogn/deviations.hpp>
#include <hlogn/predict.hpp>

#include "fit/priors.hpp"
#include "fit/shortfalls.hpp"

namespace hlogn {
namespace {

double rating_of(const Measurement& row) { return row.work / row.seconds; }

/// Of all its ranks; infinite if the log does not tell.
double bytes_of_hpcg(const Measurement& row) {
  // As the reference code reports it, with its coarse grids.
  constexpr double kOfEquation = 715;
  double bytes = kOfEquation * row.ranks;
  for (const char* side : {"nx", "ny", "nz"}) {
    const auto found = row.settings.find(side);
    if (found == row.settings.end() || row.ranks == 0) return HUGE_VAL;
    bytes *= parse_number(found->second).value_or(HUGE_VAL);
  }
  return bytes;
}

/// Fits one benchmark on one group.
class RatingFit {
 public:
  RatingFit(Machine alone, const std::string& benchmark)
      : alone_(std::move(alone)),
        workload_(load_workload(benchmark)),
        kernel_(benchmark == "hpl" ? kHplKernel : kHpcgKernel) {}

  /// Whether it ran on the GPUs: if the log does not say, wherever its rate is nearer to ours.
  bool ran_on_gpus(const Measurement& row) {
    if (alone_.groups[0].gpus == 0) return false;
    const auto misfit = [&](bool on_gpu) { return std::abs(std::log(over_logged(row, on_gpu))); };
    return row.memory == "gpu" || misfit(true) < misfit(false);
  }

  /// The multiple of the roofline with which the prediction is the log's; empty if none is.
  std::optional<double> share_for(const Measurement& row, bool on_gpu) {
    Processor& processor = on_gpu ? alone_.groups[0].gpu : alone_.groups[0].cpu;
    const Processor before = processor;
    const auto too_fast = [&](double times) {
      processor.of_roofline[kernel_].times = {times};
      return over_logged(row, on_gpu) > 1;
    };
    double low = 1e-3;
    double high = 20;
    const bool within = !too_fast(low) && too_fast(high);
    for (int step = 0; within && step < 20; ++step) {
      const double middle = std::sqrt(low * high);
      (too_fast(middle) ? high : low) = middle;
    }
    processor = before;
    return within ? std::optional(low) : std::nullopt;
  }

  [[nodiscard]] const char* kernel() const { return kernel_; }

 private:
  double over_logged(const Measurement& row, bool on_gpu) {
    Settings settings = row.settings;
    settings["mode"] = on_gpu ? "auto" : "cpu";
    Layout layout{row.nodes};
    if (row.ranks_per_node > 0) layout.ranks_per_node = row.ranks_per_node;
    // HPL does not print its threads.
    if (row.benchmark == "hpcg" && row.ranks_per_node > 0) layout.threads = row.threads;
    const Prediction run = Predictor(alone_, workload_, settings).predict(layout);
    return run.counted_flops / run.seconds / rating_of(row);
  }

  Machine alone_;
  Workload workload_;
  const char* kernel_;
};

/// The best usable run on each number of nodes: the others were steps in tuning it.
Rows best_ratings(const Rows& rows, const std::string& benchmark, const NodeGroup& group,
                  FitRecord& record) {
  std::map<int, const Measurement*> best;
  for (const Measurement* row : rows) {
    if (row->benchmark != benchmark) continue;
    if (row->valid != true) {
      record.leave_out(
          {row}, row->valid ? "the run is not valid" : "the log shows no check of its result");
    } else if (row->nodes == 0) {
      record.leave_out({row},
                       R"(the log does not tell its nodes; list it with "nodes" and "group")");
    } else if (const char* why = why_no_rating(*row, group)) {
      record.leave_out({row}, why);
    } else {
      const Measurement*& kept = best[row->nodes];
      const Measurement* slower = row;
      if (kept == nullptr || rating_of(*row) > rating_of(*kept)) std::swap(kept, slower);
      if (slower != nullptr) record.leave_out({slower}, "another run on as many nodes was faster");
    }
  }
  Rows chosen;
  for (const auto& entry : best) chosen.push_back(entry.second);
  return chosen;
}

void adopt_share(const std::string& benchmark, const char* kernel,
                 const std::vector<double>& shares, const Rows& rows, Processor& processor,
                 std::vector<std::string>& notes) {
  double share = median(shares);
  if (const auto usual = processor.of_roofline.find(kernel); usual != processor.of_roofline.end()) {
    const Shortfall found{share / usual->second.times.value, origin_of(rows)};
    if (benchmark == "hpl" && lower_to(found, "flop rate", processor.fp64, notes)) {
      lower_to(found, "FP32 rate", processor.fp32, notes);
      share /= found.part;
    } else if (benchmark == "hpcg" &&
               lower_to(found, "memory bandwidth", processor.bandwidth, notes)) {
      share /= found.part;
    }
  }
  const double sigma = std::hypot(deviation::kLoneFigure, log_spread(shares));
  processor.of_roofline[kernel] = {Estimate{1, sigma} * share, origin_of(rows)};
}

void fit_rating(const std::string& benchmark, const Rows& all, NodeGroup& group, Machine& machine,
                FitRecord& record) {
  const Rows rows = best_ratings(all, benchmark, group, record);
  if (rows.empty()) return;
  RatingFit fit(partition_of(machine, group.name), benchmark);
  std::map<bool, std::pair<std::vector<double>, Rows>> by_device;
  for (const Measurement* row : rows) {
    try {
      const bool on_gpu = fit.ran_on_gpus(*row);
      if (const auto share = fit.share_for(*row, on_gpu)) {
        by_device[on_gpu].first.push_back(*share);
        by_device[on_gpu].second.push_back(row);
        record.use({row});
      } else {
        record.leave_out(
            {row},
            R"(no rate of these nodes gives it, so check its "nodes", its "group" and the NICs)");
      }
    } catch (const InputError& error) {
      record.leave_out({row}, error.what());
    }
  }
  for (const auto& [on_gpu, found] : by_device) {
    adopt_share(benchmark, fit.kernel(), found.first, found.second, on_gpu ? group.gpu : group.cpu,
                machine.notes);
  }
}

}  // namespace

const char* why_no_rating(const Measurement& row, const NodeGroup& group) {
  constexpr double kLeastPartOfMemory = 0.02;
  constexpr double kLeastBytes = 1 << 28;
  const bool hpl = row.benchmark == "hpl";
  // Only HPCC tells its job's ranks, and only it tells their threads.
  const bool few_threads =
      row.ranks_per_node > 0 && 2 * row.ranks_per_node * row.threads < group.cores;
  if (hpl && (row.job_ranks > row.ranks || (row.job_ranks > 0 && few_threads)))
    return "its solve left cores idle";
  const double bytes =
      (hpl ? 8 * std::pow(1.5 * row.work, 2.0 / 3) : bytes_of_hpcg(row)) / std::max(row.nodes, 1);
  const double memory = row.memory == "gpu" ? group.gpus * group.gpu_memory : group.memory;
  return bytes < std::max(kLeastBytes, kLeastPartOfMemory * memory)
             ? "its matrix is too small to show the nodes' rate"
             : nullptr;
}

void fit_ratings(Machine& machine, const Measurements& measurements, FitRecord& record) {
  for (NodeGroup& group : machine.groups) {
    for (const char* benchmark : {"hpl", "hpcg"}) {
      fit_rating(benchmark, rows_of(measurements, group.name), group, machine, record);
    }
  }
}

}  // namespace hlogn
