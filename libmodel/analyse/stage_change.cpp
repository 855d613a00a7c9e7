#include "analyse/stage_change.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <hlogn/stage_cost.hpp>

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

constexpr double kFarOut = 1e15;

/// Where any of the curves switches, and where the last two cross.
std::set<double> bends_of(std::initializer_list<const Curve*> curves) {
  std::set<double> bends;
  for (const Curve* curve : curves) {
    for (const Range& range : curve->ranges) {
      bends.insert(range.from);
      if (curve->range_at(range.measured_to + 1).from == range.measured_to)
        bends.insert(std::max(range.measured_to + 1, range.from));
    }
  }
  for (const double from : std::set(bends)) {
    const Range& a = curves.end()[-2]->range_at(from);
    const Range& b = curves.end()[-1]->range_at(from);
    const double meet = from + (a.at(from) - b.at(from)) / (b.per_byte.value - a.per_byte.value);
    if (meet > from && meet < kFarOut / 2) bends.insert(meet);
  }
  return bends;
}

/// A line between each two bends of `curves`, through `value` at its two ends. Where that falls, it
/// is level at the lower. Its doubts are those of the first curve.
Curve pointwise(std::initializer_list<const Curve*> curves, auto value) {
  const std::set<double> starts = bends_of(curves);
  const Curve& like = **curves.begin();
  Curve result{.spread = like.spread, .origin = like.origin};
  for (auto start = starts.begin(); start != starts.end(); ++start) {
    const double from = *start;
    const double to =
        std::next(start) == starts.end() ? kFarOut : std::nextafter(*std::next(start), 0);
    const double slope = std::max((value(to) - value(from)) / (to - from), 0.0);
    const Range& own = like.range_at(from);
    result.ranges.push_back({from,
                             std::min(own.measured_to, to),
                             {std::min(value(from), value(to)), own.base.sigma},
                             {slope, own.per_byte.sigma},
                             own.correlation});
  }
  return result;
}

/// An overhead that grows about as the message's time does is spent waiting for the wire, as in a
/// blocking send over TCP, or is itself the way, as in shared memory.
bool follows_wire(const Stage& stage, const Curve& overhead, double bytes) {
  return overhead.range_at(bytes).per_byte.value > stage.time.ranges.back().per_byte.value / 2;
}

Curve feed_of(const Stage& stage) {
  return pointwise(
      {&stage.send_overhead, &stage.receive_overhead, &stage.time, &stage.gap}, [&](double bytes) {
        double own = 0;
        for (const Curve* overhead : {&stage.send_overhead, &stage.receive_overhead}) {
          if (!overhead->known()) continue;
          own =
              std::max(own, overhead->at(follows_wire(stage, *overhead, bytes) ? 1 : bytes).value);
        }
        const StageTerms terms(stage, bytes, false);
        return std::min({own, terms.alone.value, terms.own_period.value});
      });
}

/// Writes out the curves that the cost layer derives from others, so that they no longer follow.
void pin_stand_ins(Stage& stage) {
  if (stage.feed.known()) return;
  const Stage before = stage;
  if (!stage.gap.known()) {
    stage.gap = stage.time;
    stage.gap.measured.clear();
    for (Range& range : stage.gap.ranges) {
      const double hidden = std::min(stage.time.ranges.front().base.value, range.base.value) / 2;
      range.base = {range.base.value - hidden, range.base.sigma + hidden / 2};
    }
  }
  const Curve overhead = Curve::line(stage.time.ranges.front().base * 0.25, {}, {});
  if (!stage.send_overhead.known()) stage.send_overhead = overhead;
  if (!stage.receive_overhead.known() && stage.kind == Stage::Kind::Message) {
    stage.receive_overhead = overhead;
  }
  Stage measured = stage;
  measured.send_overhead.origin =
      before.send_overhead.known() ? before.send_overhead.origin : Origin{Provenance::Measured};
  stage.feed = feed_of(measured);
  if (before.exchange.known() == before.duplex_gap.known()) return;
  const auto both_ways = [&](Estimate StageTerms::* term) {
    return [&before, term](double bytes) { return (StageTerms(before, bytes, true).*term).value; };
  };
  if (before.exchange.known()) {
    stage.duplex_gap =
        pointwise({&stage.gap, &stage.time, &stage.exchange}, both_ways(&StageTerms::own_period));
  } else {
    stage.exchange =
        pointwise({&stage.time, &stage.gap, &stage.duplex_gap}, both_ways(&StageTerms::alone));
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
  if (name == "O") return stage.feed.ranges.back().per_byte.value;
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
    for (Curve* curve : gaps) scale_fixed(*curve, factor);
  } else if (name == "O") {
    if (stage.feed.ranges.back().per_byte.value == 0) return;
    for (Curve* curve : {&stage.send_overhead, &stage.receive_overhead, &stage.feed}) {
      reshape(*curve, std::identity{}, factor);
    }
  } else if (name == "L") {
    // A protocol's handshakes are latencies too.
    const auto longer = [&](double fixed) {
      return fixed + (factor - 1) * std::max(fixed - both, 0.0);
    };
    for (Curve* curve : times) reshape(*curve, longer, 1);
  } else if (name == "o") {
    delay_stage(stage, (factor - 1) * both);
    for (Curve* curve : {&stage.send_overhead, &stage.receive_overhead, &stage.feed})
      scale_fixed(*curve, factor);
  } else {
    for (Curve* curve : times) scale_fixed(*curve, factor);
    // A small message that is to be quicker than its overhead has a shorter one.
    const double room = stage.time.ranges.front().base.value / stage.feed.ranges.front().base.value;
    if (room < 1) scale_fixed(stage.feed, room);
  }
}

void delay_stage(Stage& stage, double seconds) {
  pin_stand_ins(stage);
  for (Curve* curve : {&stage.time, &stage.exchange}) {
    reshape(*curve, [&](double fixed) { return fixed + seconds; }, 1);
  }
}

}  // namespace hlogn
