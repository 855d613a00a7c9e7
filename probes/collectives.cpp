#include <algorithm>
#include <array>

#include "series.hpp"

namespace hlogn::probes {
namespace {

constexpr std::size_t kMostBlockBytes = 2 << 20;
constexpr std::size_t kMostBufferBytes = 16 << 20;

struct Collective {
  const char* name;
  /// The buffers hold a block for every rank.
  bool block_per_rank;
  int (*call)(double* out, double* in, int count, MPI_Comm comm);
};

constexpr std::array<Collective, 6> kCollectives{{
    {"barrier", false, [](double*, double*, int, MPI_Comm comm) { return MPI_Barrier(comm); }},
    {"bcast", false,
     [](double* out, double*, int n, MPI_Comm comm) {
       return MPI_Bcast(out, n, MPI_DOUBLE, 0, comm);
     }},
    {"reduce", false,
     [](double* out, double* in, int n, MPI_Comm comm) {
       return MPI_Reduce(out, in, n, MPI_DOUBLE, MPI_SUM, 0, comm);
     }},
    {"allreduce", false,
     [](double* out, double* in, int n, MPI_Comm comm) {
       return MPI_Allreduce(out, in, n, MPI_DOUBLE, MPI_SUM, comm);
     }},
    {"allgather", true,
     [](double* out, double* in, int n, MPI_Comm comm) {
       return MPI_Allgather(out, n, MPI_DOUBLE, in, n, MPI_DOUBLE, comm);
     }},
    {"alltoall", true,
     [](double* out, double* in, int n, MPI_Comm comm) {
       return MPI_Alltoall(out, n, MPI_DOUBLE, in, n, MPI_DOUBLE, comm);
     }},
}};

}  // namespace

void probe_collectives(const Context& context) {
  const platform::Communicator& world = context.world;
  for (const Collective& collective : kCollectives) {
    const std::size_t blocks = collective.block_per_rank ? world.size() : 1;
    const std::size_t most = std::max<std::size_t>(
        std::min({context.max_bytes, kMostBlockBytes, kMostBufferBytes / blocks}), 8);
    std::vector<double> out(blocks * most / 8, 1);
    std::vector<double> in(out.size());
    const bool is_barrier = &collective == kCollectives.data();
    // A barrier between calls keeps a root from running ahead of the others, as in OSU's tests.
    const auto operation = [&](std::size_t bytes, int repeats) {
      double inside = 0;
      for (int i = 0; i < repeats; ++i) {
        if (!is_barrier || i == 0) world.barrier();
        const platform::Timer timer;
        platform::check_mpi(
            collective.call(out.data(), in.data(), static_cast<int>(bytes / 8), world.get()));
        inside += timer.seconds();
      }
      return inside / repeats;
    };
    const auto sizes = is_barrier ? std::vector<std::size_t>{0} : sizes_up_to(most, 8, 8);
    for (const Point& point :
         sample(led_by_slowest(world), sizes, operation,
                {.most_repeats = 50, .tolerance = 0.02, .seconds_per_size = 0.02})) {
      context.emit(context.job_row(collective.name), point);
    }
  }
}

}  // namespace hlogn::probes
