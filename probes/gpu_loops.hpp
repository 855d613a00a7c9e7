// The kernels that the GPU probes time. Each call queues one on `stream`.
#pragma once

#include <cstddef>

#include <cuda_runtime_api.h>

namespace hlogn::probes {

void launch_nothing(cudaStream_t stream);

/// Returns the flops that the kernel does; it writes 2 to `result` if they came out right.
double launch_multiply_add(bool single_precision, int blocks, double* result, cudaStream_t stream);

void launch_fill(double* values, std::size_t count, double value, cudaStream_t stream);

/// STREAM's triad, a = b + 3c, `passes` times over. `count` is even.
void launch_triad(double* a, const double* b, const double* c, std::size_t count, int passes,
                  cudaStream_t stream);

}  // namespace hlogn::probes
