#include "radiation/profiles.hpp"

#include <algorithm>
#include <iterator>
#include <sstream>
#include <string_view>
#include <utility>

#include <hlogn/platform/host.hpp>

#include "radiation/field.hpp"

namespace hlogn::workloads::radiation {
namespace {

constexpr const char* or_extrapolate = "check its units, or allow it with --extrapolate";

/// A file's variables. CKDMIP's layout has none of the optional ones.
struct Source {
  int layers = 0;
  std::vector<Dimension> grid;
  Field level_pressure;
  Field level_temperature;
  std::optional<Field> layer_pressure;
  std::optional<Field> layer_temperature;
  std::optional<Field> surface_temperature;
  std::optional<Field> emissivity;
};

int count_layers(const NetcdfReader& file, const std::string& layer, const std::string& level) {
  const std::size_t layers = file.size_of(layer).value_or(0);
  if (layers < 1 || layers > most_layers || file.size_of(level) != layers + 1) {
    file.refuse(
        "the dimensions " + layer + " and " + level + " are missing or do not match",
        "give 1 to " + std::to_string(most_layers) + " of " + layer + ", and one more " + level);
  }
  return layers;
}

std::vector<Dimension> grid_of(const NetcdfReader& file, std::initializer_list<const char*> names) {
  std::vector<Dimension> grid;
  for (const char* name : names) {
    const auto size = file.size_of(name);
    if (size == 0) file.refuse(std::string("the dimension ") + name + " is empty");
    if (size) grid.push_back({name, *size});
  }
  return grid;
}

Source open_rfmip(const NetcdfReader& file) {
  const auto grid = grid_of(file, {"expt", file.size_of("site") ? "site" : "column"});
  return {count_layers(file, "layer", "level"),
          grid,
          Field(file, "pres_level", Quantity::pressure, grid, "level"),
          Field(file, "temp_level", Quantity::temperature, grid, "level"),
          Field(file, "pres_layer", Quantity::pressure, grid, "layer"),
          Field(file, "temp_layer", Quantity::temperature, grid, "layer"),
          Field(file, "surface_temperature", Quantity::temperature, grid),
          Field(file, "surface_emissivity", Quantity::emissivity, grid)};
}

Source open_ckdmip(const NetcdfReader& file) {
  const auto grid = grid_of(file, {"column"});
  return {count_layers(file, "level", "half_level"), grid,
          Field(file, "pressure_hl", Quantity::pressure, grid, "half_level"),
          Field(file, "temperature_hl", Quantity::temperature, grid, "half_level")};
}

std::string rfmip_name(const std::string& gas) {
  constexpr std::pair<std::string_view, const char*> names[] = {
      {"h2o", "water_vapor"},    {"o3", "ozone"},          {"co2", "carbon_dioxide"},
      {"ch4", "methane"},        {"n2o", "nitrous_oxide"}, {"o2", "oxygen"},
      {"co", "carbon_monoxide"}, {"n2", "nitrogen"},       {"ccl4", "carbon_tetrachloride"},
      {"cfc22", "hcfc22"}};
  for (const auto& [formula, name] : names) {
    if (formula == gas) return name;
  }
  return gas;
}

std::optional<Field> rfmip_gas(const NetcdfReader& file, const Source& source,
                               const std::string& gas) {
  for (const std::string& name : {rfmip_name(gas), gas, rfmip_name(gas) + "_GM", gas + "_GM"}) {
    if (file.has(name)) return Field(file, name, Quantity::mixing_ratio, source.grid, "layer");
  }
  return std::nullopt;
}

std::optional<Field> ckdmip_gas(const NetcdfReader& file, const Source& source,
                                const std::string& gas) {
  if (const std::string own = gas + "_mole_fraction_fl"; file.has(own)) {
    return Field(file, own, Quantity::mixing_ratio, source.grid, "level");
  }
  if (!file.has("mole_fraction_fl")) return std::nullopt;
  std::istringstream words(file.text("", "constituent_id").value_or(""));
  const std::vector<std::string> names(std::istream_iterator<std::string>(words), {});
  if (file.size_of("gas") != names.size()) {
    file.refuse("the attribute constituent_id does not name each gas of mole_fraction_fl",
                "list them in order, as in \"h2o o3 co2\"");
  }
  const std::size_t index = std::ranges::find(names, gas) - names.begin();
  if (index == names.size()) return std::nullopt;
  return Field(file, "mole_fraction_fl", Quantity::mixing_ratio, source.grid, "level",
               Field::Slice{"gas", index});
}

/// Turns a Source into Profiles, checking what involves the tables or several variables.
class Assembler {
 public:
  Assembler(const NetcdfReader& file, Source source, const Coefficients& coefficients,
            const ProfileOptions& options)
      : file_(file),
        source_(std::move(source)),
        coefficients_(coefficients),
        options_(options),
        profiles_(source_.layers) {}

