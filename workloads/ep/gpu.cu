#include "common/block_sum.cuh"
#include "ep/gpu.hpp"
#include "ep/pair.hpp"

namespace hlogn::workloads::ep {
namespace {

// A block this large keeps a multiprocessor's FP64 units busy by itself, so the rate is in
// proportion to the number of blocks.
constexpr int block_threads = 1024;

/// Thread i takes the pairs begin + i, begin + i + threads, and so on.
__global__ void __launch_bounds__(block_threads, 1)
    tally_pairs(std::int64_t begin, std::int64_t end, Tally* of_block) {
  const std::int64_t threads = std::int64_t{gridDim.x} * block_threads;
  const std::int64_t first = begin + std::int64_t{blockIdx.x} * block_threads + threadIdx.x;
  const auto next_round = static_cast<double>(random_leap(2 * threads));
  double x = centred(state_of_pair(first));
  double sum_x = 0;
  double sum_y = 0;
  unsigned counts[annuli] = {};

  for (std::int64_t left = (end - first + threads - 1) / threads; left > 0; left -= packed_limit) {
    const int rounds = left < packed_limit ? static_cast<int>(left) : packed_limit;
    PackedCounts packed = 0;
    // Not unrolled: with a factor that divides 63, nvcc 13.0 drops the test for a short last pass.
#pragma unroll 1
    for (int round = 0; round < rounds; ++round) {
      const double y = advance(x, random_multiplier);
      const double t = x * x + y * y;
      tally_pair(x, y, t, polar_factor(reduce(t)), sum_x, sum_y, packed);
      x = advance(x, next_round);
    }
#pragma unroll
    for (int annulus = 0; annulus < annuli; ++annulus) counts[annulus] += unpack(packed, annulus);
  }

  Tally tally{block_sum(sum_x), block_sum(sum_y)};
#pragma unroll
  for (int annulus = 0; annulus < annuli; ++annulus) {
    tally.counts[annulus] = block_sum(counts[annulus]);
  }
  if (threadIdx.x == 0) of_block[blockIdx.x] += tally;
}

}  // namespace

void tally_on_gpu(Range pairs, const loops::GpuLaunch& launch, Tally* of_block) {
  tally_pairs<<<launch.blocks, block_threads, 0, launch.stream>>>(pairs.begin, pairs.end, of_block);
}

}  // namespace hlogn::workloads::ep
