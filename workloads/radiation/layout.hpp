// Where a column's values lie in the flat arrays of inputs and outputs.
#pragma once

#include "common/host_device.hpp"

namespace hlogn::workloads::radiation {

/// The offsets of one column's values. Levels and layers run from the top down, and layer k lies
/// between levels k and k + 1. Column c starts at c * inputs, and its results at c * outputs().
struct Layout {
  int layers = 0;
  int inputs = 0;  ///< Values a column, the gases included.

  [[nodiscard]] HLOGN_HOST_DEVICE int levels() const { return layers + 1; }

  // Inputs, in Pa and K.
  [[nodiscard]] HLOGN_HOST_DEVICE int level_pressure() const { return 0; }
  [[nodiscard]] HLOGN_HOST_DEVICE int level_temperature() const { return levels(); }
  [[nodiscard]] HLOGN_HOST_DEVICE int layer_pressure() const { return 2 * levels(); }
  [[nodiscard]] HLOGN_HOST_DEVICE int layer_temperature() const { return 2 * levels() + layers; }
  /// It follows the layers' temperatures, as if the surface were one more layer.
  [[nodiscard]] HLOGN_HOST_DEVICE int surface_temperature() const {
    return layer_temperature() + layers;
  }
  [[nodiscard]] HLOGN_HOST_DEVICE int emissivity() const { return surface_temperature() + 1; }
  [[nodiscard]] HLOGN_HOST_DEVICE int first_gas() const { return emissivity() + 1; }

  // Outputs, in W/m² at the levels and K/s in the layers.
  [[nodiscard]] HLOGN_HOST_DEVICE int flux_up() const { return 0; }
  [[nodiscard]] HLOGN_HOST_DEVICE int flux_down() const { return levels(); }
  [[nodiscard]] HLOGN_HOST_DEVICE int heating() const { return 2 * levels(); }
  [[nodiscard]] HLOGN_HOST_DEVICE int outputs() const { return 2 * levels() + layers; }
};

/// Where a gas lies among a column's inputs, in moles for each mole of dry air. A well-mixed gas
/// has one value and a step of 0, which keeps a column small for the copy to a GPU.
struct GasSlot {
  int offset = 0;
  int step = 0;

  [[nodiscard]] HLOGN_HOST_DEVICE int at(int layer) const { return offset + step * layer; }
  bool operator==(const GasSlot&) const = default;
};

}  // namespace hlogn::workloads::radiation
