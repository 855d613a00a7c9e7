#ifdef HLOGN_WITH_CUDA

#include <stdexcept>
#include <string>

#include <hlogn/platform/cuda.hpp>

#include "call_site.hpp"

namespace hlogn::platform {

void check_cuda(cudaError_t status, std::source_location at) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(call_site(at) + ": CUDA error " + cudaGetErrorName(status) + ": " +
                           cudaGetErrorString(status));
}

Stream make_stream() {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return Stream(stream);
}

Event make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreateWithFlags(&event, flags));
  return Event(event);
}

double seconds_between(const Event& start, const Event& stop) {
  float milliseconds = 0;
  check_cuda(cudaEventSynchronize(stop.get()));
  check_cuda(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()));
  return 1e-3 * milliseconds;
}

Graph capture_graph(const Stream& stream, const std::function<void()>& enqueue) {
  check_cuda(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeThreadLocal));
  cudaGraph_t captured = nullptr;
  try {
    enqueue();
  } catch (...) {
    if (cudaStreamEndCapture(stream.get(), &captured) == cudaSuccess) cudaGraphDestroy(captured);
    throw;
  }
  check_cuda(cudaStreamEndCapture(stream.get(), &captured));
  const CudaHandle<cudaGraph_t, cudaGraphDestroy> owner(captured);
  cudaGraphExec_t graph = nullptr;
  check_cuda(cudaGraphInstantiateWithFlags(&graph, captured, 0));
  return Graph(graph);
}

std::size_t free_device_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check_cuda(cudaMemGetInfo(&free, &total));
  return free;
}

}  // namespace hlogn::platform

#endif
