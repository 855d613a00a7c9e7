// One variable of a file of profiles.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "radiation/netcdf_reader.hpp"

namespace hlogn::workloads::radiation {

enum class Quantity { pressure, temperature, mixing_ratio, emissivity };

/// A variable by column and height, in Pa, K or mol/mol. Its dimensions may come in any order, and
/// it is constant along those that it lacks.
class Field {
 public:
  /// One index of a further dimension.
  struct Slice {
    std::string dimension;
    std::size_t index = 0;
  };

  /// `grid` numbers the columns, and `vertical` may be empty. `file` must outlive the field.
  /// Throws InputError for unknown units or dimensions, or a value that nature cannot have.
  Field(const NetcdfReader& file, std::string name, Quantity quantity, std::vector<Dimension> grid,
        std::string vertical = "", const std::optional<Slice>& slice = {});

  [[nodiscard]] bool varies_with_height() const { return height_stride_ > 0; }

  /// `height` counts in the file's own order.
  [[nodiscard]] double operator()(std::int64_t column, int height = 0) const;

  /// Throws InputError: "FILE: NAME is VALUE in column 7 (site 7), layer 3, PROBLEM; REMEDY".
  [[noreturn]] void refuse(std::int64_t column, int height, const std::string& problem,
                           const std::string& remedy) const;

  /// Such as "column 107 (expt 1, site 7), layer 3".
  [[nodiscard]] std::string where(std::int64_t column, int height) const;

 private:
  void check_values(int heights) const;

  const NetcdfReader* file_;
  std::string name_;
  Quantity quantity_;
  std::vector<Dimension> grid_;
  std::string vertical_;
  std::vector<std::size_t> grid_strides_;
  std::size_t height_stride_ = 0;
  std::size_t first_ = 0;
  std::vector<double> values_;
};

}  // namespace hlogn::workloads::radiation
