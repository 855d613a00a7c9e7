// A patch's way to or from its owners: in place, through an MPI window, or staged by the owner.

#include <deque>

#include "host.hpp"
#include "store.hpp"

namespace hlogn::arrays::detail {
namespace {

using Path = Route::Path;

/// The chunks of one transfer that are under way at once.
constexpr Index kDepth = 4;
/// The same, of the calls on a window that need no staging.
constexpr std::size_t kMostCalls = 256;

/// One owner's part of a transfer. Even in a cyclic array that is one region of the owner's block.
struct Share {
  Store& store;
  Operation operation;
  int owner;
  Region region;
  Box buffer;
  Scalar scale;
  Route route;
};

/// Starts one stage's work on a chunk, to or from its staging buffer.
using Stage = std::function<Pending(const Region& chunk, const Box& staged)>;

/// Takes every chunk through both stages, in order, so that the two work at once.
Task pipeline(Store& store, Triple counts, Index chunk_bytes, const Stage& first,
              const Stage& second) {
  const Chunks chunks(counts, chunk_bytes / size_of(store.type));
  const Index slot_bytes = chunks[0].size() * size_of(store.type);
  const auto memory =
      store.engine.scratch(Memory::host, std::min(kDepth, chunks.size()) * slot_bytes);
  std::array<Pending, kDepth> slots;
  Index begun = 0;
  Index passed = 0;
  Index ended = 0;
  const auto enter = [&](const Stage& stage, Index& next) {
    std::byte* const data = memory.get() + next % kDepth * slot_bytes;
    const Region chunk = chunks[next];
    slots[next++ % kDepth] = stage(chunk, dense(data, Memory::host, chunk.counts, store.type));
  };
  const Pending advance = [&] {
    for (Index before = -1; before != begun + passed + ended;) {
      before = begun + passed + ended;
      if (begun < std::min(ended + kDepth, chunks.size())) enter(first, begun);
      if (passed < begun && has_ended(slots[passed % kDepth])) enter(second, passed);
      if (ended < passed && has_ended(slots[ended % kDepth])) ++ended;
    }
    return ended == chunks.size();
  };
  co_await advance;
}

Pending send(Engine& engine, const void* data, Index bytes, int peer, int tag) {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Isend(data, bytes, MPI_BYTE, peer, tag, engine.ranks.get(), &request));
  return pending(request);
}

Pending receive(Engine& engine, void* data, Index bytes, int peer, int tag) {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Irecv(data, bytes, MPI_BYTE, peer, tag, engine.ranks.get(), &request));
  return pending(request);
}

/// Takes ended work off the front, and tells how much is left.
std::size_t under_way(std::deque<Pending>& works) {
  while (!works.empty() && has_ended(works.front())) works.pop_front();
  return works.size();
}

/// Sends or receives each chunk, in as many messages as the way to the peer wants.
Stage wire_of(Engine& engine, auto post, int peer, int tag) {
  return [=, &engine](const Region&, const Box& staged) -> Pending {
    const Index most = engine.is_near(peer) ? staged.size() : engine.routes.message_bytes;
    std::deque<Pending> messages;
    for (Index at = 0; at < staged.size(); at += most)
      messages.push_back(
          post(engine, staged.data + at, std::min(most, staged.size() - at), peer, tag));
    return [messages = std::move(messages)]() mutable { return under_way(messages) == 0; };
  };
}

/// Between the caller's buffer and the staging buffers.
Stage copying(const Share& share) {
  return [&share](const Region& chunk, const Box& staged) {
    Engine& engine = share.store.engine;
    const Box own = cut(share.buffer, chunk, share.store.type);
    const bool gets = share.operation == Operation::get;
    engine.copy(Lane::transfer, gets ? own : staged, gets ? staged : own, true);
    return own.memory == Memory::gpu ? engine.mark(Lane::transfer) : nullptr;
  };
}

/// Moves a region of the owner's block to or from `own`.
Task call_on_window(const Share& share, Region region, Box own) {
  Store& store = share.store;
  const Chunks parts(region.counts, store.engine.routes.message_bytes / size_of(store.type));
  std::deque<Pending> calls;
  const Pending has_room = [&] {
    return calls.size() < kMostCalls || under_way(calls) < kMostCalls;
  };
  for (Index i = 0; i < parts.size(); ++i) {
    co_await has_room;
    const auto [box, offset] = store.locate(share.owner, region.part(parts[i]));
    calls.push_back(store.window->start(share.operation, share.owner, box, offset,
                                        cut(own, parts[i], store.type)));
  }
  const Pending all = [&] { return under_way(calls) == 0; };
  co_await all;
}

