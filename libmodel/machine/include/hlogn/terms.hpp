// What an offer says beside its hardware: what it costs, and what it promises.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <hlogn/error.hpp>
#include <hlogn/units.hpp>

namespace hlogn {

class Field;
class Json;

/// Beside the nodes' own prices. What is empty was not stated; 0 says that the nodes' prices hold
/// it.
struct Costs {
  std::string currency;
  /// There is one switch for so many nodes, those of the upper levels included.
  double switch_nodes = 1;
  std::optional<double> switch_price;
  std::optional<double> switch_power;
  std::optional<double> rack;
  /// Once, whatever the size: storage, login nodes, installation.
  std::optional<double> fixed;
  /// A year, as a part of the purchase.
  std::optional<double> support;

  friend bool operator==(const Costs&, const Costs&) = default;
};

/// The worst result that a test may show at acceptance.
struct Promise {
  /// One of promised_tests(), or an application's name.
  std::string test;
  /// In the unit of dimension_of_test().
  double value = 0;
  std::optional<std::int64_t> nodes;
  /// Empty for all groups.
  std::string group;
  Place place;
  /// Those of an application that the value is for; 0 for its whole run.
  double steps = 0;
  /// Its atoms, cells or unknowns; 0 for any.
  double size = 0;
};

/// The steps to which an application's logged time is scaled; 0 if it is that of the whole run.
[[nodiscard]] double steps_of_logged_time(std::string_view application);

/// "hpl", "hpcg", "stream", "gpu_stream", "latency", "bandwidth" and "nccl_allreduce".
[[nodiscard]] const std::vector<std::string>& promised_tests();
/// An application's is a time.
[[nodiscard]] Dimension dimension_of_test(std::string_view test);

/// These throw InputError.
[[nodiscard]] Costs read_costs(const Field& field);
[[nodiscard]] std::vector<Promise> read_promises(const Field& list,
                                                 const std::vector<std::string>& groups);
[[nodiscard]] Json write_costs(const Costs& costs);
[[nodiscard]] Json write_promise(const Promise& promise);

}  // namespace hlogn
