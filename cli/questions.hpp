// From options to what is asked of which Machines; predict, whatif, scale and plan share it.
#pragma once

#include <hlogn/predict.hpp>
#include <hlogn/what_if.hpp>

#include "command.hpp"

namespace hlogn::cli {

inline constexpr const char* kDefaultMachine = "local.machine.json";

[[nodiscard]] Machine machine_of(const Arguments& arguments);
/// Each --machine after --what-if. A name that is taken gives way to the file's.
[[nodiscard]] std::vector<Machine> machines_of(const Arguments& arguments);
[[nodiscard]] Layout layout_of(const Arguments& arguments, std::int64_t nodes);

struct Questions {
  PredictionSubject subject;
  /// One for each node count, and of a collective for each size.
  std::vector<Question> questions;
};

[[nodiscard]] Questions questions_of(const Machine& machine, const Arguments& arguments);
/// Those that questions_of() reads, and then `more`.
[[nodiscard]] std::vector<Option> question_options(const std::vector<Option>& more);

void print_title(const PredictionSubject& subject, const Settings& settings);

}  // namespace hlogn::cli
