// Seeded sequences of operations, which must leave a global array equal to a serial one.
#pragma once

#include <cmath>

#include "trial.hpp"

namespace hlogn::arrays {

/// Cuts the array in three, and has all ranks at once read one part, put in another and add to the
/// third, from buffers in either memory.
template <class T>
void transfer_at_once(Trial& trial, Pair<T>& pair) {
  struct Underway {
    Buffer<T> buffer;
    std::vector<T> values;
    View<T> view;
    bool gets;
    Request request;
  };
  std::deque<Underway> underway;
  const int ranks = trial.runtime.ranks();
  const int axis = trial.below(pair.whole.dimensions);
  const Index shift = trial.below(3);
  for (int turn = 0; turn < 9 * ranks; ++turn) {
    const int kind = turn % 3;
    const int rank = turn / 3 % ranks;
    Patch zone = pair.whole;
    zone[axis] = zone[axis].part((kind + shift) % 3, 3);
    if (kind == 1) zone[0] = zone[0].part(rank, ranks);
    const Patch patch = trial.any_part(zone);
    const Memory memory = trial.any_memory();
    const T scale = trial.coin() ? 1 : -2;
    // A rank's puts may overlap, and are ordered only by waiting.
    const bool waits = trial.coin() || (kind == 1 && turn < 6 * ranks);
    const bool as_span = trial.coin();
    std::vector<T> values = kind == 0 ? pair.at(patch) : trial.any_values<T>(patch.size());
    auto value = values.begin();
    for_each_index(patch, [&](Index i, Index j, Index k) {
      if (kind == 1) pair(i, j, k) = *value++;
      if (kind == 2) pair(i, j, k) += scale * *value++;
    });
    if (rank != trial.runtime.rank()) continue;

    Underway& mine = underway.emplace_back(Buffer<T>(trial.runtime, memory, 2 * patch.size()),
                                           std::move(values));
    View<T>& view = mine.view = mine.buffer.view(patch);
    if (!as_span) view.plane_stride = view.rows * (view.row_stride *= 2);
    mine.gets = kind == 0;
    if (kind != 0) trial.queue_copy(box_of(view), Trial::shaped_like(view, mine.values.data()));
    const auto start = [&](const auto& buffer) {
      return kind == 0   ? pair.array.start_get(patch, buffer)
             : kind == 1 ? pair.array.start_put(patch, buffer)
                         : pair.array.start_accumulate(patch, buffer, scale);
    };
    mine.request = as_span ? start(std::span(view.data, patch.size())) : start(view);
    if (waits) mine.request.wait();
  }
  trial.runtime.sync();
  for (Underway& mine : underway) expect(!mine.gets || trial.download(mine.view) == mine.values);
}

/// Each rank checks its block through one memory, and rewrites it through another.
template <class T>
void rewrite_blocks(Trial& trial, Pair<T>& pair) {
  const Distribution& distribution = pair.array.distribution();
  const int rank = trial.runtime.rank();
  const auto side = [&] { return trial.coin() ? pair.array.memory() : Memory::host; };
  const auto mine = [&] {
    std::vector<T> values;
    for_each_index(pair.whole, [&](Index i, Index j, Index k) {
      const auto& [planes, rows, columns] = distribution.axes();
      if (distribution.rank_at({planes.owner(i), rows.owner(j), columns.owner(k)}) != rank) return;
      values.push_back(pair(i, j, k));
    });
    return values;
  };
  expect(trial.download(pair.array.read(side())) == mine());
  pair.serial = trial.any_values<T>(pair.whole.size());
  const std::vector<T> values = mine();
  const View<T> block = pair.array.write(side());
  trial.queue_copy(box_of(block), Trial::shaped_like(block, values.data()));
  trial.runtime.sync();
}

template <class T>
void check_ghosts(Trial& trial, Pair<T>& pair, const Layout& layout) {
  const Patch own = pair.array.patch();
  pair.array.update_ghosts();
  // As a stencil's steps would, with no sync between them.
  std::deque<std::vector<T>> blocks;
  for (Index step = trial.below(4); step > 0; --step) {
    pair.serial = trial.any_values<T>(pair.whole.size());
    const View<T> block = pair.array.write();
    blocks.push_back(pair.at(own));
    trial.queue_copy(box_of(block), Trial::shaped_like(block, blocks.back().data()));
    pair.array.update_ghosts();
  }
  View<const T> view = pair.array.read(trial.coin() ? pair.array.memory() : Memory::host);
  if (own.size() > 0) {
    Patch padded = own;
    for (int a = 0; a < own.dimensions; ++a)
      padded[a] = {own[a].begin - layout.ghosts, own[a].end + layout.ghosts};
    const auto back = [&](int a) { return padded.ranges[a].begin - own.ranges[a].begin; };
    view = {&view(back(0), back(1), back(2)),
            padded.ranges[0].size(),
            padded.ranges[1].size(),
            padded.ranges[2].size(),
            view.row_stride,
            view.plane_stride,
            view.memory};
    const std::vector<T> values = trial.download(view);
    auto value = values.begin();
    for_each_index(padded, [&](Index i, Index j, Index k) {
      std::array index{i, j, k};
      int off_axes = 0;
      bool outside = false;
      for (int a = 0; a < 3; ++a) {
        const Index extent = pair.whole.ranges[a].end;
        off_axes += !own.ranges[a].contains(index[a]);
        outside = outside || !pair.whole.ranges[a].contains(index[a]);
        index[a] = (index[a] + 8 * extent) % extent;
      }
      const bool updated = (layout.periodic || !outside) && (layout.corners || off_axes < 2);
      expect(*value++ == (updated ? pair(index[0], index[1], index[2]) : 0));
    });
  }
  trial.runtime.sync();
}

template <class T>
void run_sequence(Trial& trial) {
  const int dimensions = 1 + trial.below(3);
  std::vector<Index> shape(dimensions);
  for (Index& extent : shape)
    extent = 1 + trial.below(trial.below(4) == 0 ? 3 : std::array{900, 45, 13}[dimensions - 1]);
  const Layout layout = trial.any_layout(dimensions);
  Pair<T> pair{Array<T>(trial.runtime, shape, layout)};
  for (int round = 0; round < 4; ++round) {
    trial.below(3) > 0 ? transfer_at_once(trial, pair) : rewrite_blocks(trial, pair);
    if (layout.ghosts > 0) check_ghosts(trial, pair, layout);
  }
  trial.expect_equal(pair);
  pair.array.fill(7);
  std::ranges::fill(pair.serial, 7);
  trial.expect_equal(pair);
}

/// The values are small whole numbers, so every sum is exact in any order.
template <class T>
void run_algebra(Trial& trial) {
  const auto make = [&](const std::vector<Index>& shape) {
    Pair<T> pair{Array<T>(trial.runtime, shape, trial.any_layout(shape.size()))};
    rewrite_blocks(trial, pair);
    return pair;
  };
  const Index m = 1 + trial.below(14);
  const Index n = 1 + trial.below(14);
  const Index inner = trial.below(14);
  Pair<T> a = make({m, inner}), b = make({inner, n}), c = make({m, n}), turned = make({n, m});
  const T beta = trial.below(3);
  multiply(a.array, b.array, c.array, 2, beta);
  for_each_index(c.whole, [&](Index, Index i, Index j) {
    c(0, i, j) *= beta;
    for (Index k = 0; k < inner; ++k) c(0, i, j) += 2 * a(0, i, k) * b(0, k, j);
    turned(0, j, i) = c(0, i, j);
  });
  transpose(c.array, turned.array);
  trial.expect_equal(c);
  trial.expect_equal(turned);

  std::vector<Index> shape{m, n, 3};
  shape.resize(1 + trial.below(3));
  Pair<T> x = make(shape), y = make(shape);
  Pair<T>& first = trial.coin() ? x : y;
  Pair<T>& second = trial.coin() ? x : y;
  add(2, first.array, -1, second.array, y.array);
  scale(x.array, 3);
  double sum = 0;
  for (std::size_t i = 0; i < x.serial.size(); ++i) {
    y.serial[i] = 2 * first.serial[i] - second.serial[i];
    x.serial[i] *= 3;
    sum += x.serial[i] * y.serial[i];
  }
  expect(dot(x.array, y.array) == sum);
  trial.expect_equal(x);
  trial.expect_equal(y);
}

}  // namespace hlogn::arrays
