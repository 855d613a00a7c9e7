// Whole messages from one rank's GPU to another's.

#include <algorithm>
#include <cstring>
#include <tuple>

#include <hlogn/platform/cuda.hpp>

#include "link.hpp"
#include "series.hpp"

#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

namespace hlogn::probes {
namespace {

using platform::check_cuda;

constexpr std::size_t kChunkBytes = 256 << 10;

bool mpi_is_cuda_aware() {
#if defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
  return MPIX_Query_cuda_support() == 1;
#elif defined(MPIX_GPU_SUPPORT_CUDA)
  int supported = 0;
  platform::check_mpi(MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &supported));
  return supported != 0;
#else
  return false;
#endif
}

/// Device to host, network, host to device; in chunks, all three stages work at once.
class StagedLink {
 public:
  StagedLink(const Link& link, std::size_t most) : link_(link), device_(most), host_(most) {
    std::memset(host_.data(), 1, most);
    for (std::size_t at = 0; at < most; at += kChunkBytes) {
      copied_.push_back(platform::make_event(cudaEventDisableTiming));
    }
  }

  [[nodiscard]] void* device() const { return device_.data(); }

  double pingpong(std::size_t bytes, std::size_t chunk, int repeats) {
    return link_.bounce(repeats, [&] { send(bytes, chunk); }, [&] { receive(bytes, chunk); });
  }

  /// One stage by itself, while the two ranks take turns as they do in a ping-pong.
  double copy_in_turn(std::size_t bytes, bool to_device, int repeats) {
    char* const to = to_device ? device_.data() : host_.data();
    const char* const from = to_device ? host_.data() : device_.data();
    double inside = 0;
    const auto copy_and_hand_over = [&] {
      inside += time_each(1, [&] {
        check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.get()));
        check_cuda(cudaStreamSynchronize(stream_.get()));
      });
      link_.send(nullptr, 0);
    };
    std::ignore = link_.bounce(repeats, copy_and_hand_over, [&] { link_.receive(nullptr, 0); });
    return inside / repeats;
  }

 private:
  void send(std::size_t bytes, std::size_t chunk) {
    const bool whole = chunk >= bytes;
    for (std::size_t at = 0; at < bytes; at += chunk) {
      check_cuda(cudaMemcpyAsync(host_.data() + at, device_.data() + at,
                                 std::min(chunk, bytes - at), cudaMemcpyDeviceToHost,
                                 stream_.get()));
      if (!whole) check_cuda(cudaEventRecord(copied_[at / chunk].get(), stream_.get()));
    }
    for (std::size_t at = 0; at < bytes; at += chunk) {
      check_cuda(whole ? cudaStreamSynchronize(stream_.get())
                       : cudaEventSynchronize(copied_[at / chunk].get()));
      link_.send(host_.data() + at, std::min(chunk, bytes - at));
    }
  }

  void receive(std::size_t bytes, std::size_t chunk) {
    for (std::size_t at = 0; at < bytes; at += chunk) {
      const std::size_t size = std::min(chunk, bytes - at);
      link_.receive(host_.data() + at, size);
      check_cuda(cudaMemcpyAsync(device_.data() + at, host_.data() + at, size,
                                 cudaMemcpyHostToDevice, stream_.get()));
    }
    check_cuda(cudaStreamSynchronize(stream_.get()));
  }

  const Link& link_;
  platform::DeviceBuffer<char> device_;
  platform::PinnedBuffer<char> host_;
  platform::Stream stream_ = platform::make_stream();
  std::vector<platform::Event> copied_;
};

/// A small copy to the device can make the GPU switch from one process to the other, which costs
/// far more than the copy. So on a shared GPU the two outer stages are measured again.
void measure_shared_copies(const Context& context, const platform::Communicator& pair,
                           StagedLink& staged) {
  const auto devices = pair.all_gather(std::hash<std::string>{}(context.gpu->uuid));
  if (devices[0] != devices[1]) return;
  for (const bool to_device : {true, false}) {
    const Row row = context.pair_row("copy", to_device ? "h2d.shared" : "d2h.shared");
    const auto operation = [&](std::size_t bytes, int repeats) {
      return staged.copy_in_turn(bytes, to_device, repeats);
    };
    context.measure_sweep(led_by_first(pair), row, context.max_bytes, operation,
                          {.seconds_per_size = 0.01});
  }
}

}  // namespace

void probe_gpu_messages(const Context& context) {
  context.on_pair([&](const platform::Communicator& pair) {
    const Link link(pair);
    const Team team = led_by_first(pair);
    StagedLink staged(link, context.max_bytes);
    measure_shared_copies(context, pair, staged);
    Row row = context.pair_row("pingpong", "gpu");
    context.measure_sweep(team, row, context.max_bytes, [&](std::size_t bytes, int repeats) {
      return staged.pingpong(bytes, bytes, repeats);
    });
    if (context.max_bytes > kChunkBytes) {
      row.chunk_bytes = kChunkBytes;
      context.measure(team, row, sizes_up_to(context.max_bytes, 2, 2 * kChunkBytes),
                      [&](std::size_t bytes, int repeats) {
                        return staged.pingpong(bytes, kChunkBytes, repeats);
                      });
    }
    if (team(context.force_cuda_aware || mpi_is_cuda_aware() ? 1 : 0) != 0) {
      context.measure_sweep(team, context.pair_row("pingpong", "gpu_aware"), context.max_bytes,
                            [&](std::size_t bytes, int repeats) {
                              return link.pingpong(staged.device(), bytes, repeats);
                            });
    }
  });
}

}  // namespace hlogn::probes
