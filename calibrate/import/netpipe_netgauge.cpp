// NetPIPE and Netgauge, which both time one pair of ranks.

#include <algorithm>
#include <cmath>

#include "import/importers.hpp"

namespace hlogn {
namespace {

/// Whether a rate, printed with few digits, is that of these bytes in this time.
bool agrees(double bytes_per_second, double bytes, double seconds) {
  return bytes > 0 && seconds > 0 && std::abs(bytes_per_second * seconds / bytes - 1) < 0.1;
}

/// NetPIPE's files have no header, so a row is known by its columns agreeing with each other.
std::optional<double> netpipe_seconds(const Words& words) {
  const auto number = [&](std::size_t at) { return number_in(words[at]).value_or(0); };
  const double bytes = number(0);
  constexpr double kMegabit = 0x1p20 / 8;
  // Version 3: bytes, Mbit/s, seconds. Below a microsecond the rate has more digits.
  if (words.size() == 3 && agrees(number(1) * kMegabit, bytes, number(2))) {
    return number(2) >= 1e-6 ? number(2) : bytes / (number(1) * kMegabit);
  }
  // Its progress: "1 bytes 1000 times --> 0.28 Mbps in 27.61 usec".
  if (words.size() == 10 && words[4] == "-->" && words[9] == "usec") return number(8) / 1e6;
  // Version 5: bytes, the mean, least and most Gbit/s to three decimals, microseconds.
  if (words.size() == 5 && !is_digits(words[1]) && number(2) <= number(1) &&
      number(1) <= number(3) && number(4) > 0 &&
      std::abs(number(1) - bytes * 8e-3 / number(4)) < 0.001 + 0.05 * number(1)) {
    return number(4) / 1e6;
  }
  return std::nullopt;
}

/// Netgauge's times are in microseconds.
void add_time(Log& log, std::size_t index, const char* benchmark, double bytes, double time,
              Measurements& table) {
  if (!(time > 0)) return log.drop(index, std::string("its ") + benchmark + " is not positive");
  log.add(index, {.benchmark = benchmark, .bytes = bytes, .seconds = time / 1e6}, table);
}

void add_overheads(Log& log, std::size_t index, double bytes, double send, double receive,
                   bool paused_enough, Measurements& table) {
  if (paused_enough) {
    add_time(log, index, "send_overhead", bytes, send, table);
  } else {
    log.drop(index, "its o_s is the gap, since Netgauge paused for less than that");
  }
  add_time(log, index, "receive_overhead", bytes, receive, table);
}

/// size, n, PRTT(1,0,s), PRTT(n,0,s), PRTT(n,d,s), L, o_s, o_r, and a running fit.
void read_netgauge_row(Log& log, std::size_t index, Measurements& table) {
  const Words words = words_of(log.lines[index]);
  if (words.size() < 3 || !is_digits(words[0]) || !is_digits(words[1]) ||
      !std::ranges::all_of(words, looks_like_number)) {
    return;
  }
  if (words.size() < 9) return log.drop(index, "the row is not whole");
  const auto number = [&](std::size_t at) { return number_in(words[at]).value_or(0); };
  if (number(2) <= 0) return log.drop_value(index, words[2]);
  const double gap = number(1) > 1 ? (number(3) - number(2)) / (number(1) - 1) : 0;
  add_time(log, index, "pingpong", number(0), number(2) / 2, table);
  add_time(log, index, "stream", number(0), gap, table);
  add_overheads(log, index, number(0), number(6), number(7), number(2) >= gap, table);
}

/// "L=1.1 s=1025 o_s=0.2 o_r=0.3 g=0.2 G=0.0002 ...". L is half the first size's round trip.
void read_netgauge_line(Log& log, std::size_t index, bool first, Measurements& table) {
  const std::string_view line = log.lines[index];
  if (!contains(line, "lsqu")) return log.drop(index, "the row is not whole");
  const auto number = [&](const char* label) {
    return number_in(word_after(line, label)).value_or(0);
  };
  const double bytes = number(" s=");
  if (first) {
    add_time(log, index, "pingpong", bytes, number("L="), table);
    log.warn(index,
             "these gaps are Netgauge's running fit; the table that its -o writes has the "
             "measured ones, and a round trip for every size");
  }
  if (number(" G=") > 0) {
    add_time(log, index, "stream", bytes, number(" g=") + bytes * number(" G="), table);
  }
  add_overheads(log, index, bytes, number(" o_s="), number(" o_r="), !contains(line, "!!!"), table);
}

}  // namespace

bool import_netpipe(Log& log, Measurements& table) {
  std::vector<std::pair<std::size_t, Measurement>> rows;
  std::vector<std::size_t> misfits;
  std::size_t width = 0;
  for (std::size_t i = 0; i < log.lines.size(); ++i) {
    const std::string_view line = log.lines[i];
    if (!is_digits(line.substr(0, line.find_first_of(" \t")))) continue;
    const Words words = words_of(line);
    if (const auto seconds = netpipe_seconds(words)) {
      rows.push_back({i, {"pingpong", *number_in(words[0]), *seconds}});
      width = words.size();
    } else if (!rows.empty() && i <= rows.back().first + misfits.size() + 1 &&
               words.size() <= width && std::ranges::all_of(words, looks_like_number)) {
      misfits.push_back(i);
    }
  }
  // In any other table, a row or two may agree by chance.
  if (rows.size() < 3 || misfits.size() > rows.size()) return false;
  for (auto& [index, row] : rows) log.add(index, std::move(row), table);
  for (const std::size_t index : misfits) log.drop(index, "its time is missing or wrong");
  return true;
}

bool import_netgauge(Log& log, Measurements& table) {
  bool seen = false;
  bool in_table = false;
  std::string_view latency;
  for (std::size_t i = 0; i < log.lines.size(); ++i) {
    const std::string_view line = log.lines[i];
    if (line.starts_with("L=") && contains(line, " s=")) {
      const std::string_view own = word_after(line, "L=");
      read_netgauge_line(log, i, own != latency, table);
      latency = own;
      seen = true;
    } else if (contains(line, "PRTT(1,0,s)")) {
      seen = in_table = true;
    } else if (in_table) {
      in_table = !is_banner(line);
      read_netgauge_row(log, i, table);
    }
  }
  return seen;
}

}  // namespace hlogn
