#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>

#include <hlogn/platform/error.hpp>
#include <hlogn/platform/gpu.hpp>
#include <hlogn/platform/json_line.hpp>
#include <hlogn/platform/timer.hpp>

#include "radiation/flux_file.hpp"
#include "radiation/request.hpp"
#include "radiation/share.hpp"

namespace hlogn::workloads::radiation {
namespace {

using platform::InputError;

struct Run {
  const Request& request;
  const Coefficients& coefficients;
  const Profiles& profiles;
  std::int64_t columns = 0;
  int threads = 1;
  std::optional<platform::Gpu> gpu;
};

/// Every output must be finite, every repeat of a profile must have the bits of the first, and so
/// must a sample that this thread solves again. Throws otherwise.
template <class Real>
void verify(const Run& run, const Longwave<Real>& body, const Real* in, const Real* out) {
  const Layout& at = body.layout();
  const std::int64_t distinct = std::min(run.columns, run.profiles.columns());
  const std::int64_t sample_step = divide_up(distinct, 8);
  std::vector<Real> again(at.outputs());
  for (std::int64_t c = 0; c < run.columns; ++c) {
    const Real* result = out + c * at.outputs();
    const Real* expected = out + c % distinct * at.outputs();
    const auto finite = [&](const Real* values) {
      return std::all_of(values, values + at.outputs(), [](Real x) { return std::isfinite(x); });
    };
    if (c < distinct && (c % sample_step == 0 || !finite(result))) {
      body.cpu({0, 1}, in + c * at.inputs, again.data());
      expected = again.data();
      if (!finite(expected)) {
        throw InputError("column " + std::to_string(c) + " has no finite result",
                         "use --precision double, thicker layers, or values nearer the tables");
      }
    }
    if (!std::equal(result, result + at.outputs(), expected)) {
      throw std::runtime_error("verification failed: column " + std::to_string(c) +
                               " differs between two solutions, so no time is reported. Suspect "
                               "the hardware, or compiler flags such as -ffast-math");
    }
  }
}

template <class Real>
void report(const Run& run, const Real* out, double seconds) {
  const Layout& at = run.profiles.layout;
  const auto mean = [&](int offset) {
    double sum = 0;
    for (std::int64_t c = 0; c < run.columns; ++c) sum += out[c * at.outputs() + offset];
    return sum / run.columns;
  };
  const double up = mean(at.flux_up());
  const double down = mean(at.flux_down() + at.layers);
  const std::string mode(mode_names[static_cast<int>(run.request.mode)]);
  const char* precision = run.request.single ? "single" : "double";
  if (!run.request.json) {
    std::printf("radiation, mode %s, %s precision: verified, %.4g s\n", mode.c_str(), precision,
                seconds);
    std::printf("  columns              %s, of %d layers and %d g-points; %.4g a second\n",
                std::to_string(run.columns).c_str(), at.layers, run.coefficients.points,
                run.columns / seconds);
    std::printf("  up at the top        %.3f W/m², mean\n", up);
    std::printf("  down at the surface  %.3f W/m², mean\n", down);
    return;
  }
  platform::JsonLine line;
  line.add("format", "hlogn-radiation-run")
      .add("version", 1)
      .add("mode", mode)
      .add("precision", precision)
      .add("threads", run.threads)
      .add("columns", run.columns)
      .add("layers", at.layers)
      .add("g_points", run.coefficients.points)
      .add("verified", true)
      .add("seconds", seconds)
      .add("mean_up_at_top", up)
      .add("mean_down_at_surface", down)
      .add("cpu", platform::cpu_model())
      .add("isa", name_of(run.request.isa));
  if (run.gpu) line.add("gpu", run.gpu->name);
  line.print();
}

template <class Real>
void solve(const Run& run) {
  const Request& request = run.request;
  const Layout& at = run.profiles.layout;
  const double bytes = 1.0 * run.columns * sizeof(Real) *
                       (at.inputs + at.outputs() + (request.out ? at.levels() : 0));
  if (const double free = platform::available_memory_bytes(); bytes > free) {
    throw InputError(std::to_string(run.columns) + " columns need " + show(std::ceil(bytes / 1e9)) +
                         " GB of memory, and " + show(std::floor(free / 1e9)) + " GB is free",
                     "give fewer --columns");
  }
  LongwaveOptions options{.isa = request.isa, .gpu = run.gpu.has_value()};
  options.gpu_blocks = request.gpu_blocks.value_or(options.gpu_blocks);
  const Longwave<Real> body(run.coefficients, run.profiles, options);
  const PageArray<Real> in(run.columns * at.inputs);
  const PageArray<Real> out(run.columns * at.outputs());
  for (std::int64_t c = 0; c < run.columns; ++c) {
    std::copy_n(&run.profiles.values[c % run.profiles.columns() * at.inputs], at.inputs,
                in.data() + c * at.inputs);
  }

  ShareOptions sharing{.threads = run.threads, .gpu = options.gpu};
  sharing.gpu_columns = request.gpu_columns.value_or(sharing.gpu_columns);
  const auto solve_all = share_columns(body, in.span(), out.span(), sharing);
  for (int repeat = 0; repeat < request.repeats; ++repeat) {
    std::ranges::fill(out.span(), std::numeric_limits<Real>::quiet_NaN());
    const platform::Timer timer;
    solve_all();
    const double seconds = timer.seconds();
    verify(run, body, in.data(), out.data());
    report(run, out.data(), seconds);
  }
  if (request.out) {
    write_fluxes<Real>(*request.out, run.profiles, out.span(),
                       request.coefficients.substr(request.coefficients.rfind('/') + 1));
  }
}

int run_on(const platform::Communicator& world, const std::vector<std::string>& arguments) {
  const std::optional<Request> request = read_request(arguments);
  if (!request) {
    if (world.rank() == 0) std::fputs(usage_text, stdout);
    return 0;
  }
  if (world.size() > 1) throw InputError("this program runs on one rank", "use --mode openmp");
  if (request->out) check_writable(*request->out);
  const platform::CoreShare cores = platform::claim_cores(world);
  const auto gpu = request->wants_gpu() ? platform::select_gpu(world, cores) : std::nullopt;
  if (request->wants_gpu() && !gpu) {
    throw InputError("this --mode needs a GPU: " + platform::why_no_gpu(),
                     "use --mode mpi or openmp");
  }
  const Coefficients coefficients = read_coefficients(request->coefficients);
  const Profiles profiles = profiles_for(*request, coefficients);
  for (const std::string& note : profiles.notes) {
    std::fprintf(stderr, "hlogn-radiation: note: %s\n", note.c_str());
  }
  const Run run{*request,
                coefficients,
                profiles,
                request->columns.value_or(profiles.columns()),
                request->threads.value_or(cores.threads()),
                gpu};
  platform::pin_threads(cores, run.threads);
  (request->single ? solve<float> : solve<double>)(run);
  return 0;
}

}  // namespace
}  // namespace hlogn::workloads::radiation

int main(int argc, char** argv) {
  return hlogn::platform::run_main(argc, argv, hlogn::workloads::radiation::run_on);
}
