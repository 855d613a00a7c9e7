#pragma once

#include <cstdint>

namespace hlogn::workloads::sweep {

/// The same step as main.cpp's, under a directive.
void step_by_directive(const double* now, const double* rate, double* next, std::int64_t n);

}  // namespace hlogn::workloads::sweep
