// Each collective algorithm, written once as rounds.

#include <algorithm>
#include <array>
#include <bit>

#include <fmt/format.h>

#include <hlogn/error.hpp>
#include <hlogn/rounds.hpp>

namespace hlogn {
namespace {

using Pattern = Round::Pattern;
using Rounds = std::vector<Round>;
using Count = std::int64_t;

Count power_of_two_below(Count n) { return std::bit_floor(static_cast<std::uint64_t>(n)); }

Rounds operator+(Rounds first, const Rounds& then) {
  first.insert(first.end(), then.begin(), then.end());
  return first;
}

/// Turns a broadcast into a reduction, a scatter into a gather, and so on.
Rounds backwards(Rounds rounds, bool reduces) {
  std::ranges::reverse(rounds);
  for (Round& round : rounds) {
    round.reversed = !round.reversed;
    round.reduces = reduces;
  }
  return rounds;
}

/// From the root to everyone: the whole `bytes`, or if `divided`, `bytes` for each member.
Rounds binomial(Count n, double bytes, bool divided) {
  Rounds rounds;
  for (Count d = power_of_two_below(n - 1); d >= 1; d /= 2) {
    rounds.push_back({.pattern = Pattern::Pairs,
                      .members = n,
                      .distance = d,
                      .bytes = divided ? bytes * std::min(d, n - d) : bytes,
                      .period = 2 * d});
  }
  return rounds;
}

Rounds linear(Count n, double bytes) {
  return {{.pattern = Pattern::Root, .members = n, .bytes = bytes}};
}

Rounds ring(Count n, double block, bool reduces) {
  return {{.pattern = Pattern::Shift,
           .members = n,
           .bytes = block,
           .reduces = reduces,
           .repeats = n - 1}};
}

/// Everyone learns everyone's block; with no block, it is the dissemination barrier.
Rounds bruck(Count n, double block) {
  Rounds rounds;
  for (Count d = 1; d < n; d *= 2) {
    rounds.push_back({.pattern = Pattern::Shift,
                      .members = n,
                      .distance = d,
                      .bytes = block * std::min(d, n - d)});
  }
  return rounds;
}

/// Among a power of two of members; each round sends half as much as the last if `halving`.
Rounds butterfly(Count n, double bytes, bool halving) {
  Rounds rounds;
  for (Count d = 1; d < n; d *= 2) {
    if (halving) bytes /= 2;
    rounds.push_back({.members = n, .distance = d, .bytes = bytes, .reduces = true});
  }
  return rounds;
}

/// Hands `bytes` to each member beyond the largest power of two, which sat the butterfly out.
Rounds unfold(Count n, double bytes) {
  const Count core = power_of_two_below(n);
  if (core == n) return {};
  return {{.pattern = Pattern::Pairs,
           .members = n,
           .distance = core,
           .bytes = bytes,
           .period = n,
           .width = n - core}};
}

Rounds fold(Count n, double bytes) { return backwards(unfold(n, bytes), true); }
Rounds halving(Count n, double bytes) { return butterfly(power_of_two_below(n), bytes, true); }

Rounds recursive_doubling(Count n, double bytes) {
  return fold(n, bytes) + butterfly(power_of_two_below(n), bytes, false) + unfold(n, bytes);
}

Rounds reduce_then_bcast(Count n, double bytes) {
  return backwards(binomial(n, bytes, false), true) + binomial(n, bytes, false);
}

Rounds bruck_alltoall(Count n, double block) {
  Rounds rounds = bruck(n, 0);
  for (Round& round : rounds) {
    // The blocks whose index has this round's bit set.
    const Count d = round.distance;
    const Count blocks = n / (2 * d) * d + std::max<Count>(n % (2 * d) - d, 0);
    round.bytes = block * blocks;
  }
  return rounds;
}

Rounds doubling_allgather(Count n, double block) {
  if (power_of_two_below(n) != n) return bruck(n, block);
  Rounds rounds = bruck(n, block);
  for (Round& round : rounds) round.pattern = Pattern::Xor;
  return rounds;
}

struct Algorithm {
  std::string_view collective;
  std::string_view name;
  Rounds (*rounds)(Count members, double bytes);
};

constexpr auto kAlgorithms = std::to_array<Algorithm>({
    {"barrier", "recursive_doubling", [](Count n, double) { return recursive_doubling(n, 0); }},
    {"barrier", "bruck", [](Count n, double) { return bruck(n, 0); }},
    {"barrier", "tree", [](Count n, double) { return reduce_then_bcast(n, 0); }},
    {"barrier", "linear",
     [](Count n, double) { return backwards(linear(n, 0), false) + linear(n, 0); }},

    {"bcast", "binomial", [](Count n, double m) { return binomial(n, m, false); }},
    {"bcast", "linear", linear},
    {"bcast", "scatter_allgather",
     [](Count n, double m) { return binomial(n, m / n, true) + doubling_allgather(n, m / n); }},

    {"reduce", "binomial",
     [](Count n, double m) { return backwards(binomial(n, m, false), true); }},
    {"reduce", "linear", [](Count n, double m) { return backwards(linear(n, m), true); }},
    {"reduce", "rabenseifner",
     [](Count n, double m) {
       const Count core = power_of_two_below(n);
       return fold(n, m) + halving(n, m) + backwards(binomial(core, m / core, true), false);
     }},

    {"allreduce", "recursive_doubling", recursive_doubling},
    {"allreduce", "rabenseifner",
     [](Count n, double m) {
       return fold(n, m) + halving(n, m) + backwards(halving(n, m), false) + unfold(n, m);
     }},
    {"allreduce", "ring",
     [](Count n, double m) { return ring(n, m / n, true) + ring(n, m / n, false); }},
    {"allreduce", "nonoverlapping", reduce_then_bcast},

    {"allgather", "recursive_doubling", doubling_allgather},
    {"allgather", "bruck", bruck},
    {"allgather", "ring", [](Count n, double m) { return ring(n, m, false); }},

    {"alltoall", "linear",
     [](Count n, double m) { return Rounds{{.pattern = Pattern::All, .members = n, .bytes = m}}; }},
    {"alltoall", "bruck", bruck_alltoall},
    {"alltoall", "pairwise",
     [](Count n, double m) {
       Rounds rounds = ring(n, m, false);
       rounds.front().distance_step = 1;
       return rounds;
     }},

    {"reduce_scatter", "recursive_halving",
     [](Count n, double m) { return fold(n, m) + halving(n, m) + unfold(n, m / n); }},
    {"reduce_scatter", "ring", [](Count n, double m) { return ring(n, m / n, true); }},

    {"gather", "binomial",
     [](Count n, double m) { return backwards(binomial(n, m, true), false); }},
    {"gather", "linear", [](Count n, double m) { return backwards(linear(n, m), false); }},

    {"scatter", "binomial", [](Count n, double m) { return binomial(n, m, true); }},
    {"scatter", "linear", linear},
});

}  // namespace

const std::vector<std::string>& collective_names() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    for (const Algorithm& algorithm : kAlgorithms) {
      if (all.empty() || all.back() != algorithm.collective) all.emplace_back(algorithm.collective);
    }
    return all;
  }();
  return names;
}

std::vector<std::string> algorithms_of(std::string_view collective) {
  std::vector<std::string> names;
  for (const Algorithm& algorithm : kAlgorithms) {
    if (algorithm.collective == collective) names.emplace_back(algorithm.name);
  }
  return names;
}

std::vector<Round> collective_rounds(std::string_view collective, std::string_view algorithm,
                                     std::int64_t members, double bytes) {
  for (const Algorithm& candidate : kAlgorithms) {
    if (candidate.collective == collective && candidate.name == algorithm) {
      return members < 2 ? Rounds{} : candidate.rounds(members, bytes);
    }
  }
  const std::vector<std::string> known = algorithms_of(collective);
  if (known.empty()) {
    throw InputError("unknown collective " + in_quotes(collective),
                     suggest(collective, collective_names()));
  }
  throw InputError(fmt::format("{} has no algorithm {}", collective, in_quotes(algorithm)),
                   suggest(algorithm, known));
}

}  // namespace hlogn
