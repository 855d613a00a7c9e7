#include "radiation/field.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <string_view>
#include <utility>

namespace hlogn::workloads::radiation {
namespace {

struct Unit {
  Quantity quantity;
  std::string_view spellings;  ///< In lower case, with no blank or underscore, between bars.
  double factor = 1;
  double offset = 0;
};

constexpr Unit known_units[] = {
    {Quantity::pressure, "|pa|pascal|pascals|"},
    {Quantity::pressure, "|hpa|mb|mbar|millibar|millibars|", 100},
    {Quantity::pressure, "|kpa|", 1000},
    {Quantity::temperature, "|k|kelvin|degk|degreek|degreesk|"},
    {Quantity::temperature, "|c|°c|celsius|degc|degreec|degreesc|degreecelsius|degreescelsius|", 1,
     273.15},
    {Quantity::mixing_ratio, "|mol/mol|molmol-1|molmol^-1|molmol**-1|mole/mole|molemole-1|"},
    {Quantity::mixing_ratio, "|ppm|ppmv|", 1e-6},
    {Quantity::mixing_ratio, "|ppb|ppbv|", 1e-9},
    {Quantity::mixing_ratio, "|ppt|pptv|", 1e-12},
    {Quantity::mixing_ratio, "|%|percent|", 0.01},
    {Quantity::emissivity, "||-|none|"},
    {Quantity::emissivity, "|%|percent|", 0.01},
};

/// By Quantity. The limits are those of sense, far beyond the tables'.
constexpr struct {
  const char* symbol;
  const char* advice;
  double low, high;
} quantities[] = {
    {" Pa", "Pa, hPa or kPa", 0, 1e7},
    {" K", "K or degC", 10, 1000},
    {" mol/mol", "moles for each mole of dry air: mol/mol, ppmv, ppbv, pptv or a factor", 0, 1},
    {"", "1 or %", 0, 1},
};

const auto& about(Quantity quantity) { return quantities[static_cast<int>(quantity)]; }

Unit unit_of(const NetcdfReader& file, const std::string& name, Quantity quantity) {
  const std::string given = file.text(name, "units").value_or("");
  std::string word;
  for (const unsigned char c : given) {
    if (c != ' ' && c != '_') word += static_cast<char>(std::tolower(c));
  }
  for (const Unit& unit : known_units) {
    if (unit.quantity == quantity && unit.spellings.find('|' + word + '|') != word.npos) {
      return unit;
    }
  }
  if (quantity == Quantity::mixing_ratio || quantity == Quantity::emissivity) {
    char* end = nullptr;
    const double factor = std::strtod(word.c_str(), &end);
    if (*end == '\0' && factor > 0 && std::isfinite(factor)) return {quantity, "", factor};
  }
  file.refuse(name + (given.empty() ? " has no units" : " is in \"" + given + '"'),
              std::string("give it, and its units attribute, in ") + about(quantity).advice);
}

}  // namespace

Field::Field(const NetcdfReader& file, std::string name, Quantity quantity,
             std::vector<Dimension> grid, std::string vertical, const std::optional<Slice>& slice)
    : file_(&file),
      name_(std::move(name)),
      quantity_(quantity),
      grid_(std::move(grid)),
      vertical_(std::move(vertical)),
      grid_strides_(grid_.size()),
      values_(file.numbers(name_)) {
  std::size_t stride = values_.size();
  int heights = 1;
  for (const Dimension& dimension : file.dimensions(name_)) {
    stride /= dimension.size;
    const auto found = std::ranges::find(grid_, dimension.name, &Dimension::name);
    if (found != grid_.end()) {
      grid_strides_[found - grid_.begin()] = stride;
    } else if (dimension.name == vertical_) {
      height_stride_ = stride;
      heights = dimension.size;
    } else if (slice && dimension.name == slice->dimension) {
      first_ = slice->index * stride;
    } else if (dimension.size > 1) {
      std::string allowed = vertical_;
      for (const Dimension& one : grid_) allowed.append(allowed.empty() ? "" : ", ") += one.name;
      file.refuse(name_ + " has the dimension " + dimension.name,
                  "give it " + (allowed.empty() ? "none" : "only these: " + allowed));
    }
  }
  const Unit unit = unit_of(file, name_, quantity);
  for (double& value : values_) value = value * unit.factor + unit.offset;
  check_values(heights);
}

void Field::check_values(int heights) const {
  std::int64_t columns = 1;
  for (const Dimension& dimension : grid_) columns *= dimension.size;
  const auto& sense = about(quantity_);
  for (std::int64_t column = 0; column < columns; ++column) {
    for (int height = 0; height < heights; ++height) {
      const double value = (*this)(column, height);
      if (std::isnan(value)) {
        file_->refuse(name_ + " is NaN or missing in " + where(column, height),
                      "fill it in, or drop the column");
      }
      if (value < sense.low || value > sense.high) {
        refuse(column, height, "not between " + show(sense.low) + " and " + show(sense.high),
               "check the value and its units");
      }
    }
  }
}

double Field::operator()(std::int64_t column, int height) const {
  std::size_t at = first_ + height * height_stride_;
  for (std::size_t i = grid_.size(); i-- > 0; column /= grid_[i].size) {
    at += column % grid_[i].size * grid_strides_[i];
  }
  return values_[at];
}

std::string Field::where(std::int64_t column, int height) const {
  std::string place = "column " + std::to_string(column);
  if (grid_.size() == 2) {
    place += " (" + grid_[0].name + ' ' + std::to_string(column / grid_[1].size) + ", " +
             grid_[1].name + ' ' + std::to_string(column % grid_[1].size) + ')';
  }
  return varies_with_height() ? place + ", " + vertical_ + ' ' + std::to_string(height) : place;
}

void Field::refuse(std::int64_t column, int height, const std::string& problem,
                   const std::string& remedy) const {
  file_->refuse(name_ + " is " + show((*this)(column, height)) + about(quantity_).symbol + " in " +
                    where(column, height) + ", " + problem,
                remedy);
}

}  // namespace hlogn::workloads::radiation
