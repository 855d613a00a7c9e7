#include "radiation/longwave.hpp"

#include <stdexcept>

#include "radiation/cpu.hpp"

namespace hlogn::workloads::radiation {

template <class Real>
Longwave<Real>::Longwave(const Coefficients& coefficients, const Profiles& profiles,
                         const LongwaveOptions& options)
    : options_(options), tables_(coefficients, profiles), host_(tables_.view()) {
  if constexpr (with_cuda) {
    if (options.gpu) device_ = copy_to_gpu(tables_);
  }
}

template <class Real>
void Longwave<Real>::cpu(Range columns, const Real* in, Real* out) const {
  with_isa(options_.isa, [&] { solve_on_core(host_, columns, in, out); });
}

template <class Real>
void Longwave<Real>::gpu(Range columns, const loops::GpuLaunch& launch, const Real* in,
                         Real* out) const {
  if (!device_) throw std::logic_error("the radiation tables were not copied to a GPU");
  if constexpr (with_cuda) {
    const int most_blocks = launch.confined ? launch.blocks : std::numeric_limits<int>::max();
    solve_on_gpu(*device_, columns, launch.stream, in, out, most_blocks);
  }
}

template class Longwave<float>;
template class Longwave<double>;

}  // namespace hlogn::workloads::radiation
