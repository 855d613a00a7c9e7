// Shares the columns among one rank's threads and its GPU.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "common/threads.hpp"
#include "radiation/longwave.hpp"

#ifdef HLOGN_WITH_CUDA
#include <hlogn/platform/cuda.hpp>
#endif

namespace hlogn::workloads::radiation {

/// Hands out blocks of columns, first come, first served.
class Queue {
 public:
  explicit Queue(std::int64_t columns) : end_(columns) {}

  /// Empty once all are taken.
  Range take(std::int64_t size) {
    const std::int64_t first = std::min(next_.fetch_add(size), end_);
    return {first, std::min(first + size, end_)};
  }

 private:
  std::atomic<std::int64_t> next_ = 0;
  std::int64_t end_;
};

#ifdef HLOGN_WITH_CUDA
/// Streams take turns at a block each, so that copies overlap kernels and the GPU holds only a few
/// blocks at once.
template <class Real>
class Pipeline {
 public:
  Pipeline(const Layout& at, std::span<Real> in, std::span<Real> out, std::int64_t block)
      : in_(pin(in)), out_(pin(out)) {
    const std::int64_t room = platform::free_device_bytes() / 2 / std::size(slots_) /
                              ((at.inputs + at.outputs()) * sizeof(Real));
    block_ = std::max<std::int64_t>(1, std::min({block, room, std::ssize(in) / at.inputs}));
    for (Slot& slot : slots_) {
      slot = {platform::make_stream(), platform::DeviceBuffer<Real>(block_ * at.inputs),
              platform::DeviceBuffer<Real>(block_ * at.outputs())};
    }
  }

  void drain(const Longwave<Real>& body, Queue& queue) const {
    using platform::check_cuda;
    const Layout& at = body.layout();
    for (std::size_t turn = 0;; ++turn) {
      const auto& [stream, in, out] = slots_[turn % std::size(slots_)];
      check_cuda(cudaStreamSynchronize(stream.get()));
      const Range block = queue.take(block_);
      if (block.empty()) break;
      const std::size_t bytes = block.size() * sizeof(Real);
      check_cuda(cudaMemcpyAsync(in.data(), in_.get() + block.begin * at.inputs, bytes * at.inputs,
                                 cudaMemcpyHostToDevice, stream.get()));
      body.gpu({0, block.size()}, stream.get(), in.data(), out.data());
      check_cuda(cudaMemcpyAsync(out_.get() + block.begin * at.outputs(), out.data(),
                                 bytes * at.outputs(), cudaMemcpyDeviceToHost, stream.get()));
    }
    for (const Slot& slot : slots_) check_cuda(cudaStreamSynchronize(slot.stream.get()));
  }

 private:
  using Pinned = std::unique_ptr<Real, platform::CudaDeleter<cudaHostUnregister>>;
  struct Slot {
    platform::Stream stream;
    platform::DeviceBuffer<Real> in;
    platform::DeviceBuffer<Real> out;
  };

  static Pinned pin(std::span<Real> values) {
    platform::check_cuda(cudaHostRegister(values.data(), values.size_bytes(), 0));
    return Pinned(values.data());
  }

  Pinned in_;
  Pinned out_;
  Slot slots_[3];
  std::int64_t block_ = 0;
};
#endif

struct ShareOptions {
  int threads = 1;  ///< With a GPU, the first drives it.
  bool gpu = false;
  std::int64_t gpu_columns = 4096;  ///< In each block that goes to the GPU.
};

/// Returns what solves all columns each time that it is called. The arguments must outlive it.
template <class Real>
auto share_columns(const Longwave<Real>& body, std::span<Real> in, std::span<Real> out,
                   const ShareOptions& options) {
  std::function<void(Queue&)> drive_gpu;
#ifdef HLOGN_WITH_CUDA
  if (options.gpu) {
    const auto pipe = std::make_shared<Pipeline<Real>>(body.layout(), in, out, options.gpu_columns);
    drive_gpu = [&body, pipe](Queue& queue) { pipe->drain(body, queue); };
  }
#endif
  return [&body, in, out, drive_gpu, threads = options.threads] {
    Queue queue(std::ssize(in) / body.layout().inputs);
    on_threads(threads, [&](int thread) {
      if (thread == 0 && drive_gpu) return drive_gpu(queue);
      for (Range block; !(block = queue.take(32)).empty();) body.cpu(block, in.data(), out.data());
    });
  };
}

}  // namespace hlogn::workloads::radiation
