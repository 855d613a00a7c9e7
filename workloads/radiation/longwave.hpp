#pragma once

#include <memory>

#include <hlogn/loops/body.hpp>

#include "common/isa.hpp"
#include "common/range.hpp"
#include "radiation/gpu.hpp"
#include "radiation/tables.hpp"

namespace hlogn::workloads::radiation {

struct LongwaveOptions {
  Isa isa = best_isa();
  bool gpu = false;  ///< Copy the tables to the current device, for gpu().
};

/// The body of a loop over columns, for `float` or `double`. Column c reads from
/// in + c * layout().inputs and writes from out + c * layout().outputs(). Its result has the same
/// bits however the range is cut and whichever processor takes it. Thread-safe.
///
///   const Longwave<double> body(coefficients, profiles);
///   body.cpu({0, profiles.columns()}, profiles.values.data(), out.data());
template <class Real>
class Longwave {
 public:
  /// Of `profiles`, only the arrangement of a column matters.
  Longwave(const Coefficients& coefficients, const Profiles& profiles,
           const LongwaveOptions& options = {});

  [[nodiscard]] const Layout& layout() const { return host_.layout; }

  /// Solves the columns on the calling thread.
  void cpu(Range columns, const Real* in, Real* out) const;

  /// Enqueues the columns; `in` and `out` are on the device. Needs LongwaveOptions::gpu.
  void gpu(Range columns, const loops::GpuLaunch& launch, const Real* in, Real* out) const;

 private:
  LongwaveOptions options_;
  Tables<Real> tables_;
  TableView<Real> host_;
  std::shared_ptr<const TableView<Real>> device_;
};

}  // namespace hlogn::workloads::radiation
