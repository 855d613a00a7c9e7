#pragma once

#include <hlogn/json_reader.hpp>
#include <hlogn/json_writer.hpp>
#include <hlogn/workload.hpp>

namespace hlogn {

/// With a `dimension`, quantities such as "64 MiB" are accepted as well.
[[nodiscard]] Formula read_formula(const Field& field, std::optional<Dimension> dimension = {});
[[nodiscard]] Json write_formula(const Formula& formula);

[[nodiscard]] std::vector<Step> read_steps(const Field& list);
[[nodiscard]] Json write_steps(const std::vector<Step>& steps);

}  // namespace hlogn
