// Columns on one core.
#pragma once

#include <algorithm>
#include <memory>

#include "common/range.hpp"
#include "radiation/column.hpp"

namespace hlogn::workloads::radiation {

template <int Lanes>
struct Core {
  static constexpr int lanes = Lanes;
  static constexpr int padding = 0;

  template <class Body>
  static void each(int count, const Body& body) {
    for (int i = 0; i < count; ++i) body(i);
  }
  static void sync() {}
};

/// The columns that take each strip in turn, while its tables are in the cache.
inline constexpr int columns_together = 32;

/// Call it through with_isa(), in a target that has hlogn_radiation_flags.
template <int Lanes = strip_width, class Real>
void solve_on_core(const TableView<Real> tables, Range columns, const Real* in, Real* out,
                   std::int64_t together = columns_together) {
  using Solver = Column<Real, Core<Lanes>>;
  struct alignas(64) Line {
    std::byte bytes[64];
  };
  const std::size_t scratch_bytes = Solver::scratch_bytes(tables);
  const std::size_t state_bytes = Solver::state_bytes(tables);
  const auto memory = std::make_unique_for_overwrite<Line[]>(
      (scratch_bytes + std::min(together, columns.size()) * state_bytes) / sizeof(Line));
  auto* const scratch = reinterpret_cast<std::byte*>(memory.get());

  for (std::int64_t first = columns.begin; first < columns.end; first += together) {
    const std::int64_t end = std::min(first + together, columns.end);
    const auto column = [&](std::int64_t c) {
      return Solver(tables, in + c * tables.layout.inputs,
                    scratch + scratch_bytes + (c - first) * state_bytes, scratch);
    };
    for (std::int64_t c = first; c < end; ++c) column(c).start();
    for (int strip = 0; strip < tables.strip_count; ++strip) {
      for (std::int64_t c = first; c < end; ++c) column(c).add_strip(strip);
    }
    for (std::int64_t c = first; c < end; ++c) column(c).finish(out + c * tables.layout.outputs());
  }
}

}  // namespace hlogn::workloads::radiation
