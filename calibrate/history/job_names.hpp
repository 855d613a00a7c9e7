// Which application a job's name stands for, without anybody's name in it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace hlogn {

inline constexpr const char* kUnnamedJobs = "unnamed";
inline constexpr const char* kOtherJobs = "other";

/// The generic program that stands in for a well-known application; empty for any other.
[[nodiscard]] std::string kind_of_application(std::string_view application);

class JobNames {
 public:
  using Patterns = std::vector<std::pair<std::string, std::string>>;
  /// How much a name tells of the application.
  enum class Tells : std::uint8_t { Nothing, Something, Known, Given };

  explicit JobNames(Patterns patterns) : patterns_(std::move(patterns)) { add("", Tells::Nothing); }

  /// Names that differ only in numbers, folders and words like "run" get one number.
  [[nodiscard]] std::uint32_t number_of(std::string_view name);
  /// For a name that is an application's as it stands.
  [[nodiscard]] std::uint32_t number_of_application(const std::string& name);
  [[nodiscard]] Tells tells(std::uint32_t number) const { return names_[number].second; }

  void add_user(std::string_view user);
  /// A word of the user's own job that starts or ends their login is taken for their name.
  void add_owner(std::string_view user, std::uint32_t number);
  [[nodiscard]] bool knows_users() const { return !users_.empty(); }

  /// For each number. Call it once all users are known.
  [[nodiscard]] std::vector<std::string> applications() const;

 private:
  std::uint32_t add(const std::string& name, Tells tells);
  [[nodiscard]] bool holds_a_user(std::string_view word) const;

  Patterns patterns_;
  std::vector<std::pair<std::string, Tells>> names_;
  /// By application, and by the words of a name.
  std::unordered_map<std::string, std::uint32_t> numbers_;
  std::unordered_map<std::string, std::uint32_t> of_words_;
  std::unordered_set<std::string> logins_;
  /// The words of the logins.
  std::unordered_set<std::string> users_;
  /// Such as "smith" of "smithj". They count only as whole words.
  std::unordered_set<std::string> parts_of_users_;
};

}  // namespace hlogn
