#include <algorithm>
#include <functional>

#include <hlogn/rounds.hpp>

namespace hlogn {
namespace {

using Pattern = Round::Pattern;

/// With twice as many columns as rows, pairs of neighbours are transposed as one.
std::int64_t transpose_partner(const Round& round, std::int64_t member) {
  const std::int64_t rows = round.distance;
  const std::int64_t span = round.members / (rows * rows);
  const std::int64_t cell = member / span;
  return span * (cell % rows * rows + cell / rows) + member % span;
}

std::int64_t xor_partner(const Round& round, std::int64_t member) {
  if (round.first == 0) return member ^ round.distance;
  const std::int64_t n = round.members;
  return (((member + n - round.first) % n ^ round.distance) + round.first) % n;
}

bool is_sender(const Round& round, std::int64_t member) {
  return member >= round.first && (member - round.first) % round.period < round.width;
}

/// Negative if nobody sends to `member`.
std::int64_t parent(const Round& round, std::int64_t member) {
  for (std::int64_t k = 1; k <= round.fanout; ++k) {
    if (is_sender(round, member - k * round.distance)) return member - k * round.distance;
  }
  return -1;
}

/// The member's number within its team; `members`, which sits out, if that team takes no part.
std::int64_t in_team(const Round& round, std::int64_t member) {
  if (round.stride > 1) {
    if (round.leaders_only && member % round.stride != 0) return round.members;
    member /= round.stride;
  }
  return round.team > 0 ? member % round.team : member;
}

/// How many messages go out of `member` in the pattern's own direction, or come into it.
std::int64_t degree(const Round& round, std::int64_t member, bool outward) {
  const std::int64_t n = round.members;
  member = in_team(round, member);
  if (member >= n || n < 2) return 0;
  switch (round.pattern) {
    case Pattern::Xor:
      return xor_partner(round, member) < n ? 1 : 0;
    case Pattern::Shift:
      return round.distance % n != 0 ? 1 : 0;
    case Pattern::Pairs:
      if (!outward) return parent(round, member) >= 0 ? 1 : 0;
      return is_sender(round, member) ? std::min(round.fanout, (n - 1 - member) / round.distance)
                                      : 0;
    case Pattern::Chain:
      return member + (outward ? 1 : 0) == (round.reversed ? n - round.distance : round.distance);
    case Pattern::Transpose:
      return transpose_partner(round, member) != member ? 1 : 0;
    case Pattern::Neighbours:
      return round.periodic || (member > 0 && member < n - 1) ? 2 : 1;
    case Pattern::Root:
      if (outward) return member == 0 ? n - 1 : 0;
      return member == 0 ? 0 : 1;
    case Pattern::All:
      return n - 1;
  }
  return 0;
}

std::int64_t peer_in_team(const Round& round, std::int64_t member, std::int64_t k, bool outward) {
  const std::int64_t n = round.members;
  const auto around = [&](std::int64_t by) { return (member + (outward ? by : n - by % n)) % n; };
  switch (round.pattern) {
    case Pattern::Xor:
      return xor_partner(round, member);
    case Pattern::Shift:
      return around(round.distance);
    case Pattern::Pairs:
      return outward ? member + (k + 1) * round.distance : parent(round, member);
    case Pattern::Chain:
      return outward ? member + 1 : member - 1;
    case Pattern::Transpose:
      return transpose_partner(round, member);
    case Pattern::Neighbours:
      return k == 0 && (round.periodic || member < n - 1) ? (member + 1) % n : (member + n - 1) % n;
    case Pattern::Root:
      return outward ? k + 1 : 0;
    case Pattern::All:
      return around(k + 1);
  }
  return 0;
}

std::int64_t peer(const Round& round, std::int64_t member, std::int64_t k, bool outward) {
  const std::int64_t own = in_team(round, member);
  return member + (peer_in_team(round, own, k, outward) - own) * round.stride;
}

}  // namespace

std::int64_t Round::sends(std::int64_t member) const { return degree(*this, member, !reversed); }
std::int64_t Round::receives(std::int64_t member) const { return degree(*this, member, reversed); }

std::int64_t Round::target(std::int64_t member, std::int64_t k) const {
  return peer(*this, member, k, !reversed);
}

std::int64_t Round::source(std::int64_t member, std::int64_t k) const {
  return peer(*this, member, k, reversed);
}

std::vector<std::int64_t> process_grid(std::int64_t ranks, int dimensions) {
  std::vector<std::int64_t> factors;
  for (std::int64_t prime = 2; prime * prime <= ranks; ++prime) {
    for (; ranks % prime == 0; ranks /= prime) factors.push_back(prime);
  }
  factors.push_back(ranks);
  std::ranges::reverse(factors);
  std::vector<std::int64_t> extents(dimensions, 1);
  for (const std::int64_t factor : factors) *std::ranges::min_element(extents) *= factor;
  std::ranges::sort(extents, std::greater{});
  return extents;
}

}  // namespace hlogn
