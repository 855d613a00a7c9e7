#include "cg/grid.hpp"

#include <bit>

namespace hlogn::workloads::cg {

GridPlace place_on_grid(int matrix_rows, int rank, int ranks) {
  const int height = 1 << (std::countr_zero(static_cast<unsigned>(ranks)) / 2);
  const int width = ranks / height;
  // A wide grid is a square one whose cells are each split between two ranks.
  const int halves = width / height;
  const int half = rank % halves;
  const int cell_row = rank / width;
  const int cell_column = rank % width / halves;

  const Range all{0, matrix_rows};
  GridPlace place;
  place.rows = all.part(cell_row, height);
  place.columns = all.part(cell_column, height).part(half, halves);
  place.transpose_partner = cell_column * width + cell_row * halves + half;
  const Range local{0, place.rows.size()};
  place.summed = local.part(half, halves);
  for (int distance = 1; distance < width; distance *= 2) {
    const int partner = rank ^ distance;
    place.row_exchanges.push_back({partner, local.part(partner % halves, halves)});
  }
  return place;
}

}  // namespace hlogn::workloads::cg
