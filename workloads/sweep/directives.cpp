#include "sweep/directives.hpp"

namespace hlogn::workloads::sweep {

void step_by_directive(const double* now, const double* rate, double* next, std::int64_t n) {
#pragma hcpp parallel for map(to : now[0 : n * n] slice(1) halo(n), rate[0 : n * n] slice(1)) \
    map(from : next[0 : n * n] slice(1)) schedule(runtime) uniform
  for (std::int64_t i = n; i < n * n - n; ++i) {
    next[i] = now[i] + rate[i] * (now[i - 1] + now[i + 1] + now[i - n] + now[i + n] - 4 * now[i]);
  }
}

}  // namespace hlogn::workloads::sweep
