// Times the radiation scheme with one choice changed at a time, and prints a JSON line for each.
//   bench-radiation cpu|gpu COEFFICIENTS PROFILES
#include "variants.hpp"

#include <cstdio>
#include <exception>
#include <stdexcept>

#include <hlogn/platform/json_line.hpp>

#include "radiation/cpu.hpp"
#include "radiation/longwave.hpp"

namespace hlogn::workloads::radiation {
namespace {

struct Variant {
  std::string name;
  Isa isa;
  bool vector = true;
  int together = 1;
  Times times{};
};

void time_cpu_variants(const Coefficients& coefficients, const Profiles& profiles) {
  const Range columns{0, std::min<std::int64_t>(profiles.columns(), 400)};
  const double* in = profiles.values.data();
  std::vector<double> expected(columns.size() * profiles.layout.outputs());
  Longwave<double>(coefficients, profiles).cpu(columns, in, expected.data());
  const Tables<double> tables(coefficients, profiles);

  std::vector<double> out(expected.size());
  const auto time = [&](const Variant& variant) {
    std::ranges::fill(out, 0);
    const TableView<double> view = tables.view();
    const platform::Timer timer;
    if (variant.vector) {
      with_isa(variant.isa,
               [&] { solve_on_core(view, columns, in, out.data(), variant.together); });
    } else {
      with_isa(variant.isa, [&] { solve_on_core<1>(view, columns, in, out.data(), 1); });
    }
    const double seconds = timer.seconds();
    if (out != expected) throw std::runtime_error(variant.name + " gives other fluxes");
    return seconds;
  };

  std::vector<Variant> variants = {
      {"one g-point at a time", std::min(Isa::avx2, best_isa()), false},
      {"16 g-points at a time, AVX2", Isa::avx2},
      {"16 g-points at a time, AVX-512", Isa::avx512},
      {"band by band over " + std::to_string(columns_together) + " columns", best_isa(), true,
       columns_together}};
  std::erase_if(variants, [](const Variant& variant) { return variant.isa > best_isa(); });
  // In turns, so that a slow spell of the machine falls on all alike.
  for (std::size_t round = 0; round < Times().size(); ++round) {
    for (Variant& variant : variants) variant.times[round] = time(variant);
  }
  for (const Variant& variant : variants) {
    platform::JsonLine()
        .add("variant", variant.name)
        .add("columns_per_second", columns.size() / median(variant.times))
        .print();
  }
}

}  // namespace
}  // namespace hlogn::workloads::radiation

int main(int argc, char** argv) try {
  using namespace hlogn::workloads;
  const std::string_view device = argc == 4 ? argv[1] : "";
  if (device != "cpu" && !(with_cuda && device == "gpu")) {
    throw std::runtime_error(
        "give cpu or (in a CUDA build) gpu, the coefficients and the profiles");
  }
  const radiation::Coefficients coefficients = radiation::read_coefficients(argv[2]);
  const radiation::Profiles profiles = radiation::read_profiles(argv[3], coefficients);
  if (device == "cpu") radiation::time_cpu_variants(coefficients, profiles);
  if constexpr (with_cuda) {
    if (device == "gpu") radiation::time_gpu_variants(coefficients, profiles);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench-radiation: %s\n", error.what());
  return 1;
}
