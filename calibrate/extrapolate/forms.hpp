#pragma once

#include <array>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include <hlogn/calibrate/extrapolate.hpp>

namespace hlogn {

/// The typical run at one node count and problem size.
struct Point {
  double nodes = 1;
  /// The problem's size over that of the prediction; in weak scaling, that of a node's part.
  double load = 1;
  double seconds = 0;
};

inline constexpr std::size_t kTermCount = 9;
/// The coefficient of each term. None is negative, so no time is.
using Law = std::array<double, kTermCount>;
/// The terms of a form, by their place in a Law.
using Form = std::vector<std::size_t>;

/// From a name such as "work+serial".
[[nodiscard]] Form form_named(std::string_view name);
/// into += weight * law
void add_to(Law& into, const Law& law, double weight);

/// The terms as functions of the nodes and the load.
class Terms {
 public:
  /// The seconds of one allreduce by node count, which is costly: keep what it returns.
  using Collective = std::function<double(double nodes)>;

  explicit Terms(Scaling scaling, Collective collective = {})
      : scaling_(scaling), collective_(std::move(collective)) {}

  [[nodiscard]] double at(const Law& law, double nodes, double load = 1) const;
  /// log(measured / law).
  [[nodiscard]] double residual(const Law& law, const Point& point) const;
  /// At a load of 1, with terms of one shape joined.
  [[nodiscard]] std::vector<Summand> summands(const Law& law) const;

  /// Robustly, in logarithms. `points` rise in nodes, and are no fewer than the form's terms.
  [[nodiscard]] Law fit(Form form, std::span<const Point> points, double recency) const;

 private:
  [[nodiscard]] double term(std::size_t index, double nodes, double load) const;

  Scaling scaling_;
  Collective collective_;
};

}  // namespace hlogn
