#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <fstream>
#include <memory>
#include <system_error>

#include <fmt/format.h>
#include <unistd.h>

#include <hlogn/error.hpp>
#include <hlogn/files.hpp>

namespace hlogn {
namespace {

namespace fs = std::filesystem;

std::string last_error() { return std::generic_category().message(errno); }

void append_utf8(std::string& out, char32_t c) {
  const int extra = c < 0x80 ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
  constexpr std::array<unsigned, 4> kLead{0x00, 0xC0, 0xE0, 0xF0};
  out.push_back(static_cast<char>(kLead[extra] | (c >> (6 * extra))));
  for (int i = extra - 1; i >= 0; --i) {
    out.push_back(static_cast<char>(0x80 | ((c >> (6 * i)) & 0x3F)));
  }
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t i) -> char32_t {
    return static_cast<unsigned char>(bytes[i + (big_endian ? 0 : 1)]) << 8 |
           static_cast<unsigned char>(bytes[i + (big_endian ? 1 : 0)]);
  };
  std::string out;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    char32_t c = unit(i);
    if (c >= 0xD800 && c < 0xDC00 && i + 3 < bytes.size()) {
      i += 2;
      c = 0x10000 + ((c - 0xD800) << 10) + (unit(i) & 0x3FF);
    }
    append_utf8(out, c);
  }
  return out;
}

std::string normalise(std::string text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    text = from_utf16(text, text[0] == '\xFE');
  }
  std::string out;
  out.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    // Files joined with cat keep a BOM at the start of each part.
    if ((out.empty() || out.back() == '\n') && text.compare(i, 3, "\xEF\xBB\xBF") == 0) {
      i += 2;
    } else if (text[i] != '\r') {
      out.push_back(text[i]);
    } else if (text[i + 1] != '\n' && text[i + 1] != '\r') {
      out.push_back('\n');
    }
  }
  return out;
}

struct CloseFile {
  void operator()(std::FILE* file) const noexcept { std::fclose(file); }
};

}  // namespace

std::string read_text(const fs::path& file) {
  const Place place{file.string()};
  std::error_code ignored;
  if (fs::is_directory(file, ignored)) {
    throw InputError(place, "this is a folder", "name a file inside it");
  }
  const auto refuse_size = [&] {
    throw InputError(place, fmt::format("larger than the limit of {} MiB", kMaxFileBytes >> 20),
                     "check that this is the right file, or cut it down");
  };
  if (fs::is_regular_file(file, ignored) && fs::file_size(file, ignored) > kMaxFileBytes) {
    refuse_size();
  }
  std::ifstream in(file, std::ios::binary);
  if (!in) throw InputError(place, "cannot be read: " + last_error(), "check the path");
  std::string text;
  std::array<char, 1 << 16> block{};
  while (in.read(block.data(), block.size()) || in.gcount() > 0) {
    text.append(block.data(), in.gcount());
    if (text.size() > kMaxFileBytes) refuse_size();
  }
  return normalise(std::move(text));
}

void require_writable(const fs::path& file) {
  std::error_code ignored;
  const Place place{file.string()};
  if (file.empty()) throw InputError("the output file has no name", "give one");
  if (fs::exists(file, ignored) && !fs::is_regular_file(file, ignored)) {
    throw InputError(place, "this is not a plain file", "name a file to write");
  }
  const fs::path folder = file.has_parent_path() ? file.parent_path() : ".";
  if (access((folder / ".").c_str(), W_OK) != 0) {
    throw InputError(place, "cannot be written: " + last_error(),
                     "choose a folder that exists and is yours");
  }
}

void write_atomically(const fs::path& file, std::string_view text) {
  require_writable(file);
  static std::atomic<int> serial = 0;
  std::error_code error;
  // Renaming over a symbolic link would replace the link and leave its target stale.
  const fs::path target = fs::exists(file, error) ? fs::canonical(file) : file;
  const fs::path temporary = fmt::format("{}.{}-{}.tmp", target.string(), getpid(), serial++);
  const std::unique_ptr<std::FILE, CloseFile> out(std::fopen(temporary.c_str(), "wb"));
  const bool written = out && std::fwrite(text.data(), 1, text.size(), out.get()) == text.size() &&
                       std::fflush(out.get()) == 0 && fsync(fileno(out.get())) == 0 &&
                       std::rename(temporary.c_str(), target.c_str()) == 0;
  if (!written) {
    const std::string reason = last_error();
    fs::remove(temporary, error);
    throw RunError(fmt::format("{}: cannot be written: {}; the file is as it was before",
                               file.string(), reason));
  }
}

}  // namespace hlogn
