#include "cg/sliced.hpp"

#include <numeric>

#include "common/threads.hpp"

namespace hlogn::workloads::cg {
namespace {

constexpr int entry_bytes = sizeof(double) + sizeof(std::uint16_t);

/// Makes every row twice: first to learn the layout, then to fill it. That is quicker than keeping
/// a second copy of the matrix, and halves the memory needed.
class Builder {
 public:
  Builder(const MatrixBlock& block, Range rows, const SliceShape& shape, int threads)
      : block_(block),
        rows_(rows),
        shape_(shape),
        threads_(threads),
        lengths_(rows.size() * shape.panels),
        lanes_(lengths_.size()) {
    matrix_.panel_width = static_cast<int>(divide_up(block.columns(), shape.panels));
  }

  SlicedMatrix build() && {
    measure_rows();
    matrix_.first_slice = {0};
    matrix_.first_step = {0};
    for (int panel = 0; panel < shape_.panels; ++panel) {
      for (std::int64_t row = rows_.begin; row < rows_.end; row += shape_.sort_window) {
        add_slices(panel, {row, std::min(row + shape_.sort_window, rows_.end)});
      }
      matrix_.first_slice.push_back(matrix_.first_step.size() - 1);
    }
    fill_rows();
    return std::move(matrix_);
  }

 private:
  [[nodiscard]] std::size_t cell(std::int64_t row, int panel) const {
    return (row - rows_.begin) * shape_.panels + panel;
  }

  void measure_rows() {
    const unsigned width = matrix_.panel_width;
    on_threads(threads_, [&](int thread) {
      RowReader reader(block_);
      const Range mine = rows_.part(thread, threads_);
      for (std::int64_t row = mine.begin; row < mine.end; ++row) {
        for (const Entry& entry : reader.read(row)) ++lengths_[cell(row, entry.index / width)];
      }
    });
    matrix_.nonzeros = std::accumulate(lengths_.begin(), lengths_.end(), std::int64_t{0});
  }

  /// Deals the window's rows, longest first, into slices. Empty rows get no lane.
  void add_slices(int panel, Range window) {
    std::vector<std::vector<std::int32_t>> by_length;
    for (std::int64_t row = window.begin; row < window.end; ++row) {
      const std::size_t length = lengths_[cell(row, panel)];
      if (by_length.size() <= length) by_length.resize(length + 1);
      by_length[length].push_back(static_cast<std::int32_t>(row));
    }
    std::vector<std::int32_t>& lane_rows = matrix_.lane_rows;
    for (std::size_t length = by_length.size() - 1; length > 0; --length) {
      for (const std::int32_t row : by_length[length]) {
        if (lane_rows.size() % shape_.height == 0) {
          matrix_.first_step.push_back(matrix_.first_step.back() + length);
        }
        lanes_[cell(row, panel)] = lane_rows.size();
        lane_rows.push_back(row);
      }
    }
    lane_rows.resize((matrix_.first_step.size() - 1) * shape_.height, SlicedMatrix::no_row);
  }

  void fill_rows() {
    const unsigned height = shape_.height;
    const unsigned width = matrix_.panel_width;
    const std::size_t size =
        std::size_t{matrix_.first_step.back()} * height + SlicedMatrix::slack_entries;
    matrix_.values = PageArray<double>(size);
    matrix_.columns = PageArray<std::uint16_t>(size);
    on_threads(threads_, [&](int thread) {
      RowReader reader(block_);
      std::vector<std::size_t> next(shape_.panels);
      const Range mine = rows_.part(thread, threads_);
      for (std::int64_t row = mine.begin; row < mine.end; ++row) {
        for (int panel = 0; panel < shape_.panels; ++panel) {
          const std::uint32_t lane = lanes_[cell(row, panel)];
          next[panel] = std::size_t{matrix_.first_step[lane / height]} * height + lane % height;
        }
        for (const auto& [column, value] : reader.read(row)) {
          std::size_t& at = next[column / width];
          matrix_.values.data()[at] = value;
          matrix_.columns.data()[at] = column % width;
          at += height;
        }
      }
    });
  }

  const MatrixBlock& block_;
  Range rows_;
  SliceShape shape_;
  int threads_;
  std::vector<std::uint16_t> lengths_;  // By cell.
  std::vector<std::uint32_t> lanes_;    // By cell: the position in lane_rows.
  SlicedMatrix matrix_;
};

}  // namespace

std::int64_t SlicedMatrix::bytes() const {
  return (values.span().size() - slack_entries) * entry_bytes +
         (lane_rows.size() + first_step.size()) * sizeof(std::uint32_t);
}

SlicedMatrix slice_rows(const MatrixBlock& block, Range rows, const SliceShape& shape,
                        int threads) {
  return Builder(block, rows, shape, threads).build();
}

double sliced_bytes(const Problem& problem, std::int64_t rows, Range columns,
                    const SliceShape& shape) {
  constexpr double padding = 1.04;
  constexpr int cell_bytes = 12;  // A lane's row and its slice, and the Builder's two tables.
  return rows * (padding * entry_bytes * MatrixBlock::row_length(problem, columns) +
                 cell_bytes * shape.panels);
}

}  // namespace hlogn::workloads::cg
