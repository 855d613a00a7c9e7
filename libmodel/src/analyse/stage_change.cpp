#include "analyse/stage_change.hpp"

#include <algorithm>

namespace hlogn {
namespace {

/// What a range's time at its start owes to nothing that grows with the size.
double fixed_part(const Curve& curve, const Range& range) {
  const double base = range.base.value;
  return std::clamp(range.at(1), std::min(curve.ranges.front().base.value, base), base);
}

/// Gives each range the fixed part that `change` makes of its own, and scales the rest.
void reshape(Curve& curve, auto change, double per_byte_factor) {
  curve.measured.clear();
  const Curve before = curve;
  for (Range& range : curve.ranges) {
    const double fixed = fixed_part(before, range);
    const double base = change(fixed) + (range.base.value - fixed) * per_byte_factor;
    constexpr double kLeastPart = 1e-9;
    range.base = range.base * std::max(base / range.base.value, kLeastPart);
    range.per_byte = range.per_byte * per_byte_factor;
  }
}

void scale_fixed(Curve& curve, double factor) {
  reshape(curve, [&](double fixed) { return fixed * factor; }, 1);
}

/// Writes out the curves that Stage derives from `time`, so that they no longer follow it.
void pin_stand_ins(Stage& stage) {
  const Estimate small = stage.time.ranges.front().base;
  const Curve overhead = Curve::line(small * 0.25, {}, {});
  if (!stage.send_overhead.known()) stage.send_overhead = overhead;
  if (!stage.receive_overhead.known() && stage.kind == Stage::Kind::Message) {
    stage.receive_overhead = overhead;
  }
  if (stage.gap.known()) return;
  stage.gap = stage.time;
  stage.gap.measured.clear();
  for (Range& range : stage.gap.ranges) {
    const double hidden = std::min(small.value, range.base.value) / 2;
    range.base = {range.base.value - hidden, range.base.sigma + hidden / 2};
  }
}

/// Both sides together, which cannot be more than the whole time.
double overheads(const Stage& stage) {
  const double receive = stage.receive_overhead.known() ? stage.receive_overhead.at(1).value : 0;
  return std::min(stage.send_overhead.at(1).value + receive, stage.time.at(1).value);
}

}  // namespace

double stage_parameter(Stage stage, std::string_view name) {
  pin_stand_ins(stage);
  const double per_byte = stage.time.ranges.back().per_byte.value;
  if (name == "latency") return stage.time.at(1).value;
  if (name == "L") return stage.time.at(1).value - overheads(stage);
  if (name == "o") return overheads(stage) / (stage.kind == Stage::Kind::Message ? 2 : 1);
  if (name == "g") return stage.gap.at(1).value;
  return name == "G" ? per_byte : 1 / per_byte;
}

void scale_stage(Stage& stage, std::string_view name, double factor) {
  pin_stand_ins(stage);
  const double both = overheads(stage);
  const auto times = {&stage.time, &stage.exchange};
  const auto gaps = {&stage.gap, &stage.duplex_gap, &stage.shared_gap};
  if (name == "G" || name == "bandwidth") {
    for (const auto& curves : {times, gaps}) {
      for (Curve* curve : curves)
        reshape(*curve, std::identity{}, name == "G" ? factor : 1 / factor);
    }
  } else if (name == "g") {
    // A stream goes no faster than a thread can feed it.
    const double least = std::min(stage_parameter(stage, "o") / stage.gap.at(1).value, 1.0);
    for (Curve* curve : gaps) scale_fixed(*curve, std::max(factor, least));
  } else if (name == "L") {
    // A protocol's handshakes are latencies too.
    const auto longer = [&](double fixed) {
      return fixed + (factor - 1) * std::max(fixed - both, 0.0);
    };
    for (Curve* curve : times) reshape(*curve, longer, 1);
  } else if (name == "o") {
    delay_stage(stage, (factor - 1) * both);
    for (Curve* curve : {&stage.send_overhead, &stage.receive_overhead})
      scale_fixed(*curve, factor);
    const double excess = stage_parameter(stage, "o") - stage.gap.at(1).value;
    if (factor > 1 && excess > 0) reshape(stage.gap, [&](double g) { return g + excess; }, 1);
  } else {
    for (Curve* curve : times) scale_fixed(*curve, factor);
  }
}

void delay_stage(Stage& stage, double seconds) {
  pin_stand_ins(stage);
  for (Curve* curve : {&stage.time, &stage.exchange}) {
    reshape(*curve, [&](double fixed) { return fixed + seconds; }, 1);
  }
}

}  // namespace hlogn
