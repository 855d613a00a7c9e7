// The command line that the kernels share.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/isa.hpp"

namespace hlogn::workloads {

enum class Mode { mpi, openmp, cuda, hybrid };
inline constexpr std::array<std::string_view, 4> mode_names = {"mpi", "openmp", "cuda", "hybrid"};
inline constexpr std::array<std::string_view, 6> class_names = {"S", "W", "A", "B", "C", "D"};

/// One value a rank, the last repeating.
struct PerRank {
  std::vector<double> values;
  [[nodiscard]] double operator[](int rank) const {
    return values.empty() ? 1 : values[std::min<std::size_t>(rank, values.size() - 1)];
  }
};

struct Settings {
  std::size_t class_index = 0;  ///< Into class_names.
  std::int64_t size = 0;        ///< With `steps`, in place of a class.
  std::int64_t steps = 0;
  Mode mode = Mode::mpi;
  std::optional<int> threads;
  PerRank gpu_shares;
  PerRank weights;
  std::optional<int> gpu_blocks;
  std::optional<Isa> isa;
  bool staged = false;
  int repeats = 1;
  bool json = false;
  std::vector<std::string> notes;  ///< Options that were given and have no effect.

  [[nodiscard]] bool wants_gpu() const { return mode == Mode::cuda || mode == Mode::hybrid; }
  [[nodiscard]] std::string class_name() const { return std::string(class_names[class_index]); }
  [[nodiscard]] std::string problem_name() const {
    return size > 0 ? "size " + std::to_string(size) : "class " + class_name();
  }
  [[nodiscard]] std::string mode_name() const {
    return std::string(mode_names[static_cast<int>(mode)]);
  }
};

/// `sized` is as in Program. Returns nothing for --help. Throws InputError.
[[nodiscard]] std::optional<Settings> read_settings(const std::vector<std::string>& arguments,
                                                    int ranks, bool sized = false);

[[nodiscard]] std::string usage(const std::string& program, const std::string& purpose,
                                bool sized = false);

}  // namespace hlogn::workloads
