// Which options a kernel's program takes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace hlogn::workloads {

struct OptionHelp {
  std::string name;
  /// Empty for a flag.
  std::string value;
  std::string meaning;
};

struct CommandLine {
  struct Size {
    std::string meaning;
    std::int64_t usual = 0;
    std::int64_t most = 0;
    /// Above 0, it has --steps too, with this default.
    std::int64_t steps = 0;
    std::int64_t least = 1;
    const char* option = "--size";
  };
  /// It takes --size in place of --class, and is no NAS benchmark.
  std::optional<Size> size;
  bool gpu = true;
  /// It runs cooperative loops; and has them under directives too.
  bool loops = false;
  bool directives = false;
  /// It reads these from Settings::options.
  std::vector<OptionHelp> own;

  [[nodiscard]] std::vector<OptionHelp> options() const;
  [[nodiscard]] std::string usage(const std::string& program, const std::string& purpose) const;
};

}  // namespace hlogn::workloads
