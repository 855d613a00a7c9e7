#include <algorithm>
#include <charconv>
#include <cstdio>

#include <hlogn/platform/error.hpp>
#include <hlogn/platform/options.hpp>

namespace hlogn::platform {
namespace {

std::string join(std::span<const std::string_view> words) {
  std::string joined;
  for (const std::string_view word : words) joined.append(joined.empty() ? "" : ", ").append(word);
  return joined;
}

template <class T>
T parse(std::string_view name, const std::string& text, T low, T high) {
  T value{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error == std::errc{} && stop == end && value >= low && value <= high) return value;
  char remedy[96];
  std::snprintf(remedy, sizeof remedy, "give %s from %.15g to %.15g",
                std::is_integral_v<T> ? "a whole number" : "a number", static_cast<double>(low),
                static_cast<double>(high));
  throw InputError(std::string(name) + " cannot be \"" + text + '"', remedy);
}

}  // namespace

Options::Options(std::span<const std::string> arguments, std::span<const std::string_view> valued,
                 std::span<const std::string_view> flags) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::size_t equals = arguments[i].find('=');
    const bool attached = equals != std::string::npos;
    const std::string name = arguments[i].substr(0, equals);
    std::string value;
    if (std::ranges::count(flags, name) > 0) {
      if (attached) throw InputError(name + " takes no value", "give it alone");
    } else if (std::ranges::count(valued, name) == 0) {
      std::vector<std::string_view> known(valued.begin(), valued.end());
      known.insert(known.end(), flags.begin(), flags.end());
      throw InputError("unknown option \"" + name + '"', "the options are " + join(known));
    } else if (attached) {
      value = arguments[i].substr(equals + 1);
    } else if (i + 1 < arguments.size() && !arguments[i + 1].starts_with("--")) {
      value = arguments[++i];
    } else {
      throw InputError(name + " needs a value", "see --help");
    }
    if (!values_.emplace(name, value).second) {
      throw InputError(name + " is given twice", "keep one");
    }
  }
}

std::optional<std::string> Options::text(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) return std::nullopt;
  return found->second;
}

std::optional<std::size_t> Options::choice(std::string_view name,
                                           std::span<const std::string_view> choices) const {
  const auto value = text(name);
  if (!value) return std::nullopt;
  const auto found = std::ranges::find(choices, *value);
  if (found != choices.end()) return found - choices.begin();
  throw InputError(std::string(name) + " cannot be \"" + *value + '"',
                   "give one of " + join(choices));
}

std::optional<long long> Options::integer(std::string_view name, long long low,
                                          long long high) const {
  if (const auto value = text(name)) return parse(name, *value, low, high);
  return std::nullopt;
}

std::optional<double> Options::number(std::string_view name, double low, double high) const {
  if (const auto value = text(name)) return parse(name, *value, low, high);
  return std::nullopt;
}

std::vector<std::string> Options::list(std::string_view name) const {
  std::vector<std::string> items;
  const auto value = text(name);
  for (std::size_t begin = 0; value && begin <= value->size(); begin += items.back().size() + 1) {
    items.push_back(value->substr(begin, value->find(',', begin) - begin));
  }
  return items;
}

std::vector<double> Options::numbers(std::string_view name, double low, double high) const {
  std::vector<double> values;
  for (const std::string& item : list(name)) values.push_back(parse(name, item, low, high));
  return values;
}

}  // namespace hlogn::platform
