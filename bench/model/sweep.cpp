// The C++ side of python_sweep.py: bench-sweep WORKLOAD COUNT MOST_NODES prints the processor
// seconds of COUNT predictions on TH-1A, and the sum of the predicted times.

#include <cstdio>
#include <ctime>
#include <numeric>
#include <span>

#include <hlogn/calibrate/calibrate.hpp>
#include <hlogn/predict.hpp>

int main(int argc, char** argv) {
  const std::span words(argv, argc);
  if (words.size() != 4) return 2;
  const hlogn::Machine machine = hlogn::calibrate(hlogn::load_cluster("th1a.json")).machine;
  const std::int64_t most = std::stoll(words[3]);
  const std::clock_t start = std::clock();
  hlogn::Predictor predictor(machine, hlogn::load_workload(words[1]));
  std::vector<double> seconds(std::stoul(words[2]));
  for (std::int64_t i = 0; i < std::ssize(seconds); ++i) {
    seconds[i] = predictor.predict({1 + i % most}).seconds;
  }
  std::printf("%.6f %.17g\n", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC,
              std::accumulate(seconds.begin(), seconds.end(), 0.0));
}
