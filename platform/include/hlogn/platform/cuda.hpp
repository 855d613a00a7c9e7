// Owners for the CUDA runtime's handles. Include it only where HLOGN_WITH_CUDA is defined.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <source_location>
#include <span>
#include <type_traits>

#include <cuda_runtime_api.h>

namespace hlogn::platform {

/// Throws std::runtime_error, with CUDA's text and the call site, unless status is cudaSuccess.
void check_cuda(cudaError_t status, std::source_location at = std::source_location::current());

template <auto Destroy>
struct CudaDeleter {
  template <class T>
  void operator()(T* handle) const noexcept {
    Destroy(handle);
  }
};

template <class Handle, auto Destroy>
using CudaHandle = std::unique_ptr<std::remove_pointer_t<Handle>, CudaDeleter<Destroy>>;

using Stream = CudaHandle<cudaStream_t, cudaStreamDestroy>;
using Event = CudaHandle<cudaEvent_t, cudaEventDestroy>;
using Graph = CudaHandle<cudaGraphExec_t, cudaGraphExecDestroy>;

/// A stream that does not wait for the default one.
[[nodiscard]] Stream make_stream();

[[nodiscard]] Event make_event(unsigned flags = cudaEventDefault);

/// Waits for `stop`, then returns the device's time between the two recorded events.
[[nodiscard]] double seconds_between(const Event& start, const Event& stop);

/// Records, without running it, the work that `enqueue` puts on `stream`.
///
///   const Graph step = capture_graph(stream, [&] { kernel<<<1, 32, 0, stream.get()>>>(); });
///   check_cuda(cudaGraphLaunch(step.get(), stream.get()));
[[nodiscard]] Graph capture_graph(const Stream& stream, const std::function<void()>& enqueue);

/// The bytes free on the current device.
[[nodiscard]] std::size_t free_device_bytes();

/// An array that CUDA allocates and does not initialise.
template <class T, cudaError_t (*Allocate)(void**, std::size_t), cudaError_t (*Free)(void*)>
class CudaBuffer {
 public:
  CudaBuffer() = default;
  explicit CudaBuffer(std::size_t size, std::source_location at = std::source_location::current())
      : size_(size) {
    void* memory = nullptr;
    check_cuda(Allocate(&memory, bytes()), at);
    data_.reset(static_cast<T*>(memory));
  }

  [[nodiscard]] T* data() const { return data_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t bytes() const { return size_ * sizeof(T); }

 private:
  std::unique_ptr<T, CudaDeleter<Free>> data_;
  std::size_t size_ = 0;
};

template <class T>
using DeviceBuffer = CudaBuffer<T, cudaMalloc, cudaFree>;

/// Page-locked host memory, which the GPU's copy engines reach directly.
template <class T>
using PinnedBuffer = CudaBuffer<T, cudaMallocHost, cudaFreeHost>;

/// A copy of `values` on the current device, ready for use on any stream.
template <class T>
[[nodiscard]] DeviceBuffer<T> to_device(std::span<const T> values) {
  DeviceBuffer<T> buffer(values.size());
  check_cuda(cudaMemcpy(buffer.data(), values.data(), buffer.bytes(), cudaMemcpyHostToDevice));
  // A copy from pageable memory may return before its last part has reached the device.
  check_cuda(cudaStreamSynchronize(nullptr));
  return buffer;
}

}  // namespace hlogn::platform
