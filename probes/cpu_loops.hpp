// The loops that the CPU probe times, in the widest vector instructions that this CPU has.
#pragma once

#include <cstddef>

namespace hlogn::probes {

/// Runs `steps` rounds of independent multiply-adds, and returns the flops done. Throws if the
/// result is wrong.
double multiply_add(bool single_precision, std::size_t steps);

/// STREAM's triad: a = b + 3c.
void triad(double* a, const double* b, const double* c, std::size_t count);

}  // namespace hlogn::probes
