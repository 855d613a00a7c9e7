#include <climits>
#include <set>

#include <hlogn/arrays/algebra.hpp>

#include "host.hpp"
#include "store.hpp"

namespace hlogn::arrays::detail {
namespace {

/// Of the inner dimension: wide enough for a BLAS to reach its rate, and narrow enough that the
/// next panel arrives meanwhile.
constexpr Index kPanel = 2048;
constexpr Index kMostBlasElements = Index{1} << 30;

Selection owned(const Store& store) {
  const Distribution& distribution = store.distribution;
  const int rank = store.engine.rank();
  Selection selection;
  for (int a = 0; a < 3; ++a) {
    selection[a] =
        distribution.axes()[a].runs(distribution.place(rank)[a], {0, distribution.counts(rank)[a]});
  }
  return selection;
}

Triple extents_of(const Selection& selection) {
  Triple counts{};
  for (int a = 0; a < 3; ++a) {
    for (const Axis::Run& run : selection[a]) counts[a] += run.global.size();
  }
  return counts;
}

/// Selected elements in one memory: in place if they lie together there, else fetched.
class Operand {
 public:
  Operand(Store& store, Selection selection, Memory side, bool must_be_dense = false)
      : store_(store), selection_(std::move(selection)) {
    const Triple counts = extents_of(selection_);
    box_ = dense(nullptr, side, counts, store.type);
    if (box_.size() == 0) return;
    const std::optional<Box> found = store.peek(selection_, side);
    fetched_ = !found || (must_be_dense && !found->dense());
    if (!fetched_) box_ = *found;
  }

  [[nodiscard]] Index scratch_bytes() const { return fetched_ ? box_.size() : 0; }

  void start(std::byte* scratch) {
    if (!fetched_) return;
    box_.data = scratch;
    Patch patch = store_.distribution.whole();
    for_each_combination(selection_, [&](const auto& x, const auto& y, const auto& z) {
      patch.ranges = {x.global, y.global, z.global};
      const Box part = cut(box_, {{x.local, y.local, z.local}, counts_of(patch)}, store_.type);
      requests_.push_back(transfer(store_, Operation::get, patch, part, {}));
    });
  }

  [[nodiscard]] Box wait() {
    requests_.clear();
    return box_;
  }

 private:
  Store& store_;
  Selection selection_;
  Box box_;
  bool fetched_ = false;
  std::vector<Request> requests_;
};

/// Holds the engine's lock, and checks what every operation needs.
class Session {
 public:
  Session(std::initializer_list<Store*> stores, bool shapes_fit, const char* name,
          const char* remedy)
      : engine_((*stores.begin())->engine), held_(engine_.lock()) {
    for (const Store* store : stores) {
      if (&store->engine == &engine_) continue;
      throw InputError("the arrays belong to different runtimes", "make them with one");
    }
    // One rank's own kernels and calls are in order anyway.
    const bool alone = engine_.ranks.size() == 1;
    alone ? engine_.fence() : engine_.sync();
    std::string shapes;
    for (const Store* store : stores) {
      if (!shapes_fit) shapes += (shapes.empty() ? "" : ", ") + store->distribution.shape_text();
    }
    engine_.ranks.refuse_if_any(
        shapes_fit ? "" : "cannot " + std::string(name) + " arrays of " + shapes + "; " + remedy);
    if (std::ranges::none_of(stores, [](Store* store) { return store->memory == Memory::gpu; }))
      return;
    // Blocks come home once, rather than at each reading.
    for (Store* store : stores) static_cast<void>(store->acquire(store->home(), false));
    if (!alone) engine_.sync();
  }

  /// Collective; every rank throws if one has no room.
  std::vector<std::byte*> reserve(Memory side, std::initializer_list<Index> sizes) {
    std::vector<std::byte*> buffers;
    std::string problem;
    try {
      for (const Index bytes : sizes) {
        buffers.push_back(bytes > 0 ? scratch_.emplace_back(engine_.scratch(side, bytes)).get()
                                    : nullptr);
      }
    } catch (const InputError& error) {
      problem = error.what();
    }
    engine_.ranks.refuse_if_any(problem);
    return buffers;
  }

  /// Lets the helper serve while this thread computes.
  template <class Work>
  void unlocked(Work work) {
    held_.unlock();
    work();
    held_.lock();
  }

