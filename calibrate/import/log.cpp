#include "import/log.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <tuple>

#include <fmt/format.h>

#include <hlogn/units.hpp>

namespace hlogn {
namespace {

constexpr auto kNotFound = std::string_view::npos;
constexpr std::string_view kBlanks = " \t\r\f";
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kEscape = "\x1B[";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
/// Reasons beyond this many a file are counted, not listed.
constexpr std::size_t kMostNotes = 10;
/// Far beyond any real measurement, and far within what the fits' arithmetic can bear.
constexpr double kLeastSeconds = 1e-15;
constexpr double kMostSeconds = 1e9;
constexpr double kMostBytes = 0x1p60;
constexpr double kMostWork = 1e30;

/// A log copied from a terminal has colour codes, and one from a web page has no-break spaces.
std::string without_styling(std::string_view text) {
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at, 2) == kEscape) {
      at = std::min(text.find_first_not_of("0123456789;", at + 2), text.size());
      if (text.substr(at, 1) == "\n") out += '\n';
    } else if (text.substr(at, 2) == kNoBreakSpace) {
      out += ' ';
      ++at;
    } else {
      out += text[at];
    }
  }
  return out;
}

/// Open MPI tags each piece that a rank writes, so also the middle of a row: "[1,0]<stdout>:".
std::string without_tags(std::string_view line) {
  std::string out;
  for (auto end = line.find("]<std"); end != kNotFound; end = line.find("]<std")) {
    out.append(line.substr(0, std::min(line.rfind('[', end), end))).push_back(' ');
    line.remove_prefix(std::min(end + std::string_view("]<stdout>:").size(), line.size()));
  }
  return out.append(line);
}

/// Slurm's "12: " and Hydra's "[12] ".
std::string_view without_rank(std::string_view line) {
  const std::size_t start = line.starts_with('[') ? 1 : 0;
  const auto end = line.find_first_not_of(kDigits, start);
  const bool labelled = end > start && end < line.size() && line[end] == (start > 0 ? ']' : ':') &&
                        (end + 1 == line.size() || kBlanks.find(line[end + 1]) != kNotFound);
  return labelled ? trim(line.substr(end + 1)) : line;
}

}  // namespace

Log::Log(std::string_view whole, std::string name) : text(whole), file(std::move(name)) {
  if (contains(text, kEscape) || contains(text, kNoBreakSpace)) {
    text = mended_.emplace_back(without_styling(text));
  }
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = std::min(text.find('\n', at), text.size());
    std::string_view line = text.substr(at, end - at);
    if (contains(line, "]<std")) line = mended_.emplace_back(without_tags(line));
    lines.push_back(without_rank(trim(line)));
    at = end + 1;
  }
}

bool Log::ends_within(std::size_t index, std::string_view word, int decimals) const {
  if (index + 1 != lines.size() || text.ends_with('\n') || word.end() != lines[index].end()) {
    return false;
  }
  const auto point = word.find_first_of(".,");
  return point == kNotFound || point + decimals >= word.size();
}

void Log::add(std::size_t index, Measurement row, Measurements& table) {
  if (!(row.seconds >= kLeastSeconds && row.seconds <= kMostSeconds)) {
    return drop(index, "its figures give no time that could be real");
  }
  if (!(row.bytes >= 0 && row.bytes <= kMostBytes && row.work >= 0 && row.work <= kMostWork)) {
    return drop(index, "its size cannot be real");
  }
  if (!(row.slowest_seconds >= row.seconds && row.slowest_seconds <= kMostSeconds)) {
    row.slowest_seconds = 0;
  }
  row.origin = {Provenance::Imported, file};
  table.rows.push_back(std::move(row));
}

void Log::drop(std::size_t index, std::string_view why) {
  ++drops_.try_emplace(std::string(why), Remark{index}).first->second.count;
}

void Log::drop_value(std::size_t index, std::string_view word) {
  drop(index, in_quotes(word) + " is not a positive number");
}

void Log::warn(std::size_t index, std::string_view what) {
  warnings_.try_emplace(std::string(what), Remark{index, 1});
}

void Log::list(const Remarks& remarks, std::string_view label,
               std::vector<std::string>& notes) const {
  std::vector<const Remarks::value_type*> in_order;
  for (const auto& entry : remarks) in_order.push_back(&entry);
  std::ranges::sort(in_order, {},
                    [](auto* entry) { return std::tie(entry->second.first_index, entry->first); });
  std::size_t unlisted = 0;
  for (std::size_t i = 0; i < in_order.size(); ++i) {
    const auto& [reason, remark] = *in_order[i];
    if (i >= kMostNotes) {
      unlisted += remark.count;
      continue;
    }
    notes.push_back(
        fmt::format("{}: {}{}{}.", place(remark.first_index).text(), label, reason,
                    remark.count > 1 ? fmt::format(" (and {} more)", remark.count - 1) : ""));
  }
  if (unlisted == 0) return;
  notes.push_back(fmt::format("{}: {}{} more, from here on.",
                              place(in_order[kMostNotes]->second.first_index).text(), label,
                              unlisted));
}

std::vector<std::string> Log::notes() const {
  std::vector<std::string> notes;
  list(warnings_, "", notes);
  list(drops_, "dropped: ", notes);
  return notes;
}

std::string_view trim(std::string_view text) {
  const auto first = text.find_first_not_of(kBlanks);
  if (first == kNotFound) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) + 1 - first);
}

Words words_of(std::string_view line) {
  Words words;
  for (auto at = line.find_first_not_of(kBlanks); at != kNotFound;) {
    const auto end = line.find_first_of(kBlanks, at);
    words.push_back(line.substr(at, end - at));
    at = line.find_first_not_of(kBlanks, end);
  }
  return words;
}

std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& c : out) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return out;
}

std::string_view word_after(std::string_view line, std::string_view label) {
  const auto at = line.find(label);
  const auto start = at == kNotFound ? at : line.find_first_not_of(" \t=:", at + label.size());
  if (start == kNotFound) return {};
  std::string_view word = line.substr(start, line.find_first_of(kBlanks, start) - start);
  if (word.ends_with(',')) word.remove_suffix(1);
  return word;
}

std::optional<double> number_in(std::string_view word) {
  if (!contains(word, ",")) return parse_number(word);
  std::string text(word);
  std::ranges::replace(text, ',', '.');
  return parse_number(text);
}

bool looks_like_number(std::string_view word) {
  if (number_in(word)) return true;
  const std::string name = lower_case(word.substr(word.starts_with('-') ? 1 : 0, 5));
  return name == "nan" || name == "inf" || name.starts_with("nan(");
}

bool is_digits(std::string_view word) {
  return !word.empty() && word.size() <= 15 && word.find_first_not_of(kDigits) == kNotFound;
}

int count_in(std::string_view word, int most) {
  const double count = is_digits(word) ? *parse_number(word) : 0;
  return count <= most ? static_cast<int>(count) : 0;
}

bool is_banner(std::string_view line) {
  static constexpr auto kBanners = std::to_array<std::string_view>(
      {"# OSU ", "MPI Benchmark", "# Benchmarking ", "# nThread ", "PRTT(1,0,s)", "Netgauge v",
       "[CUDA Bandwidth Test]", "[P2P (Peer-to-Peer)", "nvbandwidth Version", "STREAM version",
       "BabelStream", "HPC Challenge Benchmark", "NAS Parallel Benchmarks"});
  return std::ranges::any_of(kBanners, [&](auto banner) { return contains(line, banner); });
}

}  // namespace hlogn