  Profiles assemble() && {
    find_gases();
    profiles_.grid = source_.grid;
    profiles_.surface_first = source_.level_pressure(0, 0) > source_.level_pressure(0, layers());
    std::int64_t columns = 1;
    for (const Dimension& dimension : source_.grid) columns *= dimension.size;
    if (1.0 * columns * at().inputs * sizeof(double) > platform::available_memory_bytes()) {
      file_.refuse("its " + std::to_string(columns) + " columns do not fit in memory", "split it");
    }
    profiles_.values.resize(columns * at().inputs);
    for (std::int64_t c = 0; c < columns; ++c) {
      double* column = &profiles_.values[c * at().inputs];
      fill_levels(c, column);
      for (int k = 0; k < layers(); ++k) fill_layer(c, k, column);
      fill_ends(c, column);
    }
    if (raised_top_) {
      profiles_.notes.push_back("the top level's pressure is raised to the tables' lowest, " +
                                show(coefficients_.pressures.back()) + " Pa");
    }
    if (extrapolated_ > 0) {
      profiles_.notes.push_back("values beyond the tables, which are extrapolated: " +
                                std::to_string(extrapolated_));
    }
    return std::move(profiles_);
  }

 private:
  [[nodiscard]] const Layout& at() const { return profiles_.layout; }
  [[nodiscard]] int layers() const { return source_.layers; }
  [[nodiscard]] bool is_rfmip() const { return source_.layer_pressure.has_value(); }
  /// The file's numbers for a level and a layer that count from the top.
  [[nodiscard]] int level(int k) const { return profiles_.surface_first ? layers() - k : k; }
  [[nodiscard]] int layer(int k) const { return profiles_.surface_first ? layers() - 1 - k : k; }

  void find_gases() {
    std::string absent;
    for (int gas = 0; gas < std::ssize(coefficients_.gases); ++gas) {
      const std::string& name = coefficients_.gases[gas];
      std::optional<Field>& field = gases_.emplace_back();
      if (gas > 0 && coefficients_.uses(gas) && !options_.omits(name)) {
        field = (is_rfmip() ? rfmip_gas : ckdmip_gas)(file_, source_, name);
        if (!field && coefficients_.is_key(gas)) refuse_without(name);
        if (!field) absent.append(absent.empty() ? "" : ", ") += name;
      }
      profiles_.add_gas(!field || !field->varies_with_height());
    }
    if (!absent.empty()) profiles_.notes.push_back("not in the file, so taken as 0: " + absent);
  }

  [[noreturn]] void refuse_without(const std::string& gas) const {
    const std::string variable =
        is_rfmip() ? rfmip_name(gas) + " or " + rfmip_name(gas) + "_GM" : gas + "_mole_fraction_fl";
    file_.refuse("the gas " + gas + " is missing",
                 "add the variable " + variable + ", or run with --without " + gas);
  }

  /// Whether a value must be refused as beyond the nodes of an axis.
  bool is_refused(double value, const std::vector<double>& nodes) {
    const auto [low, high] = std::minmax(nodes.front(), nodes.back());
    if (value >= low && value <= high) return false;
    ++extrapolated_;
    return !options_.extrapolate;
  }

  static std::string beyond(const std::vector<double>& nodes) {
    const auto [low, high] = std::minmax(nodes.front(), nodes.back());
    return "beyond the tables' " + show(low) + " to " + show(high);
  }

