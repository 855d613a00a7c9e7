#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include <hlogn/files.hpp>
#include <hlogn/program.hpp>

namespace hlogn {

/// The words, numbers and signs of a GOAL file, without its comments. A schedule can be far larger
/// than any other input, so a large one is read a block at a time.
class GoalTokens {
 public:
  explicit GoalTokens(const std::filesystem::path& file) : file_(file.string()) {
    std::error_code unknown;
    const std::uintmax_t size = std::filesystem::file_size(file, unknown);
    if (!unknown && size > kMaxGoalBytes) {
      throw InputError({file_}, fmt::format("larger than the limit of {} GiB", kMaxGoalBytes >> 30),
                       "cut it down to fewer ranks or steps");
    }
    if (!unknown && size > kBlockBytes) stream_.open(file, std::ios::binary);
    // No UTF-8 text starts with the bytes that mark UTF-16.
    if (!stream_.is_open() || stream_.peek() >= 0xFE) {
      stream_.setstate(std::ios::failbit);
      text_ = read_text(file);
      end_ = text_.size();
    } else {
      refill();
      if (text_.starts_with("\xEF\xBB\xBF")) at_ = 3;
    }
    advance();
  }

  /// The token that is next: "\n" at the end of a line, and "" at the end of the file.
  [[nodiscard]] std::string_view peek() const { return token_; }
  [[nodiscard]] Place place() const { return {file_, line_}; }
  [[nodiscard]] int line() const { return line_; }

  bool take(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }

  void advance() {
    if (token_ == "\n") ++line_;
    for (skip_blanks(); text_[at_] == '/' && (text_[at_ + 1] == '/' || text_[at_ + 1] == '*');
         skip_blanks()) {
      skip_comment();
    }
    const std::size_t start = at_;
    if (at_ < end_) ++at_;
    if (is_digit(text_[start]) || text_[start] == '-') {
      while (is_digit(text_[at_]) || text_[at_] == '.' || text_[at_] == ',') ++at_;
    } else if (is_letter(text_[start])) {
      while (is_letter(text_[at_]) || is_digit(text_[at_])) ++at_;
    }
    token_ = {text_.data() + start, at_ - start};
  }

  static bool is_digit(char c) { return c >= '0' && c <= '9'; }
  /// Labels may be in any script.
  static bool is_letter(char c) {
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || (c & 0x80) != 0;
  }

 private:
  static constexpr std::size_t kBlockBytes = 1 << 18;

  void skip_blanks() {
    if (at_ == end_) refill();
    while (text_[at_] == ' ' || text_[at_] == '\t' || text_[at_] == '\r') ++at_;
  }

  void skip_comment() {
    if (text_[at_ + 1] == '/') {
      at_ = std::min(text_.find('\n', at_), end_);
      return;
    }
    const Place start = place();
    for (at_ += 2; text_[at_] != '*' || text_[at_ + 1] != '/';) {
      if (at_ >= end_) throw InputError(start, "this comment never ends", "close it with */");
      if (text_[at_++] == '\n') ++line_;
      if (at_ == end_) refill();
    }
    at_ += 2;
  }

  /// Leaves whole lines in text_[0, end_), so that no token is cut in two.
  void refill() {
    if (!stream_) return;
    text_.erase(0, end_);
    const std::size_t kept = text_.size();
    text_.resize(kept + kBlockBytes);
    stream_.read(text_.data() + kept, kBlockBytes);
    if (stream_.bad()) throw RunError(file_ + ": cannot be read to its end");
    text_.resize(kept + stream_.gcount());
    at_ = 0;
    end_ = stream_ ? text_.rfind('\n') + 1 : text_.size();
    if (stream_ && end_ == 0) {
      throw InputError(place(), "this line is too long", "end each statement with a line feed");
    }
  }

  std::string file_;
  std::ifstream stream_;
  std::string text_;
  std::size_t at_ = 0;
  std::size_t end_ = 0;
  std::string_view token_;
  int line_ = 1;
};

}  // namespace hlogn
