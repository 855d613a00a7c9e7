#include "bindings.hpp"

#include <fmt/format.h>

#include <hlogn/error.hpp>

namespace hlogn::loops {
namespace {

using detail::Argument;

Range addresses(std::span<const std::byte> bytes) {
  const auto first = reinterpret_cast<std::intptr_t>(bytes.data());
  return {first, first + std::ssize(bytes)};
}

void check(const std::vector<Argument>& all, std::size_t index, Range iterations) {
  const Argument& a = all[index];
  const auto require = [&](bool holds, std::string_view problem, std::string_view remedy) {
    if (!holds) throw InputError(fmt::format("the loop's datum {} {}", index + 1, problem), remedy);
  };
  check_array(a, fmt::format("the loop's datum {}", index + 1));
  for (std::size_t other = 0; other < index; ++other) {
    const Argument& b = all[other];
    const bool apart = addresses({a.data, a.bytes}).within(addresses({b.data, b.bytes})).empty();
    require(apart || (a.reads && !a.writes && b.reads && !b.writes),
            fmt::format("overlaps datum {}, and one of them is written", other + 1),
            "declare it once, as updated, or write to a second array");
  }
  if (!a.sliced || iterations.empty()) return;
  require(a.slice > 0, "has slices of no element", "give those of one iteration");
  require(!a.writes || a.halo == 0, "is written and has a halo, so iterations depend on each other",
          "write to a second array");
  const std::int64_t slices = divide_up(a.bytes, a.slice);
  require(iterations.begin >= 0 && iterations.end <= slices,
          fmt::format("has slices for the iterations 0 to {}, but the loop runs from {} to {}",
                      slices - 1, iterations.begin, iterations.end - 1),
          "correct its length, or do not slice it");
}

}  // namespace

void check_array(const Argument& array, const std::string& name) {
  constexpr std::size_t kMostBytes = std::size_t{1} << 56;
  if (std::max({array.bytes, array.slice, array.halo}) >= kMostBytes) {
    throw InputError(name + " has a negative or absurd length", "give its number of elements");
  }
  if (array.data == nullptr && array.bytes > 0) {
    throw InputError(name + " is a null pointer", "allocate it on every rank");
  }
}

std::vector<Assignment> everyone(int ranks, Range range) {
  std::vector<Assignment> all(ranks);
  for (int rank = 0; rank < ranks; ++rank) all[rank] = {rank, range};
  return all;
}

Range Binding::touched(Range iterations) const {
  if (iterations.empty()) return {};
  const Range whole{offset, offset + static_cast<std::int64_t>(bytes)};
  const auto each = static_cast<std::int64_t>(slice);
  const auto more = static_cast<std::int64_t>(halo);
  if (!sliced) return whole;
  return whole.within(
      {offset + iterations.begin * each - more, offset + iterations.end * each + more});
}

Array* find_array(std::list<Array>& arrays, std::span<const std::byte> bytes) {
  for (Array& array : arrays) {
    const Range common = addresses(bytes).within(addresses(array.host()));
    if (common.empty()) continue;
    if (common == addresses(bytes)) return &array;
    throw InputError("an array lies only partly within a resident one",
                     "give both the same length");
  }
  return nullptr;
}

Bindings::Bindings(Site& site, std::list<Array>& residents, std::vector<Argument> arguments,
                   Range iterations)
    : site_(site) {
  for (std::size_t i = 0; i < arguments.size(); ++i) check(arguments, i, iterations);
  items_.reserve(arguments.size());
  for (Argument& argument : arguments) {
    Binding& b = items_.emplace_back(Binding{std::move(argument)});
    if (b.combine != nullptr || b.bytes == 0) continue;
    b.array = find_array(residents, {b.data, b.bytes});
    b.resident = b.array != nullptr;
    if (!b.resident) b.array = &temporaries_.emplace_back(site, std::span(b.data, b.bytes));
    b.array->is_result |= b.writes;
    b.offset = b.data - b.array->host().data();
  }
}

double Bindings::scattered_bytes() const {
  double bytes = 0;
  for (const Binding& b : items_) {
    if (b.resident && b.sliced && b.reads && (b.writes || b.array->is_scattered()))
      bytes += b.slice;
  }
  return bytes;
}

double Bindings::crossing_bytes() const {
  double bytes = 0;
  for (const Binding& b : items_)
    bytes += b.resident && !b.sliced && b.array->is_result ? b.bytes : 0;
  return bytes;
}

bool Bindings::writes_slices() const {
  return std::ranges::any_of(items_, [](auto& b) { return b.writes && b.sliced; });
}

bool Bindings::writes_resident() const {
  return std::ranges::any_of(items_, [](auto& b) { return b.writes && b.resident; });
}

void Bindings::bring(std::span<const Assignment> iterations, bool incremental) {
  for (std::size_t i = 0; i < items_.size(); ++i) {
    const Binding& b = items_[i];
    if (b.array == nullptr || (!b.reads && !b.is_merged())) continue;
    std::vector<Assignment> needs(iterations.begin(), iterations.end());
    for (Assignment& need : needs) need.range = b.touched(need.range);
    const Range whole{b.offset, b.offset + static_cast<std::int64_t>(b.bytes)};
    if (b.is_merged() || !incremental) needs = everyone(site_.ranks.size(), whole);
    b.array->bring(needs);
    if (b.is_merged() && !originals_.contains(i)) {
      b.array->bring_to_host(whole);
      originals_[i].assign(b.data, b.data + b.bytes);
    }
  }
}

void Bindings::written(std::span<const Assignment> iterations, Range all) {
  for (const Binding& b : items_) {
    if (b.array == nullptr || !b.writes || !b.sliced) continue;
    std::vector<Assignment> writers(iterations.begin(), iterations.end());
    for (Assignment& writer : writers) writer.range = b.touched(writer.range);
    b.array->written_by(writers, b.touched(all));
  }
}

void Bindings::merge_from_gpu() {
  for (auto& [i, original] : originals_) {
    const Binding& b = items_[i];
    std::vector<std::byte> theirs(b.bytes);
    site_.gpu->copy({theirs.data(), b.array->on_gpu() + b.offset, b.bytes, false});
    site_.traffic.from_gpu += std::ssize(theirs);
    for (std::size_t k = 0; k < b.bytes; ++k) {
      if (theirs[k] != original[k]) b.data[k] = theirs[k];
    }
  }
}

void Bindings::conclude() {
  constexpr std::size_t kMostAtOnce = 1 << 26;
  for (auto& [i, original] : originals_) {
    const Binding& b = items_[i];
    b.array->written_on(Device::Cpu, b.touched({0, 1}));
    if (site_.ranks.size() == 1) continue;
    // No two ranks change one byte, so their changes add up bit by bit.
    const auto toggle = [&, &before = original] {
      for (std::size_t k = 0; k < b.bytes; ++k) b.data[k] ^= before[k];
    };
    toggle();
    for (std::size_t at = 0; at < b.bytes; at += kMostAtOnce) {
      platform::check_mpi(MPI_Allreduce(MPI_IN_PLACE, b.data + at,
                                        static_cast<int>(std::min(kMostAtOnce, b.bytes - at)),
                                        MPI_BYTE, MPI_BOR, site_.ranks.get()));
    }
    toggle();
    site_.traffic.sent += static_cast<std::int64_t>(b.bytes);
  }
  for (Array& array : temporaries_) array.bring(everyone(site_.ranks.size(), array.all()));
}

}  // namespace hlogn::loops