 private:
  Engine& engine_;
  Lock held_;
  std::vector<std::shared_ptr<std::byte>> scratch_;
};

Blas& blas_of(Engine& engine, Memory side) {
  return side == Memory::gpu ? engine.gpu->blas() : host_blas();
}

/// Calls body(part of a, the same part of b) for matrices that a BLAS can take.
template <class Body>
void for_each_matrix(Type type, const Box& a, const Box& b, Body body) {
  if (a.size() == 0) return;
  const Triple counts{a.planes, a.rows, a.columns / size_of(type)};
  const Chunks chunks(counts, std::min(counts[1] * counts[2], kMostBlasElements));
  for (Index i = 0; i < chunks.size(); ++i) {
    Box x = cut(a, chunks[i], type);
    Box y = cut(b, chunks[i], type);
    if (x.rows == 1) x.row_stride = y.row_stride = x.columns;
    body(x, y);
  }
}

Index extent(const Store& store, int axis) { return store.distribution.axes()[axis].extent; }

bool same_shape(const Store& a, const Store& b) {
  return a.distribution.whole().ranges == b.distribution.whole().ranges &&
         a.distribution.dimensions() == b.distribution.dimensions();
}

bool is_matrix(const Store& a) {
  return a.distribution.dimensions() == 2 && std::max(extent(a, 1), extent(a, 2)) < INT_MAX;
}

/// The inner dimension, cut wherever an owner changes. As in Cannon's algorithm, ranks start at
/// different panels, so that they do not all fetch from the same owner.
std::vector<Range> panels_of(const Store& a, const Store& b, const Store& c) {
  std::set<Index> cuts{0, extent(a, 2)};
  for (const Axis& axis : {a.distribution.axes()[2], b.distribution.axes()[1]}) {
    for (int place = 0; place < axis.ranks && axis.cycle == 0; ++place)
      cuts.insert(axis.global(place, 0));
  }
  std::vector<Range> panels;
  for (auto cut = cuts.begin(); std::next(cut) != cuts.end(); ++cut) {
    const Range whole{*cut, *std::next(cut)};
    const Index parts = c.engine.ranks.size() == 1 ? 1 : divide_up(whole.size(), kPanel);
    for (Index i = 0; i < parts; ++i) panels.push_back(whole.part(i, parts));
  }
  const auto [plane, row, column] = c.distribution.place(c.engine.rank());
  const int side = std::max(c.distribution.axes()[1].ranks, c.distribution.axes()[2].ranks);
  std::ranges::rotate(panels, panels.begin() + (row + column) % side * panels.size() / side);
  return panels;
}

}  // namespace

void multiply(Engine& engine, Type type, double alpha, Box a, Box b, double beta, Box c) {
  const Index bytes = size_of(type);
  if (c.size() == 0) return;
  if (a.rows != c.rows || b.columns != c.columns || a.columns != b.rows * bytes ||
      a.planes * b.planes * c.planes != 1 || a.memory != c.memory || b.memory != c.memory) {
    throw InputError("cannot multiply these views",
                     "give matrices of m x k, k x n and m x n in one memory");
  }
  engine.require(c.memory);
  for (const Box& box : {a, b, c}) {
    const bool fits = std::max(box.rows, box.row_stride / bytes) <= INT_MAX;
    if (box.size() == 0 || (box.data && box.row_stride >= box.columns && fits)) continue;
    throw InputError("a view to multiply is null, its rows overlap, or it exceeds the BLAS",
                     "give it data, and a row stride from its columns up to 2^31 - 1");
  }
  // The host's BLAS takes its time, during which the helper must be free to serve.
  const Lock held = c.memory == Memory::gpu ? engine.lock() : Lock();
  if (a.columns == 0) return blas_of(engine, c.memory).add(type, 0, c, false, beta, c);
  blas_of(engine, c.memory).multiply(type, alpha, a, b, beta, c);
}

void multiply(double alpha, Store& a, Store& b, double beta, Store& c) {
  Session session({&a, &b, &c},
                  is_matrix(a) && is_matrix(b) && is_matrix(c) && extent(a, 1) == extent(c, 1) &&
                      extent(a, 2) == extent(b, 1) && extent(b, 2) == extent(c, 2) && &c != &a &&
                      &c != &b,
                  "multiply", "give matrices of m x k and k x n, and a third of m x n");
  const Memory side = c.home();
  // Planning the panels would cost a small product on a GPU a twentieth of its time.
  if (c.engine.ranks.size() == 1 && extent(a, 2) > 0 && a.home() == side && b.home() == side) {
    multiply(c.engine, c.type, alpha, a.acquire(side, false), b.acquire(side, false), beta,
             c.acquire(side, true));
    return c.engine.sync();
  }
  const Selection mine = owned(c);
  std::vector<Operand> left;
  std::vector<Operand> right;
  Index left_bytes = 0;
  Index right_bytes = 0;
  for (const Range panel : panels_of(a, b, c)) {
    left.emplace_back(a, Selection{mine[0], mine[1], {{0, panel}}}, side);
    right.emplace_back(b, Selection{mine[0], {{0, panel}}, mine[2]}, side);
    left_bytes = std::max(left_bytes, left.back().scratch_bytes());
    right_bytes = std::max(right_bytes, right.back().scratch_bytes());
  }
  const auto buffers = session.reserve(side, {left_bytes, left_bytes, right_bytes, right_bytes});
  const auto fetch = [&](std::size_t i) {
    if (i >= left.size()) return;
    left[i].start(buffers[i % 2]);
    right[i].start(buffers[2 + i % 2]);
  };
  const Box product = c.acquire(side, true);
  if (left.empty() && product.size() > 0)
    blas_of(c.engine, side).add(c.type, 0, product, false, beta, product);
  fetch(0);
  for (std::size_t i = 0; i < left.size(); ++i) {
    const Box x = left[i].wait();
    const Box y = right[i].wait();
    fetch(i + 1);
    session.unlocked([&] { multiply(c.engine, c.type, alpha, x, y, i == 0 ? beta : 1, product); });
  }
  c.engine.sync();
}

void add(double alpha, Store& a, double beta, Store& b, Store& c) {
  Session session({&a, &b, &c}, same_shape(a, c) && same_shape(b, c), "add", "give one shape");
  const Memory side = c.home();
  double keep = (&a == &c ? alpha : 0) + (&b == &c ? beta : 0);
  std::vector<std::pair<double, Operand>> terms;
  if (&a != &c) terms.emplace_back(alpha, Operand(a, owned(c), side));
  if (&b != &c) terms.emplace_back(beta, Operand(b, owned(c), side));
  Index bytes = 0;
  for (const auto& term : terms) bytes = std::max(bytes, term.second.scratch_bytes());
  std::byte* const scratch = session.reserve(side, {bytes})[0];
  const Box sum = c.acquire(side, true);
  const auto add_term = [&](double factor, const Box& term) {
    for_each_matrix(c.type, sum, term, [&](const Box& to, const Box& from) {
      blas_of(c.engine, side).add(c.type, factor, from, false, keep, to);
    });
    keep = 1;
  };
  if (terms.empty()) add_term(0, sum);
  for (auto& [factor, term] : terms) {
    term.start(scratch);
    add_term(factor, term.wait());
  }
  c.engine.sync();
}

double dot(Store& a, Store& b) {
  Session session({&a, &b}, same_shape(a, b), "take the dot product of", "give one shape");
  const Memory side = a.home();
  Operand x(a, owned(a), side, true);
  Operand y(b, owned(a), side, true);
  const auto buffers = session.reserve(side, {x.scratch_bytes(), y.scratch_bytes()});
  x.start(buffers[0]);
  y.start(buffers[1]);
  const auto flat = [&](const Box& box) {
    return dense(box.data, side, {1, 1, box.size() / size_of(a.type)}, a.type);
  };
  double sum = 0;
  for_each_matrix(a.type, flat(x.wait()), flat(y.wait()), [&](const Box& p, const Box& q) {
    sum += blas_of(a.engine, side).dot(a.type, p, q);
  });
  a.engine.sync();
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, a.engine.ranks.get()));
  return sum;
}

void transpose(Store& a, Store& b) {
  Session session({&a, &b},
                  is_matrix(a) && is_matrix(b) && extent(a, 1) == extent(b, 2) &&
                      extent(a, 2) == extent(b, 1) && &a != &b,
                  "transpose", "give a matrix of m x n, and another of n x m");
  const Memory side = b.home();
  Selection mirrored = owned(b);
  std::swap(mirrored[1], mirrored[2]);
  Operand source(a, mirrored, side);
  source.start(session.reserve(side, {source.scratch_bytes()})[0]);
  const Box from = source.wait();
  if (from.size() > 0) blas_of(b.engine, side).add(b.type, 1, from, true, 0, b.acquire(side, true));
  b.engine.sync();
}

}  // namespace hlogn::arrays::detail
