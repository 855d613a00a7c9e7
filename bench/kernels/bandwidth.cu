#include "gpu_timing.hpp"

namespace hlogn::bench {
namespace {

__global__ void read_all(const double2* data, std::size_t size, double* sink) {
  double sum = 0;
#pragma unroll 8
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < size;
       i += gridDim.x * blockDim.x) {
    sum += data[i].x + data[i].y;
  }
  if (sum < 0) *sink = sum;  // Never true, but the compiler must keep the loads.
}

}  // namespace

double read_bytes_per_second(const platform::Stream& stream, int multiprocessors) {
  const platform::DeviceBuffer<double2> data(std::size_t{1} << 27);
  const platform::DeviceBuffer<double> sink(1);
  platform::check_cuda(cudaMemsetAsync(data.data(), 0x3d, data.bytes(), stream.get()));
  return data.bytes() / median_seconds(stream, [&] {
           read_all<<<2 * multiprocessors, 1024, 0, stream.get()>>>(data.data(), data.size(),
                                                                    sink.data());
           platform::check_cuda(cudaGetLastError());
         });
}

}  // namespace hlogn::bench
