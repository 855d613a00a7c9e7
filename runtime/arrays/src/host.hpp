// The host's counterparts of what an Accelerator does. They end before they return.
#pragma once

#include "accelerator.hpp"

namespace hlogn::arrays::detail {

void copy_on_host(const Box& to, const Box& from);
/// to += scale * from
void add_on_host(const Box& to, const Box& from, const Scalar& scale);
void scale_on_host(const Box& box, const Scalar& scale);
void fill_on_host(const Box& to, const Scalar& value);
[[nodiscard]] Blas& host_blas();
/// Tells OpenBLAS, if that is the BLAS, to use at most so many threads, unless the user has said.
void limit_blas_threads(int most);

}  // namespace hlogn::arrays::detail
