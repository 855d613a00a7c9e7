#include <vector>

#include <hlogn/platform/json_line.hpp>

#include "radiation/kernel.cuh"
#include "radiation/longwave.hpp"
#include "variants.hpp"

namespace hlogn::workloads::radiation {
namespace {

using platform::check_cuda;

template <class Enqueue>
double device_seconds(const Enqueue& enqueue) {
  Times times{};
  for (double& time : times) {
    check_cuda(cudaDeviceSynchronize());
    const platform::Timer timer;
    enqueue();
    check_cuda(cudaGetLastError());
    check_cuda(cudaDeviceSynchronize());
    time = timer.seconds();
  }
  return median(times);
}

/// The profiles, repeated on the device, and what a core makes of them.
template <class Real>
class Trial {
 public:
  Trial(const Coefficients& coefficients, const Profiles& profiles)
      : tables_(copy_to_gpu(Tables<Real>(coefficients, profiles))),
        columns_{0, divide_up(36000, profiles.columns()) * profiles.columns()},
        expected_(profiles.columns() * profiles.layout.outputs()),
        out_(columns_.size() * profiles.layout.outputs()) {
    std::vector<Real> in;
    for (std::int64_t c = 0; c < columns_.size(); c += profiles.columns()) {
      in.insert(in.end(), profiles.values.begin(), profiles.values.end());
    }
    in_ = platform::to_device<Real>(in);
    Longwave<Real>(coefficients, profiles)
        .cpu({0, profiles.columns()}, in.data(), expected_.data());
  }

  template <class Team, bool Shared = true>
  void time() const {
    check_cuda(cudaMemset(out_.data(), 0xff, out_.bytes()));
    const double seconds = device_seconds([&] {
      enqueue_columns<Team, Shared>(*tables_, columns_, nullptr, in_.data(), out_.data(),
                                    columns_.size());
    });
    std::vector<Real> out(out_.size());
    check_cuda(cudaMemcpy(out.data(), out_.data(), out_.bytes(), cudaMemcpyDeviceToHost));
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < out.size(); ++i) wrong += out[i] != expected_[i % expected_.size()];
    const std::string name =
        std::string(sizeof(Real) == 8 ? "double, " : "single, ") + std::to_string(Team::lanes) +
        (Team::lanes == 1 ? " g-point" : " g-points") + " a thread, " +
        std::to_string(Team::resident) + " blocks of " + std::to_string(Team::threads) +
        (Shared ? "" : ", no shared memory") + (Team::padding > 0 ? "" : ", rows not padded");
    platform::JsonLine()
        .add("variant", name)
        .add("columns_per_second", columns_.size() / seconds)
        .add("wrong_values", wrong)
        .print();
  }

 private:
  std::shared_ptr<const TableView<Real>> tables_;
  Range columns_;
  std::vector<Real> expected_;
  platform::DeviceBuffer<Real> in_;
  platform::DeviceBuffer<Real> out_;
};

struct Unpadded : TunedBlock<double> {
  static constexpr int padding = 0;
};

/// Each thread reads `rounds` times 16 bytes from an array of mask + 1 pairs.
template <bool ThroughL1>
__global__ void read_often(const double2* pairs, unsigned mask, int rounds, double* sink) {
  double sum = 0;
  unsigned at = blockIdx.x * 7919 * blockDim.x + threadIdx.x;
#pragma unroll 8
  for (int round = 0; round < rounds; ++round, at += blockDim.x) {
    const double2 pair = ThroughL1 ? __ldg(pairs + (at & mask)) : __ldcg(pairs + (at & mask));
    sum = fma(pair.x, pair.y, sum);
  }
  if (sum != 0) *sink = sum;
}

template <bool ThroughL1>
double cache_bytes_per_second(unsigned array_bytes) {
  const platform::DeviceBuffer<double2> pairs(array_bytes / sizeof(double2));
  const platform::DeviceBuffer<double> sink(1);
  check_cuda(cudaMemset(pairs.data(), 0, pairs.bytes()));
  const int blocks = 16 * device_attribute(cudaDevAttrMultiProcessorCount);
  constexpr int threads = 512, rounds = 4096;
  return 1.0 * blocks * threads * rounds * sizeof(double2) / device_seconds([&] {
           read_often<ThroughL1>
               <<<blocks, threads>>>(pairs.data(), pairs.size() - 1, rounds, sink.data());
         });
}

double link_bytes_per_second() {
  const platform::PinnedBuffer<std::byte> host(128 << 20);
  const platform::DeviceBuffer<std::byte> device(host.size());
  return host.bytes() / device_seconds([&] {
           check_cuda(cudaMemcpy(device.data(), host.data(), host.bytes(), cudaMemcpyHostToDevice));
         });
}

/// What gas_optics() reads for the mean column: 16 nodes a point, and 4 for each minor absorber.
double table_bytes(const Coefficients& coefficients, const Profiles& profiles) {
  const Tables<double> owner(coefficients, profiles);
  const TableView<double> tables = owner.view();
  double nodes = 0;
  for (std::int64_t c = 0; c < profiles.columns(); ++c) {
    for (int k = 0; k < tables.layout.layers; ++k) {
      const int r = locate_layer(tables, &profiles.values[c * tables.layout.inputs], k).regime;
      for (const Strip& strip : std::span(tables.strips, tables.strip_count)) {
        nodes += 16 + 4 * (strip.regime[r].end_minor - strip.regime[r].first_minor);
      }
    }
  }
  return nodes * strip_width * sizeof(double) / profiles.columns();
}

void print_ceiling(std::string_view name, double bytes_per_second, double bytes_per_column) {
  platform::JsonLine()
      .add("ceiling", name)
      .add("bytes_per_second", bytes_per_second)
      .add("bytes_per_column", bytes_per_column)
      .add("columns_per_second", bytes_per_second / bytes_per_column)
      .print();
}

}  // namespace

void time_gpu_variants(const Coefficients& coefficients, const Profiles& profiles) {
  const Trial<double> wide(coefficients, profiles);
  wide.time<TunedBlock<double>, false>();
  wide.time<Unpadded>();
  wide.time<TunedBlock<double>>();
  wide.time<Block<1, 256, 4>>();
  wide.time<Block<2, 256, 3>>();
  wide.time<Block<2, 512, 2>>();
  wide.time<Block<4, 128, 4>>();
  Trial<float>(coefficients, profiles).time<TunedBlock<float>>();

  const double tables = table_bytes(coefficients, profiles);
  print_ceiling("tables from L1", cache_bytes_per_second<true>(32 << 10), tables);
  print_ceiling("tables from L2", cache_bytes_per_second<false>(16 << 20), tables);
  print_ceiling("inputs from the host", link_bytes_per_second(),
                profiles.layout.inputs * sizeof(double));
}

}  // namespace hlogn::workloads::radiation
