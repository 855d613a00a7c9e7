// Host transfers and multiplication beside Global Arrays, in one job and on one BLAS. Rank 0
// reaches into the last rank's block while the others wait in a sync; each timing ends with that
// sync.
//
//   mpirun -n 4 bench-arrays-ga [--size 4096] [--product 2048]

#include <ga.h>
#include <macdecls.h>

#include <hlogn/arrays/algebra.hpp>
#include <hlogn/platform/options.hpp>

#include "contest.hpp"

namespace hlogn::bench {
namespace {

using arrays::Array;
using arrays::Patch;

/// One matrix in both libraries, with the same blocks and the same values.
struct Both {
  Array<double> ours;
  int peers = 0;

  Both(arrays::Runtime& runtime, int n) : ours(runtime, {n, n}) {
    std::array extents{n, n};
    std::array<int, 2> grid{};
    std::vector<int> starts;
    for (int a = 0; a < 2; ++a) {
      const arrays::Axis& axis = ours.distribution().axis(a);
      for (grid[a] = 0; grid[a] < axis.ranks; ++grid[a]) starts.push_back(axis.global(grid[a], 0));
    }
    std::string name = "matrix";
    peers = NGA_Create_irreg(C_DBL, 2, extents.data(), name.data(), grid.data(), starts.data());
    std::vector<double> values(ours.patch().size());
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = (i * 7 + runtime.rank()) % 11;
    ours.put(ours.patch(), values);
    runtime.sync();
    on_peers(NGA_Put, ours.patch(), values.data());
    GA_Sync();
  }
  ~Both() { GA_Destroy(peers); }

  void on_peers(auto call, const Patch& patch, double* values, auto... more) const {
    std::array<int, 2> low{int(patch[0].begin), int(patch[1].begin)};
    std::array<int, 2> high{int(patch[0].end - 1), int(patch[1].end - 1)};
    int stride = patch[1].size();
    call(peers, low.data(), high.data(), values, &stride, more...);
  }

  void require_equal() const {
    std::vector<double> mine(ours.patch().size());
    std::vector<double> theirs(mine.size());
    ours.get(ours.patch(), mine);
    on_peers(NGA_Get, ours.patch(), theirs.data());
    if (mine != theirs) throw std::runtime_error("the two libraries disagree");
    GA_Sync();
  }
};

void compare(const platform::Communicator& world, int size, int product) {
  arrays::Runtime runtime(world.get(), {.gpu = false});
  // Global Arrays calls MPI throughout. All ranks wait inside one library or the other.
  auto paused = runtime.pause();
  const auto both = [&](const std::string& name, int calls, auto ours, auto peers) {
    const int mine = world.rank() == 0 ? calls : 0;
    contest(
        world, name, calls, 7,
        [&] {
          for (int i = 0; i < mine; ++i) ours();
          runtime.sync();
        },
        [&] {
          for (int i = 0; i < mine; ++i) peers();
          GA_Sync();
        });
  };
  const bool apart = runtime.site(0).node != runtime.site(world.size() - 1).node;
  Both a(runtime, size);
  for (const int edge : {1, 16, 128, apart ? 512 : 1024}) {
    const Patch patch{{size - edge, size}, {size - edge, size}};
    std::vector<double> values(patch.size());
    const int calls = std::clamp((apart ? 1 << 16 : 1 << 22) / (edge * edge), 1, apart ? 50 : 2000);
    const std::string shape = " " + std::to_string(edge) + " x " + std::to_string(edge);
    double one = 1;
    both(
        "get" + shape, calls, [&] { a.ours.get(patch, values); },
        [&] { a.on_peers(NGA_Get, patch, values.data()); });
    both(
        "put" + shape, calls, [&] { a.ours.put(patch, values); },
        [&] { a.on_peers(NGA_Put, patch, values.data()); });
    both(
        "accumulate" + shape, calls, [&] { a.ours.accumulate(patch, values); },
        [&] { a.on_peers(NGA_Acc, patch, values.data(), &one); });
  }
  a.require_equal();

  Both x(runtime, product), y(runtime, product), z(runtime, product);
  contest(
      world, "multiply " + std::to_string(product), 1, 3,
      [&] {
        paused.unlock();
        multiply(x.ours, y.ours, z.ours);
        paused.lock();
      },
      [&] { GA_Dgemm('N', 'N', product, product, product, 1, x.peers, y.peers, 0, z.peers); });
  z.require_equal();
}

int run(const platform::Communicator& world, const std::vector<std::string>& arguments) {
  const platform::Options options(arguments, {"--size", "--product"}, {});
  GA_Initialize();
  // Room for the buffers of its multiplication, which is faster with large ones.
  MA_init(C_DBL, 1 << 26, 1 << 26);
  compare(world, options.integer("--size", 1024, 40000).value_or(4096),
          options.integer("--product", 64, 40000).value_or(2048));
  GA_Terminate();
  return 0;
}

}  // namespace
}  // namespace hlogn::bench

int main(int argc, char** argv) {
  hlogn::arrays::allow_tcp_windows();
  return hlogn::platform::run_main(argc, argv, hlogn::bench::run, MPI_THREAD_SERIALIZED);
}
