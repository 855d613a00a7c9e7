// Only a CUDA build defines these.
#pragma once

#include <memory>

#include <hlogn/loops/body.hpp>

#include "common/range.hpp"
#include "radiation/tables.hpp"

namespace hlogn::workloads::radiation {

/// A view of a copy on the current device. The copy lives as long as the pointer.
template <class Real>
[[nodiscard]] std::shared_ptr<const TableView<Real>> copy_to_gpu(const Tables<Real>& tables);

/// Enqueues one kernel of at most `most_blocks` blocks. All that it reads is on the device.
template <class Real>
void solve_on_gpu(const TableView<Real>& tables, Range columns, CUstream_st* stream, const Real* in,
                  Real* out, int most_blocks);

}  // namespace hlogn::workloads::radiation
