#include "common/job.hpp"

#include <cstdio>

#include <hlogn/platform/host.hpp>

#ifdef HLOGN_WITH_CUDA
#include <hlogn/platform/cuda.hpp>
#endif

namespace hlogn::workloads {
namespace {

std::string this_rank(const platform::Communicator& ranks) {
  return "rank " + std::to_string(ranks.rank()) + " on " + platform::host_name();
}

/// The message if the mode needs a GPU that this rank cannot give it, else "". Collective.
std::string missing_gpu(const Job& job) {
  const std::vector<char> has_gpu = job.ranks.all_gather<char>(job.gpu.has_value());
  if (job.settings.mode == Mode::cuda && !job.gpu) {
    return "--mode cuda needs a GPU on every rank, and " + this_rank(job.ranks) +
           " has none: " + platform::why_no_gpu() +
           "; use --mode mpi or openmp, or hybrid if only some nodes have a GPU";
  }
  if (std::ranges::count(has_gpu, 1) == 0) {
    return "--mode hybrid needs a GPU, and no rank has one: " + platform::why_no_gpu() +
           "; use --mode openmp";
  }
  return "";
}

std::string gibibytes(double bytes) {
  char text[48];
  std::snprintf(text, sizeof text, "%.2f GiB", bytes / (1 << 30));
  return text;
}

/// The message if the ranks that name the same `memory` ask for more than it has, else "".
/// Collective over `ranks`.
std::string shortage(const platform::Communicator& ranks, const std::string& memory, double needed,
                     double available) {
  struct Claim {
    std::size_t memory;
    double needed;
    double available;
  };
  Claim total{std::hash<std::string>{}(memory), needed, available};
  const std::vector<Claim> claims = ranks.all_gather(total);
  total.needed = 0;
  for (const Claim& claim : claims) {
    if (claim.memory != total.memory) continue;
    total.needed += claim.needed;
    total.available = std::min(total.available, claim.available);
  }
  if (total.needed <= total.available) return "";
  return " needs " + gibibytes(total.needed) + " of " + memory + ", and " +
         gibibytes(total.available) + " is free";
}

}  // namespace

Job place_job(const Settings& settings, const platform::Communicator& ranks) {
  const platform::Communicator node = ranks.node();
  Job job{.settings = settings,
          .ranks = ranks,
          .cores = platform::claim_cores(node),
          .isa = settings.isa.value_or(best_isa())};
  ranks.refuse_if_any(job.isa <= best_isa() ? ""
                                            : "the processor of " + this_rank(ranks) + " has no " +
                                                  std::string(name_of(job.isa)) + "; drop --isa");
  if (settings.wants_gpu()) {
    job.gpu = platform::select_gpu(node, job.cores);
    ranks.refuse_if_any(missing_gpu(job));
  }

  const int threads = job.threads = settings.threads.value_or(job.cores.threads());
  const double share = settings.mode == Mode::hybrid ? settings.gpu_shares[ranks.rank()] : 1;
  if (share == 0) job.gpu.reset();
  if (job.gpu) {
    job.gpu_share = threads == 1 ? 1 : share;
    job.workers = job.gpu_share < 1 ? threads - 1 : 0;
  } else {
    job.workers = threads;
  }
  job.pinned = platform::pin_threads(job.cores, threads);
  return job;
}

void require_memory(const Job& job, double host_bytes, double device_bytes) {
  const auto refuse = [&](const std::string& problem, const std::string& remedy) {
    job.ranks.refuse_if_any(
        problem.empty() ? "" : job.settings.problem_name() + problem + "; " + remedy);
  };
  refuse(shortage(job.ranks.node(), "memory on " + platform::host_name(), host_bytes,
                  platform::available_memory_bytes()),
         "use more nodes or a smaller problem");

  std::string memory;
  double free_bytes = 0;
#ifdef HLOGN_WITH_CUDA
  if (job.gpu) {
    memory = "device memory on " + job.gpu->name + " (" + job.gpu->uuid + ")";
    free_bytes = platform::free_device_bytes();
  }
#endif
  refuse(shortage(job.ranks, memory, device_bytes, free_bytes),
         "use more GPUs, a smaller class or, with --mode hybrid, a smaller --gpu-share");
}

}  // namespace hlogn::workloads
