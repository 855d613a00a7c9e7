#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hlogn::platform {

/// A command line of `--name value`, `--name=value` and `--flag`. Every mistake in it throws an
/// InputError that names the option.
///
///   const Options options(arguments, {"--threads", "--class"}, {"--json", "--help"});
///   const auto threads = options.integer("--threads", 1, 4096).value_or(1);
class Options {
 public:
  Options(std::span<const std::string> arguments, std::initializer_list<std::string_view> valued,
          std::initializer_list<std::string_view> flags)
      : Options(arguments, std::span(valued.begin(), valued.end()),
                std::span(flags.begin(), flags.end())) {}
  Options(std::span<const std::string> arguments, std::span<const std::string_view> valued,
          std::span<const std::string_view> flags);

  [[nodiscard]] bool has(std::string_view name) const { return values_.contains(name); }
  [[nodiscard]] std::optional<std::string> text(std::string_view name) const;

  /// The value's position in `choices`.
  [[nodiscard]] std::optional<std::size_t> choice(std::string_view name,
                                                  std::span<const std::string_view> choices) const;

  /// The bounds are inclusive.
  [[nodiscard]] std::optional<long long> integer(std::string_view name, long long low,
                                                 long long high) const;
  [[nodiscard]] std::optional<double> number(std::string_view name, double low, double high) const;

  /// A comma-separated list; empty if the option is absent.
  [[nodiscard]] std::vector<std::string> list(std::string_view name) const;
  [[nodiscard]] std::vector<double> numbers(std::string_view name, double low, double high) const;

 private:
  std::map<std::string, std::string, std::less<>> values_;
};

}  // namespace hlogn::platform
