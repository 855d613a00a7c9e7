// Matrix multiplication: a uniform loop. The entries are small whole numbers, so all sums are
// exact.

#include <numeric>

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
        a_.data()[i * n_ + j] = entry(i * n_ + j);
        b_.data()[place_in_b(n_, i, j)] = entry((n_ + i) * n_ + j);
        b_probe_[i] += entry((n_ + i) * n_ + j) * (j + 1);
      }
    }
  }

  void prepare() override {
    for (const Range part : keep_c_.own())
      std::fill(c_.data() + part.begin, c_.data() + part.end, NAN);
    keep_c_.changed();
  }

  /// Freivalds's check, row by row: C p = A (B p), with p = 1, 2, 3 ...
  void verify(Outcome& outcome) override {
    double right = 0;
    for (const Range part : keep_c_.own()) {
      for (std::int64_t row = part.begin; row < part.end; row += n_) {
        double sum = 0;
        for (std::int64_t j = 0; j < n_; ++j) sum += c_.data()[row + j] * (j + 1);
        right += sum == std::inner_product(b_probe_.begin(), b_probe_.end(), a_.data() + row, 0.0);
      }
    }
    outcome.checks = {{"right_rows", total(right), 1.0 * n_}};
  }

 private:
  void compute() override {
    loops::Loop rows = loop("matmul", {0, n_});
    rows.uniform = true;
    rows.grain = cpu_rows;
    rows.gpu_grain = gpu_tile;
    count("matmul", runtime.parallel_for(rows, Product{n_, job.isa},
                                         loops::read(a_.data(), n_ * n_).sliced(n_),
                                         loops::read(b_.data(), b_.span().size()),
                                         loops::write(c_.data(), n_ * n_).sliced(n_)));
  }

  const std::int64_t n_ = job.settings.size;
  PageArray<double> a_{static_cast<std::size_t>(n_ * n_)};
  PageArray<double> b_{static_cast<std::size_t>(n_ * divide_up(n_, panel) * panel)};
  PageArray<double> c_{a_.span().size()};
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
       .purpose = "Multiplies two square matrices, and leaves each row where it was computed.",
       .set_up =
           [](const Job& job) {
             require_memory(job, 24.0 * job.settings.size * job.settings.size, 0);
             return std::make_unique<matmul::Matmul>(job);
           },
       .command_line = {.size = {{"rows and columns", 2048, 100000}}, .loops = true}},
      argc, argv);
}
