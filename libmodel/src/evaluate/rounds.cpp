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

/// How many messages go out of `member` in the pattern's own direction, or come into it.
std::int64_t degree(const Round& round, std::int64_t member, bool outward) {
  const std::int64_t n = round.members;
  if (member >= n || n < 2) return 0;
  switch (round.pattern) {
    case Pattern::Xor:
      return (member ^ round.distance) < n ? 1 : 0;
    case Pattern::Shift:
      return round.distance % n != 0 ? 1 : 0;
    case Pattern::Pairs: {
      const std::int64_t sender = outward ? member : member - round.distance;
      return sender >= 0 && sender % round.period < round.width && sender + round.distance < n ? 1
                                                                                               : 0;
    }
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

std::int64_t peer(const Round& round, std::int64_t member, std::int64_t k, bool outward) {
  const std::int64_t n = round.members;
  const auto around = [&](std::int64_t by) { return (member + (outward ? by : n - by % n)) % n; };
  switch (round.pattern) {
    case Pattern::Xor:
      return member ^ round.distance;
    case Pattern::Shift:
      return around(round.distance);
    case Pattern::Pairs:
      return outward ? member + round.distance : member - round.distance;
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
