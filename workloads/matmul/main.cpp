// Matrix multiplication: a uniform loop. The entries are small whole numbers, so all sums are
// exact.

#include "common/loop_benchmark.hpp"
#include "common/page_array.hpp"
#include "matmul/product.hpp"

namespace hlogn::workloads::matmul {
namespace {

using loops::Resident;

double entry(std::uint64_t index) { return 1.0 * (index * index * 0x9E3779B97F4A7C15U >> 61) - 4; }

class Matmul final : public LoopBenchmark {
 public:
  explicit Matmul(const Job& job) : LoopBenchmark(job) {
    for (std::int64_t i = 0; i < n_; ++i) {
      for (std::int64_t j = 0; j < n_; ++j) {
        a_.data()[product_.place(i, j)] = entry(i * n_ + j);
        b_.data()[product_.place_in_b(i, j)] = entry((n_ + i) * n_ + j);
        b_probe_[i] += entry((n_ + i) * n_ + j) * (j + 1);
      }
    }
  }

  void prepare() override {
    std::ranges::fill(c_.span(), NAN);
    keep_c_.changed();
  }

  /// Freivalds's check: C p = A (B p), with p = 1, 2, 3 ...
  void verify(Outcome& outcome) override {
    std::vector<double> sums(product_.tiles * tile);
    for (const Range part : keep_c_.own()) {
      for (std::int64_t at = part.begin; at < part.end; at += tile) {
        const std::int64_t t = at / tile_size;
        double& sum = sums[t / product_.tiles * tile + at / tile % tile];
        const std::int64_t first = t % product_.tiles * tile;
        for (std::int64_t j = 0; j < tile; ++j) sum += c_.data()[at + j] * (first + j + 1);
      }
    }
    platform::check_mpi(MPI_Allreduce(MPI_IN_PLACE, sums.data(), static_cast<int>(n_), MPI_DOUBLE,
                                      MPI_SUM, job.ranks.get()));
    double right = 0;
    const Range rows = Range{0, n_}.part(job.ranks.rank(), job.ranks.size());
    for (std::int64_t i = rows.begin; i < rows.end; ++i) {
      for (std::int64_t k = 0; k < n_; ++k) sums[i] -= entry(i * n_ + k) * b_probe_[k];
      right += sums[i] == 0;
    }
    outcome.checks = {{"right_rows", total(right), 1.0 * n_}};
  }

 private:
  void compute() override {
    loops::Loop tiles = loop("matmul", {0, product_.tiles * product_.tiles});
    tiles.uniform = true;
    if (job.gpu)
      tiles.gpu_grain = divide_up(job.settings.gpu_blocks.value_or(job.gpu->multiprocessors), 2);
    count("matmul", runtime.parallel_for(tiles, product_, loops::read(a_.data(), size_),
                                         loops::read(b_.data(), size_),
                                         loops::write(c_.data(), size_).sliced(tile_size)));
  }

  const std::int64_t n_ = job.settings.size;
  const Product product_{divide_up(n_, tile), job.isa};
  const std::size_t size_ = product_.tiles * product_.tiles * tile_size;
  PageArray<double> a_{size_};
  PageArray<double> b_{size_};
  PageArray<double> c_{size_};
  std::vector<double> b_probe_ = std::vector<double>(n_);
  Resident keep_a_{runtime, a_.data(), a_.span().size(), Resident::AtEnd::Discard};
  Resident keep_b_{runtime, b_.data(), b_.span().size(), Resident::AtEnd::Discard};
  Resident keep_c_{runtime, c_.data(), c_.span().size(), Resident::AtEnd::Discard};
};

}  // namespace
}  // namespace hlogn::workloads::matmul

int main(int argc, char** argv) {
  using namespace hlogn::workloads;
  return run_program(
      {.kernel = "matmul",
       .purpose = "Multiplies two square matrices, and leaves each tile where it was computed.",
       .set_up =
           [](const Job& job) {
             require_memory(job, 24.0 * job.settings.size * job.settings.size, 0);
             return std::make_unique<matmul::Matmul>(job);
           },
       .command_line = {.size = {{"rows and columns", 2048, 100000}}, .loops = true}},
      argc, argv);
}
