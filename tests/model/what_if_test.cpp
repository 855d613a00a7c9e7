#include <gtest/gtest.h>

#include <hlogn/predict.hpp>
#include <hlogn/what_if.hpp>

#include "fixtures.hpp"

namespace hlogn::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Question collective(CollectiveQuery query, std::int64_t nodes = 2) {
  return [query = std::move(query), nodes](const Machine& machine) {
    return predict_collective(machine, query, {nodes, 1});
  };
}

Question program(const std::string& steps, std::int64_t nodes = 2) {
  const Workload workload = parse_workload(
      R"json({"ranks_per_node": "max(gpus, 1)", "steps": [)json" + steps + "]}", "w");
  return [=](const Machine& machine) { return Predictor(machine, workload).predict({nodes}); };
}

double after(const std::string& change, const Question& question) {
  return question(apply_change(machine_of({gpu_group()}), change)).seconds;
}

TEST(WhatIf, EachParameterChangesItsOwnPartOfAMessage) {
  // L = 6 us, o = 2 us at each end, and 100 us for the bytes.
  const Question message = collective({"pingpong", 100001});
  EXPECT_THAT(after("L=2x", message), about(116 * kUs));
  EXPECT_THAT(after("L=1us", message), about(105 * kUs));
  EXPECT_THAT(after("o=2x", message), about(114 * kUs));
  EXPECT_THAT(after("g=2x", message), about(110 * kUs));
  EXPECT_THAT(after("G=2x", message), about(210 * kUs));
  EXPECT_THAT(after("latency=5us", message), about(105 * kUs));
  EXPECT_THAT(after("bandwidth=4GB/s", message), about(35 * kUs));
}

TEST(WhatIf, HalfTheBandwidthDoublesALargeRingAllreduce) {
  const Question ring = collective({"allreduce", 64 << 20, "ring"}, 8);
  EXPECT_THAT(after("bandwidth=0.5x", ring) / after("bandwidth=1x", ring), Within(2, 0.08));
}

TEST(WhatIf, GpuDirectDropsTheStagingCopies) {
  const Question message = collective({"pingpong", 1, "", "gpu"});
  EXPECT_THAT(after("gpudirect=off", message), about(24 * kUs));
  EXPECT_THAT(after("gpudirect=on", message), about(10 * kUs));
}

TEST(WhatIf, FourGpusShareTheWork) {
  const Question kernel =
      program(R"({"compute": "k", "device": "gpu", "flops": "72e9 / ranks", "launches": 0})");
  EXPECT_THAT(after("gpus=1", kernel), about(4));
  EXPECT_THAT(after("gpus=4", kernel), about(1));
}

TEST(WhatIf, AFasterProcessorSpeedsUpMeasuredKernelsAndStatedTimesToo) {
  Machine machine = machine_of({gpu_group()});
  const RateTable rate{{{1, 1e8, {1e8, 0}}, {1, 1e10, {1e8, 0}}}, {Provenance::Measured}};
  machine.groups[0].cpu.kernels = machine.groups[0].gpu.kernels = {{"", "k", rate}};
  const Machine faster = parse_machine(to_json(apply_change(machine, "P=4x")), "saved");
  for (const char* step :
       {R"({"compute": "k", "flops": 1e9})", R"({"compute": "s", "seconds": 10})",
        R"({"compute": "k", "flops": 1e9, "device": "gpu", "launches": 0})"}) {
    EXPECT_THAT(program(step)(machine).seconds, about(10)) << step;
    EXPECT_THAT(program(step)(faster).seconds, about(2.5)) << step;
  }
}

TEST(WhatIf, ListsAParameterOfSeveralGroupsOnce) {
  const Machine machine = machine_of({gpu_group(), cpu_group()});
  const std::string message = refusal([&] { return apply_change(machine, "interconnect=2x"); });
  ASSERT_THAT(message, HasSubstr("cpu.flops"));
  EXPECT_EQ(message.find("cpu.flops"), message.rfind("cpu.flops"));
}

TEST(WhatIf, AMisspeltParameterIsRefusedAndAnUnusedOneHasNoEffect) {
  const Question message = collective({"pingpong", 1000});
  EXPECT_THAT(refusal([&] { return after("bandwith=2x", message); }), HasSubstr("\"bandwidth\""));
  for (const char* bad : {"L=-1us", "L=fast", "L=3GB", "gpus=2.5", "P=3", "memory=2x", "L"}) {
    EXPECT_NE(refusal([&] { return after(bad, message); }), "(not refused)") << bad;
  }
  const std::vector<std::string> changes{"gpu.flops=2x", "latency=2x"};
  EXPECT_THAT(what_if(machine_of({gpu_group()}), changes, message).no_effect,
              ElementsAre("gpu.flops=2x"));
}

TEST(WhatIf, SharesAreEachParametersPartOfTheTime) {
  const auto shares = sensitivities(machine_of({cpu_group()}), collective({"pingpong", 10001}));
  ASSERT_EQ(shares.size(), 3);
  const std::vector<Sensitivity> expected{
      {"network.G", 0.5}, {"network.L", 0.3}, {"network.o", 0.2}};
  for (std::size_t i = 0; i < shares.size(); ++i) {
    EXPECT_EQ(shares[i].parameter, expected[i].parameter);
    EXPECT_THAT(shares[i].share, Within(expected[i].share, 1e-6));
  }
}

TEST(WhatIf, EverFasterLinksLeaveTheHostsCopies) {
  const Question message = collective({"pingpong", 1e6, "", "gpu"});
  EXPECT_THAT(after("bandwidth=1000x", message), Within(after("bandwidth=100x", message), 0.01));
  const Machine fast = apply_change(machine_of({gpu_group()}), "bandwidth=1000x");
  EXPECT_THAT(sensitivities(fast, message).front().parameter, ::testing::AnyOf("h2d.G", "d2h.G"));
}

TEST(WhatIf, OverlapRaisesTheLatencyThatIsTolerated) {
  const Machine machine = machine_of({cpu_group()});
  const std::string steps = R"({"exchange": "xor", "bytes": 1}, {"compute": "k", "flops": 990e3})";
  EXPECT_THAT(*tolerated_latency(machine, program(steps), 0.05), Within(50 * kUs, 1e-3));
  EXPECT_GT(*tolerated_latency(machine, program(R"({"overlap": [)" + steps + "]}"), 0.05), 1e-3);
  EXPECT_FALSE(tolerated_latency(machine, program(R"({"compute": "k", "flops": 1})"), 0.05));
}

}  // namespace
}  // namespace hlogn::testing
