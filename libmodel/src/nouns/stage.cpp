#include <algorithm>
#include <cmath>

#include <hlogn/stage.hpp>

namespace hlogn {
namespace {

double on_the_wire(const Stage& stage, double bytes) {
  bytes = std::max(bytes, 1.0);
  return stage.packet_bytes > 0 ? std::ceil(bytes / stage.packet_bytes) * stage.packet_bytes
                                : bytes;
}

/// Without a measured stream, g lies between nothing and a small message's whole time.
Estimate one_way_period(const Stage& stage, double bytes) {
  if (stage.gap.known()) return stage.gap.at(bytes);
  const Estimate alone = stage.time.at(bytes);
  const double hidden = std::min(stage.time.at(1).value, alone.value) / 2;
  return {alone.value - hidden, alone.sigma + hidden / 2};
}

/// What traffic in the other direction adds to a lone message (`first`) or to a stream's period.
/// Each measured excess stands in for the other; with neither, the link is full duplex.
double duplex_excess(const Stage& stage, double bytes, bool first) {
  if (stage.exchange.known() && (first || !stage.duplex_gap.known())) {
    return std::max(stage.exchange.at(bytes).value - stage.time.at(bytes).value, 0.0);
  }
  if (!stage.duplex_gap.known()) return 0;
  return std::max(stage.duplex_gap.at(bytes).value - one_way_period(stage, bytes).value, 0.0);
}

/// Unless many flows were measured, they share the rate of one flow of large messages.
Estimate shared_period(const Stage& stage, double bytes) {
  if (stage.shared_gap.known()) return stage.shared_gap.at(bytes);
  const Curve& stream = stage.gap.known() ? stage.gap : stage.time;
  const Estimate wire = stream.ranges.back().per_byte * bytes;
  constexpr double kAssumedSigma = 0.15;
  return {wire.value, wire.sigma + kAssumedSigma * wire.value};
}

Estimate own_period(const Stage& stage, double bytes, bool both_ways) {
  const Estimate period = one_way_period(stage, bytes);
  return both_ways ? period * (1 + duplex_excess(stage, bytes, false) / period.value) : period;
}

}  // namespace

Estimate Stage::period(const Load& load) const {
  const double bytes = on_the_wire(*this, load.bytes);
  const Estimate own = own_period(*this, bytes, load.both_ways);
  if (!shared || load.flows <= 1) return own;
  const Estimate one_way = one_way_period(*this, bytes);
  const Estimate each = std::min(shared_period(*this, bytes), one_way);
  return std::max(own, each * (load.flows * own.value / one_way.value));
}

Estimate Stage::transfer(const Load& load) const {
  const double bytes = on_the_wire(*this, load.bytes);
  Estimate first = time.at(bytes);
  if (load.both_ways) {
    first = exchange.known() ? exchange.at(bytes)
                             : first * (1 + duplex_excess(*this, bytes, true) / first.value);
  }
  if (load.count <= 1 && (!shared || load.flows <= 1)) return first;
  // Every message takes one contended period; the first already holds an uncontended one.
  const Estimate each = period(load);
  const double periods = load.count - own_period(*this, bytes, load.both_ways).value / each.value;
  return first + each * periods;
}

double Stage::busy(const Load& load) const {
  const double bytes = on_the_wire(*this, load.bytes);
  const double unmeasured = time.at(1).value / 4;
  const double send = send_overhead.known() ? send_overhead.at(bytes).value : unmeasured;
  const double receive = kind == Kind::Copy         ? 0
                         : receive_overhead.known() ? receive_overhead.at(bytes).value
                                                    : unmeasured;
  const double each = load.both_ways ? send + receive : std::max(send, receive);
  return std::min(each * load.count, transfer(load).value);
}

std::optional<Estimate> Stage::latency(double from) const {
  if (!send_overhead.known() || (kind == Kind::Message && !receive_overhead.known())) {
    return std::nullopt;
  }
  // Fixed parts only: an overhead's per-byte part runs alongside the bytes on the wire.
  const auto fixed_part = [from](const Curve& curve) -> Estimate {
    if (!curve.known()) return {};
    const Range& range = curve.range_at(from);
    const double back = range.from - 1;
    return {std::max(range.at(1), 0.0), std::hypot(range.base.sigma, back * range.per_byte.sigma)};
  };
  const Estimate whole = fixed_part(time);
  const Estimate send = fixed_part(send_overhead);
  const Estimate receive = fixed_part(receive_overhead);
  return Estimate{std::max(whole.value - send.value - receive.value, 0.0),
                  std::hypot(whole.sigma, send.sigma, receive.sigma)};
}

}  // namespace hlogn
