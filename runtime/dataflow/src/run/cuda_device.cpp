#include "run/cuda_device.hpp"

#include <array>
#include <deque>

#include <hlogn/platform/cuda.hpp>

namespace hlogn::dataflow {
namespace {

using platform::check_cuda;

class CudaDevice final : public Device {
 public:
  CudaDevice() {
    for (Line& line : lines_) line.stream = platform::make_stream();
  }

  Memory allocate(std::size_t bytes) override {
    void* memory = nullptr;
    check_cuda(cudaMalloc(&memory, bytes));
    return {static_cast<std::byte*>(memory), platform::CudaDeleter<cudaFree>{}};
  }

  Memory allocate_host(std::size_t bytes) override {
    void* memory = nullptr;
    check_cuda(cudaMallocHost(&memory, bytes));
    return {static_cast<std::byte*>(memory), platform::CudaDeleter<cudaFreeHost>{}};
  }

  void copy(Queue queue, std::byte* to, const std::byte* from, std::size_t bytes) override {
    Line& line = line_of(queue);
    check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, line.stream.get()));
    line.mark(cudaEventDisableTiming);
  }

  void launch(const Node& node, Batch& batch) override {
    Line& line = line_of(Queue::Kernels);
    batch.stream = line.stream.get();
    line.mark(cudaEventDefault);
    node.on_gpu(batch);
    check_cuda(cudaGetLastError());
    line.mark(cudaEventDefault);
  }

  std::optional<double> poll(Queue queue) override {
    Line& line = line_of(queue);
    const int marks = queue == Queue::Kernels ? 2 : 1;
    const cudaError_t status = cudaEventQuery(line.marks[marks - 1].get());
    if (status == cudaErrorNotReady) return std::nullopt;
    check_cuda(status);
    const double seconds = marks == 2 ? platform::seconds_between(line.marks[0], line.marks[1]) : 0;
    for (int k = 0; k < marks; ++k) {
      line.spare.push_back(std::move(line.marks.front()));
      line.marks.pop_front();
    }
    return seconds;
  }

 private:
  struct Line {
    platform::Stream stream;
    std::deque<platform::Event> marks;
    std::vector<platform::Event> spare;

    void mark(unsigned flags) {
      if (spare.empty()) spare.push_back(platform::make_event(flags));
      marks.push_back(std::move(spare.back()));
      spare.pop_back();
      check_cuda(cudaEventRecord(marks.back().get(), stream.get()));
    }
  };

  Line& line_of(Queue queue) { return lines_[static_cast<std::size_t>(queue)]; }

  std::array<Line, kQueues> lines_;
};

}  // namespace

std::shared_ptr<Device> make_cuda_device() { return std::make_shared<CudaDevice>(); }

}  // namespace hlogn::dataflow
