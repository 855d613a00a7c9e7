#include "cg/matrix.hpp"

#include <bit>
#include <numeric>

#include "common/random.hpp"

namespace hlogn::workloads::cg {
namespace {

/// Draws the sparse vectors. The draws that one takes vary, so they can only be made in order.
class VectorSource {
 public:
  explicit VectorSource(const Problem& problem)
      : problem_(problem),
        index_shift_(random_bits - std::bit_width(static_cast<unsigned>(problem.rows - 1))) {
    draw();  // The specification discards the first number.
  }

  /// `nonzer` random entries at distinct places, and 1/2 at the vector's own number.
  std::span<const Entry> next() {
    entries_.clear();
    while (std::ssize(entries_) < problem_.nonzer) {
      const double value = random_fraction(draw());
      const auto index = static_cast<std::uint32_t>(draw() >> index_shift_);
      if (std::int64_t{index} < problem_.rows && !find(index)) entries_.push_back({index, value});
    }
    if (Entry* own = find(number_)) {
      own->value = 0.5;
    } else {
      entries_.push_back({number_, 0.5});
    }
    ++number_;
    return entries_;
  }

 private:
  std::uint64_t draw() { return state_ = random_product(state_, random_multiplier); }

  Entry* find(std::uint32_t index) {
    const auto found = std::ranges::find(entries_, index, &Entry::index);
    return found == entries_.end() ? nullptr : &*found;
  }

  Problem problem_;
  int index_shift_;  // Leaves a state's top bits: an index below the next power of two.
  std::uint64_t state_ = seed;
  std::uint32_t number_ = 0;
  std::vector<Entry> entries_;
};

/// An entry on its way into its row's list.
struct RowTerm {
  std::uint32_t row;
  std::uint32_t vector;
  double value;
};

/// Room for the entries that fall on `indices`, with a margin for chance.
std::size_t room_for(const Problem& problem, Range indices) {
  return static_cast<std::size_t>(1.02 * (problem.nonzer + 1) * indices.size()) + 1024;
}

}  // namespace

MatrixBlock::MatrixBlock(const Problem& problem, Range rows, Range columns)
    : rows_(rows), columns_(columns), diagonal_(reciprocal_condition - problem.shift) {
  std::vector<RowTerm> terms;
  terms.reserve(room_for(problem, rows));
  columns_of_vector_.entries.reserve(room_for(problem, columns));
  columns_of_vector_.starts.resize(problem.rows + 1);
  std::vector<std::size_t>& row_starts = vectors_of_row_.starts;
  row_starts.resize(rows.size() + 1);

  // The weights fall geometrically from 1 to the reciprocal condition number.
  const double ratio = std::pow(reciprocal_condition, 1.0 / problem.rows);
  double weight = 1;
  VectorSource source(problem);
  for (int vector = 0; vector < problem.rows; ++vector, weight *= ratio) {
    for (const auto& [index, value] : source.next()) {
      if (columns.contains(index)) {
        columns_of_vector_.entries.push_back(
            {static_cast<std::uint32_t>(index - columns.begin), value});
      }
      if (rows.contains(index)) {
        const auto row = static_cast<std::uint32_t>(index - rows.begin);
        terms.push_back({row, static_cast<std::uint32_t>(vector), weight * value});
        ++row_starts[row];
      }
    }
    columns_of_vector_.starts[vector + 1] = columns_of_vector_.entries.size();
  }

  // A counting sort by row: each start begins at its list's end and moves down.
  std::partial_sum(row_starts.begin(), row_starts.end(), row_starts.begin());
  vectors_of_row_.entries.resize(terms.size());
  for (const RowTerm& term : terms) {
    vectors_of_row_.entries[--row_starts[term.row]] = {term.vector, term.value};
  }
}

double MatrixBlock::bytes(const Problem& problem, Range rows, Range columns) {
  return room_for(problem, rows) * (sizeof(RowTerm) + sizeof(Entry)) +
         room_for(problem, columns) * sizeof(Entry) +
         (problem.rows + rows.size()) * sizeof(std::size_t);
}

double MatrixBlock::row_length(const Problem& problem, Range columns) {
  return 1 + problem.nonzer * (problem.nonzer + 1.0) * columns.size() / problem.rows;
}

std::span<const Entry> RowReader::read(std::int64_t row) {
  const std::span<const Entry> vectors = block_.vectors_of_row_[row];
  std::size_t most = 1;
  for (const Entry& vector : vectors) {
    const std::span<const Entry> entries = block_.columns_of_vector_[vector.index];
    __builtin_prefetch(entries.data());
    most += entries.size();
  }
  if (row_.size() < most) row_.resize(most);

  std::uint16_t length = 0;
  const auto add = [&](std::uint32_t column, double value) {
    std::uint16_t& place = place_[column];
    if (place == 0) {
      row_[length] = {column, value};
      place = ++length;
    } else {
      row_[place - 1].value += value;
    }
  };
  for (const auto& [vector, scale] : vectors) {
    for (const auto& [column, value] : block_.columns_of_vector_[vector])
      add(column, scale * value);
  }
  if (const std::int64_t own = block_.rows_.begin + row; block_.columns_.contains(own)) {
    add(own - block_.columns_.begin, block_.diagonal_);
  }

  const std::span<const Entry> entries(row_.data(), length);
  for (const Entry& entry : entries) place_[entry.index] = 0;
  return entries;
}

}  // namespace hlogn::workloads::cg
