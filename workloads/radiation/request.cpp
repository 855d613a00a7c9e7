#include "radiation/request.hpp"

#include <sys/stat.h>

#include <hlogn/platform/error.hpp>
#include <hlogn/platform/options.hpp>

namespace hlogn::workloads::radiation {

using platform::InputError;

const char* const usage_text =
    R"(Clear-sky long-wave fluxes and heating rates, by the RRTMGP scheme.

Usage: hlogn-radiation [OPTION...]

  --coefficients FILE  rrtmgp-gas-lw-g256.nc or -g128.nc, from conda-forge's rte_rrtmgp
                       (default: $HLOGN_RRTMGP_COEFFICIENTS, then the one under $CONDA_PREFIX)
  --profiles FILE      netCDF, laid out like RFMIP's or CKDMIP's (default: a standard atmosphere)
  --layers L           the standard atmosphere's layers (default 60)
  --without GAS,...    take these gases, such as co2, as absent
  --extrapolate        accept temperatures and pressures beyond the tables
  --columns N          repeat the profiles, or cut them, to N columns
  --out FILE           write the fluxes and heating rates as netCDF
  --precision P        double (the default) or single
  --mode mpi           one thread a rank (the default)
         openmp        several threads a rank
         cuda          one thread and a GPU a rank
         hybrid        several threads, of which one drives a GPU
  --threads T          threads a rank (default: the rank's cores)
  --gpu-columns N      the columns in each block that is copied to the GPU
  --gpu-blocks N       confine every GPU kernel to N thread blocks
  --isa NAME           baseline, avx2 or avx512 (default: the processor's widest)
  --repeat R           run and verify the timed section R times
  --json               print one JSON line for each repeat

Exit status: 0 verified, 1 failed, 2 bad input.

Example: hlogn-radiation --profiles rfmip.nc --mode openmp --out fluxes.nc
)";

namespace {

bool same_file(const std::string& a, const std::string& b) {
  struct stat first{};
  struct stat second{};
  return stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace

std::optional<Request> read_request(const std::vector<std::string>& arguments) {
  const platform::Options options(
      arguments,
      {"--coefficients", "--profiles", "--layers", "--without", "--columns", "--out", "--precision",
       "--mode", "--threads", "--gpu-columns", "--gpu-blocks", "--isa", "--repeat"},
      {"--extrapolate", "--json", "--help"});
  if (options.has("--help")) return std::nullopt;
  constexpr std::string_view precisions[] = {"double", "single"};
  Request request{
      .profiles = options.text("--profiles"),
      .out = options.text("--out"),
      .reading = {options.has("--extrapolate"), options.list("--without")},
      .layers = static_cast<int>(options.integer("--layers", 1, most_layers).value_or(60)),
      .columns = options.integer("--columns", 1, 1000000000000),
      .single = options.choice("--precision", precisions) == 1,
      .mode = static_cast<Mode>(options.choice("--mode", mode_names).value_or(0)),
      .threads = options.integer("--threads", 1, 4096),
      .isa = static_cast<Isa>(
          options.choice("--isa", isa_names).value_or(static_cast<std::size_t>(best_isa()))),
      .gpu_blocks = options.integer("--gpu-blocks", 1, 65535),
      .gpu_columns = options.integer("--gpu-columns", 1, 1000000000),
      .repeats = static_cast<int>(options.integer("--repeat", 1, 1000000).value_or(1)),
      .json = options.has("--json"),
  };
  if (request.profiles && options.has("--layers")) {
    throw InputError("--layers is for the standard atmosphere", "drop it, or --profiles");
  }
  if (request.isa > best_isa()) {
    throw InputError("this processor has no " + std::string(name_of(request.isa)), "drop --isa");
  }
  if (request.mode == Mode::mpi || request.mode == Mode::cuda) {
    if (request.threads.value_or(1) > 1) {
      throw InputError(
          "--mode " + options.text("--mode").value_or("mpi") + " runs one thread a rank",
          "drop --threads, or use --mode openmp or hybrid");
    }
    request.threads = 1;
  }
  request.coefficients = find_coefficients(options.text("--coefficients"));
  if (request.out && (same_file(*request.out, request.coefficients) ||
                      same_file(*request.out, request.profiles.value_or("")))) {
    throw InputError("--out would replace the input " + *request.out, "give another name");
  }
  return request;
}

Profiles profiles_for(const Request& request, const Coefficients& coefficients) {
  const std::span gases = std::span(coefficients.gases).subspan(1);
  for (const std::string& gas : request.reading.without) {
    if (std::ranges::count(gases, gas) > 0) continue;
    std::string remedy = "the gases are";
    for (const std::string& known : gases) remedy += ' ' + known;
    throw InputError("--without cannot be \"" + gas + '"', remedy);
  }
  return request.profiles ? read_profiles(*request.profiles, coefficients, request.reading)
                          : standard_atmosphere(request.layers, coefficients, request.reading);
}

}  // namespace hlogn::workloads::radiation
