#include "import/log.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace hlogn {
namespace {

constexpr std::string_view kBlanks = " \t\r\f";
/// Dropped rows beyond this many a file are not listed.
constexpr std::size_t kMostNotes = 10;

std::string_view without_rank_prefix(std::string_view line) {
  constexpr std::string_view kTag = "]<stdout>:";
  if (const auto tag = line.find(kTag); tag != std::string_view::npos && line.starts_with('[')) {
    return trim(line.substr(tag + kTag.size()));
  }
  const auto digits = line.find_first_not_of("0123456789");
  const bool labelled = digits > 0 && digits < line.size() && line[digits] == ':' &&
                        (digits + 1 == line.size() || line[digits + 1] == ' ');
  return labelled ? trim(line.substr(digits + 1)) : line;
}

}  // namespace

Log::Log(std::string_view text, std::string name) : file(std::move(name)) {
  cut_short = !text.empty() && text.back() != '\n';
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = std::min(text.find('\n', at), text.size());
    lines.push_back(without_rank_prefix(trim(text.substr(at, end - at))));
    at = end + 1;
  }
}

void Log::drop(std::size_t index, std::string_view why, Measurements& table) const {
  if (table.notes.size() < kMostNotes) {
    table.notes.push_back(fmt::format("{}:{}: dropped: {}.", file, index + 1, why));
  } else if (table.notes.size() == kMostNotes) {
    table.notes.push_back(fmt::format("{}: more were dropped, from line {} on.", file, index + 1));
  }
}

std::string_view trim(std::string_view text) {
  const auto first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) + 1 - first);
}

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  for (auto at = line.find_first_not_of(kBlanks); at != std::string_view::npos;) {
    const auto end = line.find_first_of(kBlanks, at);
    words.push_back(line.substr(at, end - at));
    at = line.find_first_not_of(kBlanks, end);
  }
  return words;
}

}  // namespace hlogn
