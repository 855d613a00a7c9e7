// What an offer should reach in each test.
#pragma once

#include <hlogn/calibrate/contract.hpp>

namespace hlogn {

inline constexpr const char* kOurPrediction = "our prediction";

/// A rate, or a time, with its 90% interval.
struct Expected {
  double value = 0;
  double low = 0;
  double high = 0;
  /// "the spec sheet" or "our prediction".
  const char* basis = kOurPrediction;

  /// With its 99% interval.
  [[nodiscard]] Expected widened() const;
  /// The worse end.
  [[nodiscard]] double threshold(Dimension dimension) const {
    return dimension == Dimension::Time ? high : low;
  }
};

[[nodiscard]] inline bool reaches(double measured, double threshold, Dimension dimension) {
  // Logs print a few digits, and a promise may quote them.
  constexpr double kRounding = 1e-6;
  return dimension == Dimension::Time ? measured <= threshold * (1 + kRounding)
                                      : measured >= threshold * (1 - kRounding);
}

class Expectations {
 public:
  /// Fits the offer's Machine, from its spec sheet and its measurements, and runs nothing.
  Expectations(const Cluster& offer, const ContractOptions& options);

  [[nodiscard]] const NodeGroup& group(const std::string& name) const {
    return partitions_.at(name).groups[0];
  }

  /// Of one of promised_tests(), "h2d", "d2h" or an application; as `run` was laid out, if there is
  /// one. Empty if the offer says too little to tell, or there is no workload for the application.
  [[nodiscard]] std::optional<Expected> of(const std::string& test, const std::string& group,
                                           std::int64_t nodes,
                                           const Measurement* run = nullptr) const;
  [[nodiscard]] std::optional<Expected> of_collective(const std::string& group,
                                                      const Measurement& run) const;
  /// Those that an application is predicted for without a run; 0 if its workload does not tell.
  [[nodiscard]] double steps_of(const std::string& application) const;
  /// Likewise its size.
  [[nodiscard]] double size_of(const std::string& application) const;

 private:
  const ContractOptions& options_;
  std::map<std::string, Machine> partitions_;
};

/// The options', or else the offer's own. Throws InputError for one that no log can be held to.
[[nodiscard]] std::vector<Promise> promises_of(const Cluster& offer,
                                               const ContractOptions& options);

/// "flop/s", "B/s" or "s".
[[nodiscard]] const char* unit_name(Dimension dimension);

}  // namespace hlogn
