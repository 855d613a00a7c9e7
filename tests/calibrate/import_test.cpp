#include <hlogn/calibrate/import.hpp>

#include "fixtures.hpp"

namespace hlogn::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

const std::string kLatency =
    "# OSU MPI Latency Test v7.2\n# Size Latency (us)\n# Datatype: MPI_CHAR.\n";

std::vector<double> sizes_in(const Measurements& table) {
  std::vector<double> sizes;
  sizes.reserve(table.rows.size());
  for (const Measurement& row : table.rows) sizes.push_back(row.bytes);
  return sizes;
}

std::string npb(const std::string& verdict, const std::string& workers = "Total processes = 4") {
  return " CG Benchmark Completed.\n Class = B\n Time in seconds = 12.50\n " + workers +
         "\n Verification = " + verdict + "\n";
}

TEST(Osu, JobNoiseAndRankPrefixesArePassedOver) {
  const Measurements table = import_text("Loading mpi\n2026 12\n" + kLatency +
                                             "[1,0]<stdout>:1   1.50\nWarning: low memory\n 0: 2   "
                                             "1,60\n12 more processes have sent help\n"
                                             "5368709120 900000.00\n1 2.00\nreal 0m1s\n",
                                         "f");
  EXPECT_THAT(sizes_in(table), ElementsAre(1, 2, 5368709120));
  EXPECT_THAT(table.rows[1].seconds, about(1.6e-6));
  EXPECT_TRUE(table.notes.empty());
}

TEST(Osu, BadRowsAreDroppedWithTheirLine) {
  const Measurements table = import_text(kLatency + "1 1.50\n2 -nan\n4 -3.00\n8 1.70\n16 1.", "f");
  EXPECT_THAT(sizes_in(table), ElementsAre(1, 8));
  EXPECT_THAT(table.notes, ElementsAre(HasSubstr("f:5:"), HasSubstr("f:6:"), HasSubstr("f:8:")));
  EXPECT_THAT(refusal([] { return import_text(kLatency + "1 nan\n", "f"); }),
              HasSubstr("no usable"));
}

TEST(Osu, SeveralTablesKeepTheirOwnMeanings) {
  const Measurements table = import_text(
      "# OSU MPI-CUDA Bandwidth Test v5.6.2\n# Send Buffer on DEVICE (D) and Receive Buffer on "
      "DEVICE (D)\n"
      "1000 500.00\n# OSU MPI Allgatherv Latency Test v5.8\n4 1.00\n"
      "# OSU MPI Allreduce Latency Test v5.8\n"
      "# Size Avg Latency(us) Min Latency(us) Max Latency(us) Iterations\n4 25.00 18.00 31.00 40\n",
      "f");
  ASSERT_EQ(table.rows.size(), 2);
  EXPECT_EQ(table.rows[0].memory, "gpu_aware");
  EXPECT_THAT(table.rows[0].seconds, about(2e-6));
  EXPECT_THAT(table.rows[1].seconds, about(25e-6));
  EXPECT_THAT(table.rows[1].slowest_seconds, about(31e-6));
  EXPECT_THAT(table.notes, ElementsAre(HasSubstr("Allgatherv")));
}

TEST(Npb, OnlyVerifiedRunsAreTimings) {
  const Measurements table = import_text(
      npb("UNSUCCESSFUL") + npb("SUCCESSFUL") + npb("SUCCESSFUL", "Total threads = 8"), "f");
  ASSERT_EQ(table.rows.size(), 2);
  EXPECT_EQ(table.rows[0].ranks, 4);
  EXPECT_EQ(table.rows[1].threads, 8);
  EXPECT_EQ(table.rows[1].settings.at("mode"), "openmp");
  EXPECT_THAT(table.notes, ElementsAre(HasSubstr("did not verify")));
}

TEST(OwnLogs, ATornLineCostsOnlyItself) {
  const std::string header = R"({"format":"hlogn-probe-log","version":1})"
                             "\n";
  const std::string row = R"({"benchmark":"pingpong","bytes":8,"seconds":1e-6})"
                          "\n";
  const Measurements table = import_text("job 7 starts\n" + header + row + row.substr(0, 30), "f");
  EXPECT_EQ(table.rows.size(), 1);
  EXPECT_THAT(table.notes, ElementsAre(HasSubstr("f:4: dropped")));
  EXPECT_THAT(refusal([&] {
                return import_text(R"({"format":"hlogn-probe-log","version":2})"
                                   "\n" +
                                       row,
                                   "f");
              }),
              HasSubstr("upgrade hlogn"));
}

}  // namespace
}  // namespace hlogn::testing
