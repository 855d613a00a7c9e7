// The input and the check that both versions of Cannon's multiplication share.

#include "cannon/on_arrays.hpp"
#include "twins/twins.hpp"

#ifdef HLOGN_WITH_CUDA
#include "cannon/plain.hpp"
#endif

namespace hlogn::workloads::cannon {
namespace {

int side_of(int ranks) { return static_cast<int>(std::sqrt(ranks)); }

/// Scattered over (0, 1], so that no two blocks are alike and no sum cancels.
double entry(int matrix, Index row, Index column) {
  const auto mixed = static_cast<std::uint32_t>(row * 40503 + column * 65537 + matrix * 977);
  return (1 + (((mixed ^ mixed >> 13) * 2654435761U) >> 8)) * 0x1p-24;
}

class Cannon final : public Twins {
 public:
  using Twins::Twins;

 private:
  std::unique_ptr<Version> make([[maybe_unused]] bool plain) override {
    const Index n = job().settings.size;
    const int side = side_of(job().ranks.size());
    const double block = 8.0 * n * n / side / side;
    require_memory(job(), (job().gpu ? 4 : 7) * block, job().gpu ? 7 * block : 0);
#ifdef HLOGN_WITH_CUDA
    const auto gemm = [this](View<double> a, View<double> b, double beta, View<double> c) {
      multiply(runtime(), a, b, c, 1, beta);
    };
    if (plain) return std::make_unique<Plain>(job().ranks, n, side, gemm);
#endif
    return std::make_unique<OnArrays>(runtime(), n, arrays::Layout{memory(), {side, side}});
  }

  void load(const std::vector<Tile>& tiles, bool first) override {
    for (int m = 0; m < 2 && first; ++m)
      set(tiles[m], [m](Index i, Index j) { return entry(m, i, j); });
    set(tiles[2], [](Index, Index) { return NAN; });
  }

  /// Freivalds' check: for this rank's rows and columns, C x must be A (B x).
  double error(const Patch& patch, const View<double>& c) override {
    const auto [top, bottom] = patch[0];
    const auto [left, right] = patch[1];
    if (patch.ranges != checked_.ranges || expected_.empty()) {
      checked_ = patch;
      std::vector<double> bx(job().settings.size);
      expected_.assign(c.rows, 0);
      for (Index k = 0; k < std::ssize(bx); ++k) {
        for (Index j = left; j < right; ++j) bx[k] += entry(1, k, j) * entry(2, 0, j);
        for (Index i = top; i < bottom; ++i) expected_[i - top] += entry(0, i, k) * bx[k];
      }
    }
    double errors = 0;
    for (Index i = 0; i < c.rows && c.columns > 0; ++i) {
      double sum = 0;
      for (Index j = 0; j < c.columns; ++j) sum += c(i, j) * entry(2, 0, left + j);
      errors += std::abs(sum / expected_[i] - 1);
    }
    return errors;
  }

  Patch checked_;
  std::vector<double> expected_;
};

}  // namespace
}  // namespace hlogn::workloads::cannon

int main(int argc, char** argv) {
  using namespace hlogn::workloads;
  hlogn::arrays::allow_tcp_windows();
  return run_program(
      {.kernel = "cannon",
       .purpose = "Cannon's matrix multiplication, on the largest square number of the ranks.",
       .active_ranks = [](int ranks) { return cannon::side_of(ranks) * cannon::side_of(ranks); },
       .set_up = [](const Job& job) { return std::make_unique<cannon::Cannon>(job); },
       .command_line = {.size = {{"rows and columns of each matrix", 2048, 1000000}},
                        .own = Twins::options()}},
      argc, argv);
}
