#include "ep/cpu.hpp"

#include "ep/pair.hpp"

namespace hlogn::workloads::ep {
namespace {

// Lane i takes the pairs i, i + lanes, and so on: several vectors' worth, to hide latency.
constexpr int lanes = 64;

#ifdef FP_FAST_FMA
constexpr bool baseline_has_fma = true;
#else
constexpr bool baseline_has_fma = false;
#endif

/// The generator on centred doubles, which needs a fused multiply-add in hardware.
struct FusedStream {
  double number;
  static FusedStream at(std::uint64_t state) { return {centred(state)}; }
  [[nodiscard]] double value() const { return number; }
  [[nodiscard]] FusedStream after(std::uint64_t leap) const {
    return {advance(number, static_cast<double>(leap))};
  }
};

struct IntegerStream {
  std::uint64_t state;
  static IntegerStream at(std::uint64_t state) { return {state}; }
  [[nodiscard]] double value() const { return centred(state); }
  [[nodiscard]] IntegerStream after(std::uint64_t leap) const {
    return {random_product(state, leap)};
  }
};

template <class Stream>
class Lanes {
 public:
  explicit Lanes(std::int64_t first_pair) {
    for (int i = 0; i < lanes; ++i) streams_[i] = Stream::at(state_of_pair(first_pair + i));
  }

  Tally tally(std::int64_t pairs) {
    Tally tally;
    while (pairs > 0) {
      for (int round = 0; round < packed_limit && pairs > 0; ++round, pairs -= lanes) {
        take_round(static_cast<int>(std::min<std::int64_t>(pairs, lanes)));
      }
      for (int annulus = 0; annulus < annuli; ++annulus) {
        std::uint64_t count = 0;
        for (const PackedCounts counts : packed_) count += unpack(counts, annulus);
        tally.counts[annulus] += count;
      }
      std::ranges::fill(packed_, 0);
    }
    for (int i = 0; i < lanes; ++i) {
      tally.sum_x += sum_x_[i];
      tally.sum_y += sum_y_[i];
    }
    return tally;
  }

 private:
  /// One pair for each of the first `busy` lanes. As one loop this would be a chain of some 150
  /// cycles, too long for a core to overlap with the next; as three it keeps the divider busy.
  void take_round(int busy) {
    constexpr std::uint64_t next_round = random_leap(2 * lanes);
    alignas(64) double x[lanes], y[lanes], t[lanes];
    alignas(64) double exponent[lanes], s[lanes], inverse_t[lanes], factor[lanes];
    for (int i = 0; i < lanes; ++i) {
      x[i] = streams_[i].value();
      y[i] = streams_[i].after(random_multiplier).value();
      streams_[i] = streams_[i].after(next_round);
      t[i] = x[i] * x[i] + y[i] * y[i];
      const Reduced reduced = reduce(t[i]);
      exponent[i] = reduced.exponent;
      s[i] = reduced.s;
      inverse_t[i] = reduced.inverse_t;
    }
    for (int i = 0; i < lanes; ++i) factor[i] = polar_factor({exponent[i], s[i], inverse_t[i]});
    for (int i = 0; i < busy; ++i) {
      tally_pair(x[i], y[i], t[i], factor[i], sum_x_[i], sum_y_[i], packed_[i]);
    }
  }

  alignas(64) Stream streams_[lanes];
  alignas(64) double sum_x_[lanes] = {};
  alignas(64) double sum_y_[lanes] = {};
  alignas(64) PackedCounts packed_[lanes] = {};
};

template <class Stream>
Tally tally_lanes(Range pairs) {
  return Lanes<Stream>(pairs.begin).tally(pairs.size());
}

}  // namespace

Tally tally_on_cpu(Range pairs, Isa isa) {
  if (isa == Isa::baseline && !baseline_has_fma) return tally_lanes<IntegerStream>(pairs);
  return with_isa(isa, [pairs] { return tally_lanes<FusedStream>(pairs); });
}

}  // namespace hlogn::workloads::ep
