#include "cuda_accelerator.hpp"

#include <array>
#include <deque>
#include <map>

#include <hlogn/platform/cuda.hpp>

namespace hlogn::loops {
namespace {

using platform::check_cuda;

/// The rest is for the program's own use, and for kernels' code and stacks.
constexpr double kUsableMemory = 0.9;
/// A repeated loop asks for the same sizes again, and cudaFree waits for the whole device.
constexpr std::size_t kMostKeptBlocks = 16;
/// Locking less gains little, and such an array shares its pages with others.
constexpr std::size_t kLeastLockedBytes = 1 << 20;

/// One of the three stages of one piece.
struct Stage {
  platform::Event start = platform::make_event();
  platform::Event stop = platform::make_event();
  bool used = false;

  [[nodiscard]] bool is_done() const {
    const cudaError_t status = used ? cudaEventQuery(stop.get()) : cudaSuccess;
    if (status != cudaErrorNotReady) check_cuda(status);
    return status == cudaSuccess;
  }
  [[nodiscard]] double seconds() const { return used ? platform::seconds_between(start, stop) : 0; }
};

class CudaAccelerator final : public Accelerator {
 public:
  CudaAccelerator(const platform::Gpu& gpu, const Options& options)
      : gpu_(gpu),
        confinement_(options.gpu_blocks),
        capacity_(options.gpu_memory > 0 ? options.gpu_memory
                                         : kUsableMemory * platform::free_device_bytes()) {}

  [[nodiscard]] int blocks(const detail::Kernel& kernel) const override {
    return confinement_ > 0 ? confinement_
                            : gpu_.multiprocessors * kernel.blocks_per_multiprocessor;
  }

  std::byte* allocate(std::size_t bytes, double spare_part) override {
    bytes = std::max<std::size_t>(bytes, 1);
    if (in_use_ + bytes > (1 - spare_part) * capacity_) return nullptr;
    Block block;
    if (const auto same = std::ranges::find(kept_, bytes, &Block::bytes); same != kept_.end()) {
      block = std::move(*same);
      kept_.erase(same);
    } else {
      std::size_t held = in_use_ + bytes;
      for (const Block& other : kept_) held += other.bytes;
      if (held > capacity_) kept_.clear();
      void* memory = nullptr;
      const cudaError_t status = cudaMalloc(&memory, bytes);
      if (status == cudaErrorMemoryAllocation) {
        cudaGetLastError();
        if (kept_.empty()) return nullptr;
        kept_.clear();
        return allocate(bytes, spare_part);
      }
      check_cuda(status);
      block = {bytes, Memory(static_cast<std::byte*>(memory))};
    }
    in_use_ += bytes;
    std::byte* const memory = block.memory.get();
    lent_.emplace(memory, std::move(block));
    return memory;
  }

  void release(std::byte* memory) noexcept override {
    kept_.push_back(std::move(lent_.extract(memory).mapped()));
    in_use_ -= kept_.back().bytes;
    if (kept_.size() > kMostKeptBlocks) kept_.pop_front();
  }

  bool lock(std::span<std::byte> host) override {
    if (host.size() < kLeastLockedBytes) return false;
    if (cudaHostRegister(host.data(), host.size(), cudaHostRegisterDefault) == cudaSuccess)
      return true;
    cudaGetLastError();  // It is locked already, or read-only.
    return false;
  }

  void unlock(std::span<std::byte> host) noexcept override { cudaHostUnregister(host.data()); }

  void copy(const Copy& copy) override {
    check_cuda(cudaSetDevice(gpu_.index));
    enqueue(copy, side_);
    check_cuda(cudaStreamSynchronize(side_.get()));
  }

  void submit(const detail::Kernel& kernel, Piece piece) override {
    Flight& flight = flights_[submitted_++ % kMostPieces];
    flight.piece = std::move(piece);
    enqueue_copies(flight, true);
    if (flight.in.used) check_cuda(cudaStreamWaitEvent(compute_.get(), flight.in.stop.get(), 0));
    flight.kernel.used = true;
    check_cuda(cudaEventRecord(flight.kernel.start.get(), compute_.get()));
    kernel.gpu(flight.piece.range, {compute_.get(), blocks(kernel), confinement_ > 0},
               flight.piece.pointers.data());
    check_cuda(cudaGetLastError());
    check_cuda(cudaEventRecord(flight.kernel.stop.get(), compute_.get()));
  }

  /// A copy back starts only once its kernel has ended: to pageable memory it holds this thread.
  std::optional<Times> poll() override {
    if (computed_ < submitted_ && flights_[computed_ % kMostPieces].kernel.is_done()) {
      enqueue_copies(flights_[computed_++ % kMostPieces], false);
    }
    const Flight& oldest = flights_[ended_ % kMostPieces];
    if (ended_ == computed_ || !oldest.out.is_done()) return std::nullopt;
    ++ended_;
    return Times{oldest.in.seconds(), oldest.kernel.seconds(), oldest.out.seconds()};
  }

  void abandon() noexcept override {
    for (const platform::Stream* stream : {&in_, &compute_, &out_})
      cudaStreamSynchronize(stream->get());
    ended_ = computed_ = submitted_;
  }

 private:
  using Memory = std::unique_ptr<std::byte, platform::CudaDeleter<cudaFree>>;
  struct Block {
    std::size_t bytes = 0;
    Memory memory;
  };
  struct Flight {
    Piece piece;
    Stage in, kernel, out;
  };

  static void enqueue(const Copy& copy, const platform::Stream& stream) {
    check_cuda(copy.to_device ? cudaMemcpyAsync(copy.device, copy.host, copy.bytes,
                                                cudaMemcpyHostToDevice, stream.get())
                              : cudaMemcpyAsync(copy.host, copy.device, copy.bytes,
                                                cudaMemcpyDeviceToHost, stream.get()));
  }

  void enqueue_copies(Flight& flight, bool to_device) {
    Stage& stage = to_device ? flight.in : flight.out;
    const platform::Stream& stream = to_device ? in_ : out_;
    stage.used = std::ranges::count(flight.piece.copies, to_device, &Copy::to_device) > 0;
    if (!stage.used) return;
    check_cuda(cudaEventRecord(stage.start.get(), stream.get()));
    for (const Copy& copy : flight.piece.copies) {
      if (copy.to_device == to_device) enqueue(copy, stream);
    }
    check_cuda(cudaEventRecord(stage.stop.get(), stream.get()));
  }

  platform::Gpu gpu_;
  int confinement_;
  std::size_t capacity_;
  std::size_t in_use_ = 0;
  std::map<std::byte*, Block> lent_;
  std::deque<Block> kept_;
  platform::Stream in_ = platform::make_stream();
  platform::Stream compute_ = platform::make_stream();
  platform::Stream out_ = platform::make_stream();
  platform::Stream side_ = platform::make_stream();
  std::array<Flight, kMostPieces> flights_;
  std::size_t submitted_ = 0;
  std::size_t computed_ = 0;
  std::size_t ended_ = 0;
};

}  // namespace

std::shared_ptr<Accelerator> make_cuda_accelerator(const platform::Gpu& gpu,
                                                   const Options& options) {
  return std::make_shared<CudaAccelerator>(gpu, options);
}

}  // namespace hlogn::loops