Task through_window(const Share& share) {
  Store& store = share.store;
  bool scales = false;
  if (share.operation == Operation::accumulate) {
    share.scale.visit([&](auto factor) { scales = factor != 1; });
  }
  if (share.operation == Operation::fetch_add) {
    const Index offset = store.locate(share.owner, share.region).second;
    store.window->fetch_add(share.owner, offset, share.scale, share.buffer.data);
    co_return;
  }
  if (share.buffer.memory == Memory::host && !scales) {
    co_await call_on_window(share, share.region, share.buffer);
  } else {
    const Stage copy = copying(share);
    const Stage call = [&](const Region& chunk, const Box& staged) {
      if (scales) scale_on_host(staged, share.scale);
      const auto calls =
          std::make_shared<Task>(call_on_window(share, share.region.part(chunk), staged));
      return calls->step() ? Pending() : [calls] { return calls->step(); };
    };
    const bool gets = share.operation == Operation::get;
    co_await pipeline(store, share.region.counts, share.route.chunk_bytes, gets ? call : copy,
                      gets ? copy : call);
  }
  if (share.operation != Operation::get)
    store.window->note_write(share.operation, share.owner, share.region);
}

Task through_owner(const Share& share) {
  Engine& engine = share.store.engine;
  const Order order{share.operation, share.store.id,          engine.next_tag(),
                    share.region,    share.route.chunk_bytes, share.scale};
  const Pending ordered = send(engine, &order, sizeof order, share.owner, kOrderTag);
  if (share.operation == Operation::fetch_add) {
    co_await receive(engine, share.buffer.data, share.buffer.size(), share.owner, order.tag + 1);
  } else if (const Stage copy = copying(share); share.operation == Operation::get) {
    const Stage wire = wire_of(engine, receive, share.owner, order.tag + 1);
    co_await pipeline(share.store, share.region.counts, order.chunk_bytes, wire, copy);
  } else {
    const Stage wire = wire_of(engine, send, share.owner, order.tag);
    co_await pipeline(share.store, share.region.counts, order.chunk_bytes, copy, wire);
    co_await receive(engine, nullptr, 0, share.owner, order.tag + 1);
  }
  co_await ordered;
}

Pending in_place(const Share& share) {
  auto& [store, operation, owner, region, buffer, scale, route] = share;
  if (operation == Operation::get) return store.read(owner, region, buffer, false);
  store.write(operation, owner, region, buffer, false, scale);
  return nullptr;
}

/// Copies between a share's elements in the caller's buffer and the same packed together.
Pending shuffle(const Share& share, const Patch& patch, const Box& whole) {
  const auto& [store, operation, owner, region, packed, scale, route] = share;
  std::array<std::vector<std::array<Index, 3>>, 3> runs;
  for (int a = 0; a < 3; ++a) {
    const Range local{region.first[a], region.first[a] + region.counts[a]};
    for (const auto& run :
         store.distribution.axes()[a].runs(store.distribution.place(owner)[a], local)) {
      runs[a].push_back(
          {run.local - local.begin, run.global.begin - patch.ranges[a].begin, run.global.size()});
    }
  }
  for_each_combination(runs, [&share, &whole](const Triple& x, const Triple& y, const Triple& z) {
    const Triple counts{x[2], y[2], z[2]};
    Box to = cut(share.buffer, {{x[0], y[0], z[0]}, counts}, share.store.type);
    Box from = cut(whole, {{x[1], y[1], z[1]}, counts}, share.store.type);
    if (share.operation == Operation::get) std::swap(to, from);
    share.store.engine.copy(Lane::transfer, to, from, false);
  });
  return whole.memory == Memory::gpu ? store.engine.mark(Lane::transfer) : nullptr;
}

/// If the share's elements are `scattered` in that patch, its buffer is the whole patch's.
Task carry(Share share, std::optional<Patch> scattered, Pending kernels) {
  co_await std::move(kernels);
  const Box whole = share.buffer;
  std::shared_ptr<std::byte> packed;
  if (scattered) {
    packed =
        share.store.engine.scratch(whole.memory, share.region.size() * size_of(share.store.type));
    share.buffer = dense(packed.get(), whole.memory, share.region.counts, share.store.type);
    if (share.operation != Operation::get) co_await shuffle(share, *scattered, whole);
  }
  if (share.route.path == Path::window) {
    co_await through_window(share);
  } else if (share.route.path == Path::staged) {
    co_await through_owner(share);
  } else {
    co_await in_place(share);
  }
  if (scattered && share.operation == Operation::get) co_await shuffle(share, *scattered, whole);
}

