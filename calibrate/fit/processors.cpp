#include "fit/processors.hpp"

#include <algorithm>
#include <map>

#include <hlogn/calibrate/statistics.hpp>

#include "fit/priors.hpp"

namespace hlogn {
namespace {

/// Assumed: samples taken within a second of each other agree better than a later run will.
constexpr double kLeastSigma = 0.02;

/// Rows with `work` give a rate; the others give their seconds.
void fit_table(const Rows& rows, const NodeGroup& group, RateTable& table) {
  if (rows.empty()) return;
  struct Repeats {
    std::vector<double> values;
    double sigma = kLeastSigma;
  };
  std::map<std::pair<int, double>, Repeats> points;
  for (const Measurement* row : rows) {
    const int nodes = std::max(row->nodes, 1);
    const int together = std::min(nodes, group.nodes_per_host);
    const int threads = together * std::max(row->ranks_per_node, 1) * row->threads;
    Repeats& repeats = points[{threads, std::max(row->bytes, 1.0)}];
    repeats.values.push_back(row->work > 0 ? row->work * together / nodes / row->seconds
                                           : row->seconds);
    repeats.sigma = std::max(repeats.sigma, log_spread(row->samples));
  }
  table = {.origin = origin_of(rows)};
  for (const auto& [where, repeats] : points) {
    const double value = median(repeats.values);
    const double sigma = std::max(repeats.sigma, log_spread(repeats.values));
    table.insert({where.first, where.second, {value, value * sigma}});
  }
}

void fit_tables(const Rows& rows, std::string_view memory, const NodeGroup& group,
                Processor& processor) {
  const auto rates = [&](std::string_view benchmark) {
    Rows chosen = select(rows, benchmark, memory);
    std::erase_if(chosen, [](const Measurement* row) { return row->work == 0; });
    return chosen;
  };
  fit_table(rates("fp64"), group, processor.fp64);
  fit_table(rates("fp32"), group, processor.fp32);
  fit_table(rates("bandwidth"), group, processor.bandwidth);
  fit_table(select(rows, "launch", memory), group, processor.launch);
  fit_table(select(rows, "queued_launch", memory), group, processor.queued_launch);
}

}  // namespace

void fit_processors(const NodeSpec& node, const Rows& rows, NodeGroup& group) {
  group.cpu = prior_cpu(node, group.cores * group.nodes_per_host);
  fit_tables(rows, "host", group, group.cpu);
  if (group.gpus == 0) return;
  group.gpu = prior_gpu(node);
  fit_tables(rows, "gpu", group, group.gpu);
}

}  // namespace hlogn
