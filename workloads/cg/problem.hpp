#pragma once

#include <array>
#include <cstdint>

namespace hlogn::workloads::cg {

/// A class of CG, with the official answer.
struct Problem {
  int rows;
  int nonzer;  ///< Random entries in each of the sparse vectors that the matrix is made from.
  int iterations;
  double shift;
  double zeta;
};

/// In the order of class_names.
using Problems = std::array<Problem, 6>;
inline constexpr Problems official_problems = {{
    {1400, 7, 15, 10, 8.5971775078648},
    {7000, 8, 15, 12, 10.362595087124},
    {14000, 11, 15, 20, 17.130235054029},
    {75000, 13, 75, 60, 22.712745482631},
    {150000, 15, 75, 110, 28.973605592845},
    {1500000, 21, 100, 500, 52.514532105794},
}};

inline constexpr double tolerance = 1e-10;
inline constexpr std::uint64_t seed = 314159265;
inline constexpr double reciprocal_condition = 0.1;
inline constexpr int inner_iterations = 25;

}  // namespace hlogn::workloads::cg