/// Calls body(owner, its region, where that starts in the patch, whether it is scattered there).
template <class Body>
void for_each_owner(const Distribution& distribution, const Patch& patch, Body body) {
  std::array<Range, 3> places;
  for (int a = 0; a < 3; ++a) {
    const Axis& axis = distribution.axes()[a];
    const auto [begin, end] = patch.ranges[a];
    places[a] =
        axis.cycle > 0 ? Range{0, axis.ranks} : Range{axis.owner(begin), axis.owner(end - 1) + 1};
  }
  const auto visit = [&](const std::array<int, 3>& place) {
    Region region;
    Triple start{};
    bool scattered = false;
    for (int a = 0; a < 3; ++a) {
      const Axis& axis = distribution.axes()[a];
      const Index first = region.first[a] = axis.count_below(place[a], patch.ranges[a].begin);
      const Index count = region.counts[a] =
          axis.count_below(place[a], patch.ranges[a].end) - first;
      if (count == 0) return;
      start[a] = axis.global(place[a], first) - patch.ranges[a].begin;
      scattered = scattered || (axis.cycle > 0 && first % axis.cycle + count > axis.cycle);
    }
    body(distribution.rank_at(place), region, start, scattered);
  };
  for (int i = places[0].begin; i < places[0].end; ++i) {
    for (int j = places[1].begin; j < places[1].end; ++j) {
      for (int k = places[2].begin; k < places[2].end; ++k) visit({i, j, k});
    }
  }
}

}  // namespace

Request transfer(Store& store, Operation operation, const Patch& patch, const Box& buffer,
                 const Scalar& scale) {
  if (patch.size() == 0) return {};
  Engine& engine = store.engine;
  const bool uses_gpu = buffer.memory == Memory::gpu || store.home() == Memory::gpu;
  std::shared_ptr<Progress> progress;
  Lock held = store.window ? engine.lock() : Lock();
  const auto start = [&](int owner, const Region& region, const Triple& corner, bool scattered) {
    const Index bytes = region.size() * size_of(store.type);
    if (operation == Operation::get) engine.beacon->count_fetched(owner, bytes);
    if (operation != Operation::get) engine.beacon->count_sent(owner, bytes);
    Share share{store, operation, owner, region, buffer, scale, store.route(owner, bytes)};
    if (!scattered) share.buffer = cut(buffer, {corner, region.counts}, store.type);
    if (store.window) store.window->keep_order(operation, owner, region);
    // MPI's additions are atomic only among themselves.
    if (adds(operation) && store.window) share.route.path = Path::window;
    if (share.route.path == Path::shared_memory && !scattered && !uses_gpu) {
      in_place(share);
      return;
    }
    if (!held) held = engine.lock();
    if (!progress) progress = std::make_shared<Progress>(Progress{engine});
    const bool follows_kernels =
        buffer.memory == Memory::gpu || (uses_gpu && owner == engine.rank());
    engine.start(carry(share, scattered ? std::optional(patch) : std::nullopt,
                       follows_kernels ? engine.mark(Lane::compute) : nullptr),
                 progress);
  };
  for_each_owner(store.distribution, patch, start);
  return Request(std::move(progress));
}

Task serve(Store& store, Order order, int origin) {
  Engine& engine = store.engine;
  const Stage access = [&](const Region& chunk, const Box& staged) -> Pending {
    const Region region = order.region.part(chunk);
    if (order.operation == Operation::get) return store.read(engine.rank(), region, staged, true);
    store.write(order.operation, engine.rank(), region, staged, true, order.scale);
    return nullptr;
  };
  if (order.operation == Operation::get || order.operation == Operation::fetch_add) {
    const Stage wire = wire_of(engine, send, origin, order.tag + 1);
    co_await pipeline(store, order.region.counts, order.chunk_bytes, access, wire);
  } else {
    const Stage wire = wire_of(engine, receive, origin, order.tag);
    co_await pipeline(store, order.region.counts, order.chunk_bytes, wire, access);
    co_await send(engine, nullptr, 0, origin, order.tag + 1);
  }
}

}  // namespace hlogn::arrays::detail
