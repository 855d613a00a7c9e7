#include "read/text/words.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <hlogn/units.hpp>

namespace hlogn {

std::string_view trim(std::string_view text, std::string_view of) {
  const auto first = text.find_first_not_of(of);
  if (first == kNowhere) return text.substr(text.size());
  return text.substr(first, text.find_last_not_of(of) + 1 - first);
}

Words words_of(std::string_view line, std::string_view separators) {
  Words words;
  for (auto at = line.find_first_not_of(separators); at != kNowhere;) {
    const auto end = line.find_first_of(separators, at);
    words.push_back(line.substr(at, end - at));
    at = line.find_first_not_of(separators, end);
  }
  return words;
}

std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& c : out) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return out;
}

std::string squeezed(std::string_view text) {
  std::string out = lower_case(text);
  std::erase_if(out, [](char c) { return !is_letter(c) && !is_digit(c); });
  return out;
}

std::string replaced(std::string_view text, std::string_view part, std::string_view by) {
  std::string out;
  for (auto at = text.find(part); at != kNowhere; at = text.find(part)) {
    out.append(text.substr(0, at)).append(by);
    text.remove_prefix(at + part.size());
  }
  return out.append(text);
}

std::string_view text_after(std::string_view line, std::string_view label) {
  const auto at = line.find(label);
  const auto start = at == kNowhere ? at : line.find_first_not_of(" \t=:", at + label.size());
  return start == kNowhere ? "" : line.substr(start);
}

std::string_view word_after(std::string_view line, std::string_view label) {
  const std::string_view rest = text_after(line, label);
  std::string_view word = rest.substr(0, rest.find_first_of(kBlanks));
  if (word.ends_with(',') || word.ends_with(';')) word.remove_suffix(1);
  return word;
}

std::optional<double> number_in(std::string_view word) {
  return contains(word, ",") ? parse_number(replaced(word, ",", ".")) : parse_number(word);
}

bool looks_like_number(std::string_view word) {
  if (number_in(word)) return true;
  const std::string name = lower_case(word.substr(word.starts_with('-') ? 1 : 0, 5));
  return name == "nan" || name == "inf" || name.starts_with("nan(");
}

bool is_digits(std::string_view word) {
  return !word.empty() && word.size() <= 15 && std::ranges::all_of(word, is_digit);
}

int count_in(std::string_view word, int most) {
  const double count = is_digits(word) ? *parse_number(word) : 0;
  return count <= most ? static_cast<int>(count) : 0;
}

Words echoed_command(std::string_view line, bool (*is_program)(std::string_view)) {
  Words command;
  for (std::string_view word : words_of(line)) {
    word = trim(word, "\"'`,");
    if (command.empty()) {
      word.remove_prefix(word.rfind('/') + 1);
      if (is_program(word)) command.push_back(word);
    } else if (word.find_first_of("|<>&") != kNowhere) {
      break;
    } else {
      command.push_back(trim(word, ";"));
      if (word.ends_with(';')) break;
    }
  }
  return command;
}

std::optional<std::string_view> option_in(std::span<const std::string_view> command, Names names) {
  std::optional<std::string_view> value;
  for (std::size_t i = 0; i < command.size(); ++i) {
    for (const std::string_view name : names) {
      if (!command[i].starts_with(name)) continue;
      const std::string_view rest = command[i].substr(name.size());
      if (rest.empty()) {
        value = i + 1 < command.size() ? command[i + 1] : "";
      } else if (rest.starts_with('=') || name.size() == 2) {
        value = trim(rest, "=");
      }
    }
  }
  return value;
}

bool matches(std::string_view pattern, std::string_view name) {
  return pattern == name ||
         fnmatch(std::string(pattern).c_str(), std::string(name).c_str(), 0) == 0;
}

std::string some_of(const std::set<std::string>& names) {
  constexpr std::size_t kMostNamed = 8;
  std::string text;
  std::size_t count = 0;
  for (const std::string& name : names) {
    if (count++ == kMostNamed) {
      return fmt::format("{} and {} more", text, names.size() - kMostNamed);
    }
    text += (text.empty() ? "" : ", ") + in_quotes(name);
  }
  return text;
}

}  // namespace hlogn
