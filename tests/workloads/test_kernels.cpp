#include <cmath>
#include <numeric>

#include <gtest/gtest.h>

#include "cg/cpu_product.hpp"
#include "cg/grid.hpp"
#include "ep/benchmark.hpp"
#include "ep/cpu.hpp"
#include "ep/pair.hpp"

namespace hlogn::workloads {
namespace {

TEST(Generator, LeapsMatchSingleSteps) {
  EXPECT_EQ(random_product(314159265, random_multiplier), 55909509111989U);
  std::uint64_t state = 1;
  for (int steps = 0; steps < 1000; ++steps, state = random_product(state, random_multiplier)) {
    ASSERT_EQ(random_leap(steps), state);
  }
  EXPECT_EQ(random_leap(std::uint64_t{1} << 44), 1U);  // The period.
}

TEST(Generator, FloatingPointStepsAreExact) {
  for (const std::uint64_t leap : {random_multiplier, random_leap(128), random_leap(270336)}) {
    std::uint64_t state = ep::seed;
    double number = ep::centred(state);
    for (int step = 0; step < 100000; ++step) {
      state = random_product(state, leap);
      number = ep::advance(number, static_cast<double>(leap));
      ASSERT_EQ(number, ep::centred(state));
    }
  }
}

TEST(Ep, PolarFactorHasFullPrecision) {
  const auto error = [](long double t) {
    return std::abs(ep::polar_factor(ep::reduce(t)) / std::sqrt(-2 * std::log(t) / t) - 1);
  };
  for (int i = 1; i < 60000; ++i) {
    const double small = std::exp(-1e-3 * i);
    ASSERT_LT(error(small), 1e-15) << small;
    ASSERT_LT(error(1 - std::max(small, 0x1p-53)), 1e-15) << small;
  }
  EXPECT_EQ(ep::polar_factor(ep::reduce(1)), 0);
}

/// EP as its specification words it.
ep::Tally plain_tally(Range pairs) {
  std::uint64_t state = random_product(ep::seed, random_leap(2 * pairs.begin));
  const auto draw = [&] {
    state = random_product(state, random_multiplier);
    return 2 * std::ldexp(state, -46) - 1;
  };
  ep::Tally tally;
  for (std::int64_t pair = 0; pair < pairs.size(); ++pair) {
    const double x = draw();
    const double y = draw();
    const double t = x * x + y * y;
    if (t > 1) continue;
    const double factor = std::sqrt(-2 * std::log(t) / t);
    tally.sum_x += std::abs(x * factor);
    tally.sum_y += std::abs(y * factor);
    ++tally.counts[static_cast<int>(std::max(std::abs(x), std::abs(y)) * factor)];
  }
  return tally;
}

TEST(Grid, HasTheReferencesPartners) {
  const std::vector<std::vector<int>> transposes = {
      {0},
      {0, 1},
      {0, 2, 1, 3},
      {0, 1, 4, 5, 2, 3, 6, 7},
      {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}};
  for (const std::vector<int>& partners : transposes) {
    for (int rank = 0; rank < std::ssize(partners); ++rank) {
      EXPECT_EQ(cg::place_on_grid(1400, rank, partners.size()).transpose_partner, partners[rank]);
    }
  }
  const cg::GridPlace place = cg::place_on_grid(1400, 5, 8);
  EXPECT_EQ(place.rows, (Range{700, 1400}));
  EXPECT_EQ(place.columns, (Range{350, 700}));
  ASSERT_EQ(place.row_exchanges.size(), 2);
  EXPECT_EQ(place.row_exchanges[0].partner, 4);
  EXPECT_EQ(place.row_exchanges[0].send, (Range{0, 350}));
  EXPECT_EQ(place.row_exchanges[1].partner, 7);
  EXPECT_EQ(place.row_exchanges[1].send, (Range{350, 700}));
}

TEST(Grid, ExchangesMatchEvenWhenRowsDoNotDivide) {
  constexpr int rows = 1403;
  for (int ranks = 1; ranks <= 512; ranks *= 2) {
    std::int64_t area = 0;
    for (int rank = 0; rank < ranks; ++rank) {
      const cg::GridPlace mine = cg::place_on_grid(rows, rank, ranks);
      area += mine.rows.size() * mine.columns.size();
      for (const auto& [partner, send] : mine.row_exchanges) {
        const cg::GridPlace theirs = cg::place_on_grid(rows, partner, ranks);
        ASSERT_EQ(theirs.rows, mine.rows);
        ASSERT_EQ(theirs.summed, send);
      }
      const cg::GridPlace across = cg::place_on_grid(rows, mine.transpose_partner, ranks);
      ASSERT_EQ(across.transpose_partner, rank);
      ASSERT_EQ(across.columns,
                (Range{mine.rows.begin + mine.summed.begin, mine.rows.begin + mine.summed.end}));
    }
    EXPECT_EQ(area, rows * rows);
  }
}

TEST(Matrix, BlocksHoldTheOfficialNonZerosWithinTheEstimatedMemory) {
  const std::int64_t official[] = {78148, 508402, 1853104};
  for (int index = 0; index < 3; ++index) {
    const cg::Problem& problem = cg::official_problems[index];
    std::int64_t nonzeros = 0;
    for (int rank = 0; rank < 8; ++rank) {
      const cg::GridPlace place = cg::place_on_grid(problem.rows, rank, 8);
      const cg::MatrixBlock block(problem, place.rows, place.columns);
      const cg::SliceShape shape{.height = 8, .panels = 2, .sort_window = 1024};
      const cg::SlicedMatrix matrix = cg::slice_rows(block, {0, block.rows()}, shape, 2);
      nonzeros += matrix.nonzeros;
      EXPECT_NEAR(matrix.bytes() / cg::sliced_bytes(problem, block.rows(), place.columns, shape),
                  0.9, 0.15);
    }
    EXPECT_EQ(nonzeros, official[index]);
  }
}

class EachIsa : public testing::TestWithParam<Isa> {
  void SetUp() override {
    if (GetParam() > best_isa()) GTEST_SKIP() << "this processor lacks it";
  }
};

TEST_P(EachIsa, EpMatchesTheSpecificationOnAnyRange) {
  constexpr std::int64_t far = std::int64_t{1} << 35;
  for (const Range pairs : {Range{7, 7}, Range{0, 1}, Range{5, 4037}, Range{far, far + 100003}}) {
    const ep::Tally expected = plain_tally(pairs);
    const ep::Tally tally = ep::tally_on_cpu(pairs, GetParam());
    EXPECT_NEAR(tally.sum_x, expected.sum_x, 1e-13 * expected.sum_x);
    EXPECT_NEAR(tally.sum_y, expected.sum_y, 1e-13 * expected.sum_y);
    for (int i = 0; i < ep::annuli; ++i) EXPECT_EQ(tally.counts[i], expected.counts[i]);
  }
}

TEST_P(EachIsa, ProductMatchesTheRowsAndLeavesOthersAlone) {
  const cg::MatrixBlock block(cg::official_problems[0], {100, 900}, {300, 1301});
  std::vector<double> x(block.columns());
  std::iota(x.begin(), x.end(), -500.0);
  constexpr double untouched = 42;
  cg::RowReader reader(block);
  // With 50 panels most rows are empty in each.
  for (const int panels : {1, 3, 50}) {
    for (const Range rows : {Range{0, 800}, Range{13, 510}, Range{5, 5}}) {
      std::vector<double> y(block.rows(), untouched);
      cg::CpuMatrix(block, rows, {.height = 8, .panels = panels, .sort_window = 100})
          .multiply(x.data(), y.data(), GetParam());
      for (std::int64_t row = 0; row < block.rows(); ++row) {
        double sum = 0;
        for (const auto& [column, value] : reader.read(row)) sum += value * x[column];
        ASSERT_NEAR(y[row], rows.contains(row) ? sum : untouched, 1e-10) << "row " << row;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, EachIsa, testing::Values(Isa::baseline, Isa::avx2, Isa::avx512),
                         [](const auto& test) { return std::string(name_of(test.param)); });

}  // namespace
}  // namespace hlogn::workloads
