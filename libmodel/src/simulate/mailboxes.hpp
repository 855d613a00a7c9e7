#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "simulate/containers.hpp"

namespace hlogn {

/// For each rank, the receives that wait for a message, or the messages that wait for a receive.
/// As in MPI, the oldest that fits the source and the tag is the match.
template <class Value>
class Mailboxes {
 public:
  explicit Mailboxes(Rank ranks) : ranks_(ranks) {}

  /// It can be taken `count` times.
  void add(Rank rank, Rank source, std::int32_t tag, const Value& value, std::uint32_t count = 1) {
    if (lists_.empty()) lists_.resize(ranks_);
    lists_[rank].push_back(pool_.make({source, tag, count, value}));
  }

  [[nodiscard]] std::optional<Value> take(Rank rank, Rank source, std::int32_t tag) {
    if (lists_.empty()) return std::nullopt;
    if (!archives_.empty()) {
      if (auto value = take_archived(rank, source, tag)) return value;
    }
    Chain<Entry>& list = lists_[rank];
    if (list.empty()) return std::nullopt;
    Entry* before = list.back();
    for (int passed = 0; passed < kLongestSearch; ++passed, before = before->next) {
      Entry& entry = *before->next;
      if (entry.fits(source, tag)) {
        const Value value = entry.value;
        if (--entry.count == 0) pool_.recycle(list.remove_after(before));
        return value;
      }
      if (&entry == list.back()) return std::nullopt;
    }
    archive(rank);
    return take_archived(rank, source, tag);
  }

  /// Calls visit(rank, value) for all that are left.
  void for_each(auto visit) const {
    for (const auto& [rank, archive] : archives_) {
      for (const auto& [age, entry] : archive.by_age) visit(rank, entry.value);
    }
    for (Rank rank = 0; rank < std::ssize(lists_); ++rank) {
      if (lists_[rank].empty()) continue;
      const Entry* entry = lists_[rank].back();
      do {
        entry = entry->next;
        visit(rank, entry->value);
      } while (entry != lists_[rank].back());
    }
  }

 private:
  struct Entry {
    Rank source;
    std::int32_t tag;
    std::uint32_t count;
    Value value;
    Entry* next = nullptr;

    [[nodiscard]] bool fits(Rank other_source, std::int32_t other_tag) const {
      return (source == other_source || source == kAny || other_source == kAny) &&
             (tag == other_tag || tag == kAny || other_tag == kAny);
    }
  };
  /// A list that proves slow to search moves here, where it is indexed by source. Otherwise a
  /// gather whose messages come out of order would take the square of its ranks.
  struct Archive {
    std::map<std::uint64_t, Entry> by_age;
    std::set<std::pair<Rank, std::uint64_t>> by_source;
  };
  static constexpr int kLongestSearch = 64;

  void archive(Rank rank) {
    Archive& archive = archives_[rank];
    for (Chain<Entry>& list = lists_[rank]; !list.empty(); ++age_) {
      Entry* entry = list.pop_front();
      archive.by_age.emplace_hint(archive.by_age.end(), age_, *entry);
      archive.by_source.emplace(entry->source, age_);
      pool_.recycle(entry);
    }
  }

  std::optional<Value> take_archived(Rank rank, Rank source, std::int32_t tag) {
    const auto found = archives_.find(rank);
    if (found == archives_.end()) return std::nullopt;
    auto& [by_age, by_source] = found->second;
    auto oldest = source == kAny ? by_age.begin() : by_age.end();
    while (oldest != by_age.end() && !oldest->second.fits(source, tag)) ++oldest;
    for (const Rank from : {source, kAny}) {
      for (auto key = by_source.lower_bound({from, 0});
           key != by_source.end() && key->first == from; ++key) {
        if (oldest != by_age.end() && oldest->first <= key->second) break;
        if (const auto entry = by_age.find(key->second); entry->second.fits(source, tag)) {
          oldest = entry;
        }
      }
    }
    if (oldest == by_age.end()) return std::nullopt;
    const Value value = oldest->second.value;
    if (--oldest->second.count == 0) {
      by_source.erase({oldest->second.source, oldest->first});
      by_age.erase(oldest);
      if (by_age.empty()) archives_.erase(found);
    }
    return value;
  }

  Rank ranks_;
  Pool<Entry> pool_;
  std::vector<Chain<Entry>> lists_;
  std::unordered_map<Rank, Archive> archives_;
  std::uint64_t age_ = 0;
};

}  // namespace hlogn
