// One rank's share of a Runtime: its device, its scratch memory, and the work under way.
#pragma once

#include <atomic>
#include <list>
#include <map>
#include <thread>

#include <hlogn/arrays.hpp>
#include <hlogn/platform/beacon.hpp>
#include <hlogn/platform/gpu.hpp>

#include "boxes.hpp"
#include "routes.hpp"
#include "task.hpp"

namespace hlogn::arrays::detail {

using Lane = Accelerator::Lane;
using Lock = std::unique_lock<std::recursive_mutex>;
using platform::check_mpi;

/// What one rank asks of the owner of a block that it cannot reach itself.
struct Order {
  Operation operation;
  int array;
  /// The data to the owner has this tag, and that from it the next.
  int tag;
  Region region;
  Index chunk_bytes;
  Scalar scale;
};

inline constexpr int kOrderTag = 0;
inline constexpr int kGhostTag = 1;

/// The state behind a Request.
struct Progress {
  Engine& engine;
  int tasks = 0;
};

[[nodiscard]] Pending pending(MPI_Request request);

/// All but the constant members need the lock, which also keeps MPI's calls to one at a time.
class Engine {
 public:
  Engine(MPI_Comm parent, const Options& options);
  ~Engine();

  [[nodiscard]] Lock lock() { return Lock(mutex_); }
  [[nodiscard]] int rank() const { return ranks.rank(); }
  [[nodiscard]] bool is_near(int other) const { return sites[other].node == sites[rank()].node; }
  [[nodiscard]] bool shares_gpu(int other) const {
    return sites[other].gpu_uuid == sites[rank()].gpu_uuid;
  }
  /// Throws InputError if this rank has no such memory.
  void require(Memory memory) const;

  void start(Task task, const std::shared_ptr<Progress>& progress);
  /// Serves other ranks while it waits.
  void wait(Pending work);
  void wait_for_kernels();
  /// Serves nobody, so it suits work that depends on no other rank.
  void finish(Lane lane);
  void complete(Progress& progress);
  /// Ends this rank's transfers at both ends.
  void fence();
  /// After it nobody needs serving, so a blocking collective cannot deadlock.
  void sync();
  /// Frees the abandoned arrays, if all ranks have abandoned the same. Collective, after a sync.
  void free_abandoned();
  [[nodiscard]] int next_tag();

  /// From a pool. Throws InputError if there is no room.
  [[nodiscard]] std::shared_ptr<std::byte> scratch(Memory memory, Index bytes);
  /// Null if there is no room, even with the pool emptied.
  [[nodiscard]] std::byte* allocate(Memory memory, Index bytes);
  /// Between any two memories. `pinned` says that a host side is scratch.
  void copy(Lane lane, const Box& to, const Box& from, bool pinned);
  [[nodiscard]] Pending mark(Lane lane) const { return gpu ? gpu->mark(lane) : nullptr; }

  /// Ends the job, for failures that leave other ranks waiting.
  [[noreturn]] void abort(const std::exception& error) const;

  const platform::Communicator ranks;
  const platform::Communicator node;
  std::shared_ptr<Accelerator> gpu;
  std::vector<Site> sites;
  int nodes = 1;
  bool any_gpu = false;
  Routes routes;
  std::optional<platform::Beacon> beacon;
  std::map<int, Store*> stores;
  int stores_made = 0;
  /// Arrays that were dropped while an exception unwound, which other ranks may still use.
  std::vector<std::unique_ptr<Store>> abandoned;

 private:
  void survey(const std::optional<platform::Gpu>& device);
  void poll();
  void help(const std::stop_token& stop);
  void synchronise_windows();
  void empty_pool();

  std::recursive_mutex mutex_;
  std::multimap<std::pair<Memory, Index>, std::byte*> pool_;
  /// Those without a Progress serve other ranks.
  std::list<std::pair<Task, std::shared_ptr<Progress>>> tasks_;
  int own_tasks_ = 0;
  int tags_ = 0;
  std::jthread helper_;
};

}  // namespace hlogn::arrays::detail
