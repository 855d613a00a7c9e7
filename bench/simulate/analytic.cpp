// bench-analytic MACHINE NODES BYTES: prints the processor seconds that the analytic evaluator
// takes for one allreduce by recursive doubling, a rank a node. evaluators.py runs it.

#include <cstdio>
#include <ctime>

#include <hlogn/predict.hpp>

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fputs("usage: bench-analytic MACHINE NODES BYTES\n", stderr);
    return 2;
  }
  const hlogn::Machine machine = hlogn::load_machine(argv[1]);
  const hlogn::Layout layout{std::stoll(argv[2]), 1};
  const hlogn::CollectiveQuery query{"allreduce", std::stod(argv[3]), "recursive_doubling"};
  constexpr int kCalls = 20'000;
  const std::clock_t start = std::clock();
  for (int i = 0; i < kCalls; ++i) std::ignore = predict_collective(machine, query, layout);
  std::printf("%g\n", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / kCalls);
}