  double temperature(const Field& field, std::int64_t c, int height) {
    if (is_refused(field(c, height), coefficients_.temperatures)) {
      field.refuse(c, height, beyond(coefficients_.temperatures) + " K", or_extrapolate);
    }
    return field(c, height);
  }

  void fill_levels(std::int64_t c, double* column) {
    double* pressure = column + at().level_pressure();
    for (int k = 0; k <= layers(); ++k) {
      pressure[k] = source_.level_pressure(c, level(k));
      if (k > 0 && pressure[k] <= pressure[k - 1]) {
        source_.level_pressure.refuse(c, level(k),
                                      "no more than the " + show(pressure[k - 1]) + " Pa above it",
                                      "sort the levels, the same way in every column");
      }
      column[at().level_temperature() + k] = temperature(source_.level_temperature, c, level(k));
    }
  }

  void fill_layer(std::int64_t c, int k, double* column) {
    const double* p = column + at().level_pressure() + k;
    const double* t = column + at().level_temperature() + k;
    double& pressure = column[at().layer_pressure() + k];
    if (is_rfmip()) {
      pressure = (*source_.layer_pressure)(c, layer(k));
      if (pressure <= 0 || pressure < p[0] || pressure > p[1]) {
        source_.layer_pressure->refuse(
            c, layer(k), "not between its levels' " + show(p[0]) + " and " + show(p[1]) + " Pa",
            "give layers and levels in the same order, and check their units");
      }
      column[at().layer_temperature() + k] = temperature(*source_.layer_temperature, c, layer(k));
    } else {
      pressure = (p[0] + p[1]) / 2;
      column[at().layer_temperature() + k] = (p[0] * t[0] + p[1] * t[1]) / (p[0] + p[1]);
    }
    if (is_refused(pressure, coefficients_.pressures)) {
      const std::string problem = beyond(coefficients_.pressures) + " Pa";
      if (is_rfmip()) source_.layer_pressure->refuse(c, layer(k), problem, or_extrapolate);
      source_.level_pressure.refuse(c, level(k), "which puts the layer below it " + problem,
                                    or_extrapolate);
    }
    column[profiles_.gases[0].offset] = 1;
    for (std::size_t gas = 1; gas < gases_.size(); ++gas) {
      const GasSlot slot = profiles_.gases[gas];
      if (gases_[gas] && (k == 0 || slot.step > 0))
        column[slot.at(k)] = (*gases_[gas])(c, layer(k));
    }
  }

  void fill_ends(std::int64_t c, double* column) {
    if (!is_rfmip()) {
      column[at().surface_temperature()] = column[at().level_temperature() + layers()];
      column[at().emissivity()] = 1;
      return;
    }
    column[at().surface_temperature()] = temperature(*source_.surface_temperature, c, 0);
    column[at().emissivity()] = (*source_.emissivity)(c);
    // The scheme's authors do this with RFMIP's profiles, which end above the tables.
    const double lowest = coefficients_.pressures.back();
    if (column[at().level_pressure()] < lowest && lowest < column[at().layer_pressure()]) {
      column[at().level_pressure()] = lowest;
      raised_top_ = true;
    }
  }

  const NetcdfReader& file_;
  Source source_;
  const Coefficients& coefficients_;
  const ProfileOptions& options_;
  Profiles profiles_;
  std::vector<std::optional<Field>> gases_;
  std::int64_t extrapolated_ = 0;
  bool raised_top_ = false;
};

}  // namespace

Profiles read_profiles(const std::string& path, const Coefficients& coefficients,
                       const ProfileOptions& options) {
  const NetcdfReader file(path, "give profiles laid out as in docs/radiation.md");
  const bool ckdmip = file.has("pressure_hl") || file.has("temperature_hl");
  if (!ckdmip && !file.has("pres_level")) {
    file.refuse("the variable pres_level (or CKDMIP's pressure_hl) is missing");
  }
  return Assembler(file, ckdmip ? open_ckdmip(file) : open_rfmip(file), coefficients, options)
      .assemble();
}

}  // namespace hlogn::workloads::radiation
