// multiply() on one GPU beside a plain cublasDgemm on the same memory.

#include <random>

#include <cublas_v2.h>

#include <hlogn/arrays/algebra.hpp>
#include <hlogn/platform/cuda.hpp>

#include "contest.hpp"

namespace hlogn::bench {
namespace {

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

void compare(const platform::Communicator& world, arrays::Runtime& runtime, int n) {
  const auto make = [&] { return arrays::Array<double>(runtime, {n, n}, {arrays::Memory::gpu}); };
  auto a = make(), b = make(), ours = make(), peers = make();
  std::minstd_rand random;
  for (const auto& view : {a.write(arrays::Memory::host), b.write(arrays::Memory::host)}) {
    std::generate_n(view.data, view.size(), [&] { return random() * 0x1p-30 - 1; });
  }
  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle));
  const double one = 1, zero = 0;
  const double *x = a.read().data, *y = b.read().data;
  double* const z = peers.write().data;
  contest(
      world, "multiply " + std::to_string(n), 1, 9, [&] { multiply(a, b, ours); },
      [&] {
        check(
            cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, y, n, x, n, &zero, z, n));
        platform::check_cuda(cudaDeviceSynchronize());
      });
  check(cublasDestroy(handle));
  add(1, ours, -1, peers, ours);
  if (!(dot(ours, ours) < 1e-24 * dot(peers, peers)))
    throw std::runtime_error("the products differ");
}

int run(const platform::Communicator& world, const std::vector<std::string>&) {
  world.refuse_if_any(world.size() == 1 ? "" : "this compares one GPU; run it on one rank");
  arrays::Runtime runtime(world.get());
  for (const int n : {512, 1024, 2048, 4096}) compare(world, runtime, n);
  return 0;
}

}  // namespace
}  // namespace hlogn::bench

int main(int argc, char** argv) { return hlogn::platform::run_main(argc, argv, hlogn::bench::run); }
