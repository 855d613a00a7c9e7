#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <hlogn/program.hpp>

#include "simulate/ledger.hpp"

namespace hlogn {
namespace {

using Kind = Operation::Kind;

/// Each rank starts a round when its sends, receives and arithmetic of the one before are done.
/// An operation's number is its Kind.
class RoundsProgram : public Program {
 public:
  RoundsProgram(std::vector<Round> rounds, Rank ranks, double chunk_bytes)
      : rounds_(std::move(rounds)), chunk_bytes_(chunk_bytes) {
    double in_all = 0;
    double at_once = 0;
    for (const Round& round : rounds_) {
      // Near enough for a limit: a root sends to many, and the rest do as the second rank does.
      const double others = round.pattern == Round::Pattern::Chain ? 0 : ranks - 1.0;
      const double messages =
          pieces(round) * (round.sends(0) + others * std::max<double>(round.sends(1), 1));
      in_all += messages * round.repeats;
      at_once = std::max(at_once, messages);
    }
    require_messages(in_all, at_once);
    positions_.resize(ranks);
  }

  [[nodiscard]] Rank ranks() const override { return static_cast<Rank>(positions_.size()); }
  void begin(Rank rank, Ready& ready) override { enter(rank, ready); }

  void done(Rank rank, std::uint32_t id, Ready& ready) override {
    Position& at = positions_[rank];
    if (--at.pending > 0) return;
    if (const Round& round = rounds_[at.round];
        round.reduces && round.bytes > 0 && static_cast<Kind>(id) != Kind::Combine) {
      add(Kind::Combine, rank, rank, current(at).receives(rank), round.bytes, ready);
      if (at.pending > 0) return;
    }
    advance(at, 1);
    enter(rank, ready);
  }

  [[nodiscard]] Rank next_peer(const Operation& row) const override {
    const Round round = current(positions_[row.rank]);
    const auto each = static_cast<std::int64_t>(pieces(round));
    return static_cast<Rank>(
        round.target(row.rank, round.sends(row.rank) - 1 - (row.count - 1) / each));
  }

  [[nodiscard]] std::string describe(Rank rank, std::uint32_t id) const override {
    if (static_cast<Kind>(id) == Kind::Send) return "a send";
    return fmt::format("a receive of round {}", positions_[rank].step + 1);
  }

 private:
  struct Position {
    std::uint32_t round = 0;
    std::int32_t repeat = 0;
    /// Counts all repeats of all rounds, and is the tag of their messages.
    std::int32_t step = 0;
    std::uint32_t pending = 0;
  };

  [[nodiscard]] double pieces(const Round& round) const {
    return chunk_bytes_ > 0 ? std::max(std::ceil(round.bytes / chunk_bytes_), 1.0) : 1;
  }

  [[nodiscard]] Round current(const Position& at) const {
    Round round = rounds_[at.round];
    round.distance += at.repeat * round.distance_step;
    return round;
  }

  void advance(Position& at, std::int32_t repeats) const {
    at.step += repeats;
    at.repeat += repeats;
    if (at.repeat < rounds_[at.round].repeats) return;
    ++at.round;
    at.repeat = 0;
  }

  /// Goes on to the first round in which the rank has a part.
  void enter(Rank rank, Ready& ready) {
    Position& at = positions_[rank];
    while (at.round < rounds_.size()) {
      const Round round = current(at);
      const auto each = static_cast<std::int64_t>(pieces(round));
      const double bytes = each > 1 ? chunk_bytes_ : round.bytes;
      if (const std::int64_t sends = round.sends(rank); sends > 0) {
        add(Kind::Send, rank, round.target(rank, 0), sends * each, bytes, ready);
      }
      if (const std::int64_t receives = round.receives(rank); receives > 0) {
        add(Kind::Receive, rank, receives == 1 ? round.source(rank, 0) : kAny, receives * each,
            bytes, ready);
      }
      if (at.pending > 0) return;
      advance(at, round.distance_step == 0 ? static_cast<std::int32_t>(round.repeats) : 1);
    }
  }

  void add(Kind kind, Rank rank, std::int64_t peer, std::int64_t count, double bytes,
           Ready& ready) {
    if (count == 0) return;
    Position& at = positions_[rank];
    at.pending += kind == Kind::Combine ? 1 : count;
    ready.push_back({.kind = kind,
                     .rank = rank,
                     .id = static_cast<std::uint32_t>(kind),
                     .peer = static_cast<Rank>(peer),
                     .tag = at.step,
                     .count = static_cast<std::uint32_t>(count),
                     .amount = bytes});
  }

  std::vector<Round> rounds_;
  double chunk_bytes_;
  std::vector<Position> positions_;
};

}  // namespace

std::unique_ptr<Program> rounds_program(std::vector<Round> rounds, std::int64_t ranks,
                                        double chunk_bytes) {
  require_ranks(ranks);
  std::erase_if(rounds, [](const Round& round) { return round.repeats < 1; });
  return std::make_unique<RoundsProgram>(std::move(rounds), static_cast<Rank>(ranks), chunk_bytes);
}

}  // namespace hlogn
