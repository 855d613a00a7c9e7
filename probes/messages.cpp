// Point-to-point messages between host buffers.

#include <algorithm>
#include <array>
#include <utility>

#include "link.hpp"
#include "series.hpp"

namespace hlogn::probes {
namespace {

using platform::check_mpi;
using platform::Communicator;
using platform::Timer;
using Buffer = std::vector<char>;

constexpr std::size_t kWindow = 64;
/// Long enough for a stream to use up a traffic shaper's burst and reach its steady rate.
constexpr SamplerOptions kStreamSampling{.sample_seconds = 2e-3, .least_samples = 5};

void wait_for(MPI_Request* requests, std::size_t count) {
  check_mpi(MPI_Waitall(static_cast<int>(count), requests, MPI_STATUSES_IGNORE));
}

/// Streams from the first rank to the second, or both ways, in windows of non-blocking calls.
class Stream {
 public:
  Stream(const Communicator& ranks, std::size_t max_bytes, bool both_ways)
      : link_(ranks), out_(2 * max_bytes, 1), in_(2 * max_bytes), both_ways_(both_ways) {}

  /// The period of a message: what `repeats` more of them add to one and its acknowledgement.
  double operator()(std::size_t bytes, int repeats) {
    const double one = burst(bytes, 1);
    return (burst(bytes, repeats + 1) - one) / repeats;
  }

  [[nodiscard]] double burst(std::size_t bytes, std::size_t messages) {
    const std::size_t window = std::min(kWindow, in_.size() / bytes);
    link_.meet();
    const Timer timer;
    for (std::size_t done = 0; done < messages; done += window) {
      const std::size_t count = std::min(window, messages - done);
      std::size_t started = 0;
      for (std::size_t i = 0; i < count && (both_ways_ || !link_.first()); ++i) {
        link_.start_receive(&in_[i * bytes], bytes, requests_[started++]);
      }
      for (std::size_t i = 0; i < count && (both_ways_ || link_.first()); ++i) {
        link_.start_send(&out_[i * bytes], bytes, requests_[started++]);
      }
      wait_for(requests_.data(), started);
    }
    link_.meet();
    return timer.seconds();
  }

 private:
  Link link_;
  Buffer out_;
  Buffer in_;
  bool both_ways_;
  std::array<MPI_Request, 2 * kWindow> requests_{};
};

/// The time inside the call that starts a transfer and the one that completes it, with a pause
/// between them in which the message could cross. What MPI does not do in the background counts.
double overhead(const Link& link, Buffer& buffer, std::size_t bytes, int repeats, bool sending) {
  const double pause = 3 * link.pingpong(buffer.data(), bytes, 1);
  double inside = 0;
  for (int i = 0; i < repeats; ++i) {
    if (!link.first()) {
      if (!sending) link.receive(nullptr, 0);
      sending ? link.receive(buffer.data(), bytes) : link.send(buffer.data(), bytes);
    } else {
      MPI_Request request = MPI_REQUEST_NULL;
      Timer timer;
      sending ? link.start_send(buffer.data(), bytes, request)
              : link.start_receive(buffer.data(), bytes, request);
      inside += timer.lap();
      if (!sending) link.send(nullptr, 0);
      while (timer.seconds() < pause) {
      }
      timer.lap();
      wait_for(&request, 1);
      inside += timer.lap();
    }
    link.meet();
  }
  return inside / repeats;
}

}  // namespace

void probe_pingpong(const Context& context) {
  context.on_pair([&](const Communicator& pair) {
    const Link link(pair);
    Buffer buffer(context.max_bytes, 1);
    context.measure_sweep(led_by_first(pair), context.pair_row("pingpong"), context.max_bytes,
                          [&](std::size_t bytes, int repeats) {
                            return link.pingpong(buffer.data(), bytes, repeats);
                          });
  });
}

void probe_exchange(const Context& context) {
  context.on_pair([&](const Communicator& pair) {
    const Link link(pair);
    Buffer out(context.max_bytes, 1);
    Buffer in(context.max_bytes, 1);
    const auto exchange = [&](std::size_t bytes, int repeats) {
      link.meet();
      return time_each(repeats, [&] {
        MPI_Request request = MPI_REQUEST_NULL;
        link.start_receive(in.data(), bytes, request);
        link.send(out.data(), bytes);
        wait_for(&request, 1);
        out.swap(in);
      });
    };
    context.measure_sweep(led_by_first(pair), context.pair_row("exchange"), context.max_bytes,
                          exchange, {.sample_seconds = 1e-3});
  });
}

void probe_stream(const Context& context) {
  context.on_pair([&](const Communicator& pair) {
    for (const bool both_ways : {false, true}) {
      Stream stream(pair, context.max_bytes, both_ways);
      context.measure(led_by_first(pair), context.pair_row(both_ways ? "bistream" : "stream"),
                      sizes_up_to(context.max_bytes), std::ref(stream), kStreamSampling);
    }
  });
}

void probe_overheads(const Context& context) {
  context.on_pair([&](const Communicator& pair) {
    const Link link(pair);
    Buffer buffer(context.max_bytes, 1);
    for (const bool sending : {true, false}) {
      context.measure(
          led_by_first(pair), context.pair_row(sending ? "send_overhead" : "receive_overhead"),
          sizes_up_to(context.max_bytes / 4),
          [&](std::size_t bytes, int repeats) {
            return overhead(link, buffer, bytes, repeats, sending);
          },
          {.most_repeats = 10, .tolerance = 0.03, .most_samples = 9, .seconds_per_size = 0.005});
    }
  });
}

void probe_self(const Context& context) {
  context.on_first([&] {
    Buffer out(context.max_bytes, 1);
    Buffer in(context.max_bytes, 1);
    context.measure(alone(), {"self"}, sizes_up_to(context.max_bytes),
                    [&](std::size_t bytes, int repeats) {
                      const auto count = static_cast<int>(bytes);
                      return time_each(repeats, [&] {
                        check_mpi(MPI_Sendrecv(out.data(), count, MPI_BYTE, 0, 0, in.data(), count,
                                               MPI_BYTE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE));
                      });
                    });
  });
}

void probe_pairs(const Context& context) {
  const Communicator& world = context.world;
  Row row = context.job_row("stream");
  // Between nodes, the pairs that leave one node; within a node, all of them.
  row.pairs = context.nodes > 1 ? context.ranks_per_node() : world.size() / 2;
  const std::size_t most = context.sizes.empty() ? context.max_bytes / 4 : context.max_bytes;
  Stream stream(world, most, false);
  // Pairs drift apart, so a difference of two bursts would not hold: time one long one.
  const auto together = [&](std::size_t bytes, int repeats) {
    world.barrier();
    return stream.burst(bytes, repeats + 3) / (repeats + 3);
  };
  context.measure(led_by_slowest(world), row, sizes_up_to(most), together,
                  {.sample_seconds = 2e-3, .least_samples = 5, .seconds_per_size = 0.015});
}

}  // namespace hlogn::probes
