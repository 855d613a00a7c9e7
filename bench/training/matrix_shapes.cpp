// bench-matrix-shapes PROBED.jsonl OTHERS.jsonl: fits a Machine to the first log of hlogn-probe,
// and predicts the kernels of the second. Exits with 1 if a median error exceeds 10%.

#include <array>
#include <cmath>
#include <cstdio>
#include <map>
#include <utility>

#include <hlogn/calibrate/fit_machine.hpp>
#include <hlogn/calibrate/import.hpp>
#include <hlogn/calibrate/statistics.hpp>
#include <hlogn/matrix_cost.hpp>

namespace {

constexpr double kMostError = 0.1;

hlogn::Processor gpu_of(const hlogn::Measurements& measurements) {
  const hlogn::Cluster cluster = hlogn::parse_cluster(R"({"nodes": [{"count": 1}]})", "the GPU");
  return hlogn::fit_machine(cluster, measurements).groups.front().gpu;
}

int judge(const char* probed_log, const char* others_log) {
  hlogn::Measurements measurements = hlogn::import_file(probed_log);
  const hlogn::Processor probed = gpu_of(measurements);
  hlogn::Measurements others = hlogn::import_file(others_log);
  others.hosts = measurements.hosts;
  const auto trials = gpu_of(others).matrix;
  if (!probed.matrix || !trials) throw hlogn::InputError("a log has no kernel on matrix units");
  hlogn::Processor assumed = probed;
  assumed.matrix->timed.clear();
  hlogn::Processor nameless = assumed;
  nameless.model.clear();
  const std::array known{&probed, &std::as_const(assumed), &std::as_const(nameless)};

  // By kernel and format: the errors with the probes' shapes, with the bundled ones, and with none.
  std::map<std::string, std::array<std::vector<double>, 3>> errors;
  for (const auto& [shape, format, seconds] : trials->timed) {
    auto& own = errors[hlogn::matrix_kernel_names()[static_cast<int>(shape.kernel)] + " " + format];
    for (std::size_t i = 0; i < known.size(); ++i) {
      own[i].push_back(std::abs(hlogn::MatrixCost(*known[i], format).seconds(shape) / seconds - 1));
    }
  }
  std::printf("%s\n%-24s shapes  median error  bundled curves   assumed\n", probed.model.c_str(),
              "");
  bool met = !errors.empty() && errors.begin()->first.starts_with("attention");
  if (!met) std::puts("Attention was not measured.");
  for (const auto& [name, own] : errors) {
    const double error = hlogn::median(own[0]);
    std::printf("%-24s %6zu %12.1f%% %14.1f%% %8.1f%%\n", name.c_str(), own[0].size(), 100 * error,
                100 * hlogn::median(own[1]), 100 * hlogn::median(own[2]));
    met = met && error <= kMostError;
  }
  return met ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc == 3) return judge(argv[1], argv[2]);
    std::fputs("usage: bench-matrix-shapes PROBED.jsonl OTHERS.jsonl\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  return 2;
}
