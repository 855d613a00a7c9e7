// NVIDIA's tests of copies: bandwidthTest, p2pBandwidthLatencyTest and nvbandwidth.

#include <algorithm>
#include <array>
#include <set>

#include <hlogn/machine.hpp>

#include "import/importers.hpp"

namespace hlogn {
namespace {

Measurement copy_row(std::string_view benchmark, std::string_view memory, double bytes) {
  return {.benchmark = std::string(benchmark),
          .bytes = bytes,
          .nodes = 1,
          .ranks_per_node = 1,
          .memory = std::string(memory)};
}

/// `unit` is the bytes a second that one copy moves for each 1 of the printed rate.
void add_rate(Log& log, std::size_t index, Measurement row, std::string_view rate, double unit,
              Measurements& table) {
  if (!(number_in(rate) > 0)) return log.drop_value(index, rate);
  row.seconds = row.bytes / (*number_in(rate) * unit);
  log.add(index, std::move(row), table);
}

/// One table of bandwidthTest, whose MB is 2^20 bytes and whose GB is 10^9.
struct Transfers {
  std::string memory;
  bool pageable = false;
  int devices = 1;
  bool in_megabytes = false;

  void add(Log& log, std::size_t index, std::string_view size, std::string_view rate,
           Measurements& table) const {
    if (!is_digits(size) || devices == 0) return log.drop(index, "the row is not whole");
    // It queues its copies and waits once; only those of pageable memory wait each time.
    const bool waits = pageable && memory != "d2d";
    // It adds up the devices, which it tests in turn, and both halves of a copy within one.
    const double unit = (in_megabytes ? 0x1p20 : 1e9) / devices / (memory == "d2d" ? 2 : 1);
    add_rate(log, index,
             copy_row(waits ? "copy" : "stream", waits ? memory + ".pageable" : memory,
                      *number_in(size)),
             rate, unit, table);
  }
};

/// "bandwidthTest-H2D-Pinned, Bandwidth = 8.4 GB/s, Time = 0.004 s, Size = 1000 bytes, ..."
void read_transfer_line(Log& log, std::size_t index, Measurements& table) {
  const std::string_view line = log.lines[index];
  const Transfers transfers{lower_case(word_after(line, "bandwidthTest-").substr(0, 3)),
                            contains(line, "-Paged"), count_in(word_after(line, "NumDevsUsed")),
                            contains(line, "MB/s")};
  if (transfers.memory != "h2d" && transfers.memory != "d2h" && transfers.memory != "d2d") return;
  transfers.add(log, index, word_after(line, "Size"), word_after(line, "Bandwidth ="), table);
}

bool ends_matrix(std::string_view line) {
  return contains(line, "Matrix") || line.starts_with("CPU") || line.starts_with("SUM") ||
         line.starts_with("mem") || is_banner(line);
}

/// Calls `on_cell(line, row, column, word)` for the matrix that follows the title on line `title`.
/// Its first line numbers the columns, and each further line starts with its own number.
template <class OnCell>
void read_matrix(Log& log, std::size_t title, OnCell on_cell) {
  const auto is_cell = [](auto word) { return word == "N/A" || looks_like_number(word); };
  std::size_t columns = 0;
  int row = 0;
  for (std::size_t i = title + 1; i < log.lines.size() && !ends_matrix(log.lines[i]); ++i) {
    const Words words = words_of(log.lines[i]);
    if (words.empty() || !std::all_of(words.begin() + 1, words.end(), is_cell)) continue;
    if (columns == 0) {
      columns = std::ranges::count_if(words, is_digits);
    } else if (is_digits(words[0]) && count_in(words[0]) == row) {
      if (words.size() != columns + 1 || log.ends_within(i, words.back(), 2)) {
        log.drop(i, "the row is not whole");
      } else {
        for (std::size_t c = 1; c < words.size(); ++c) {
          if (words[c] != "N/A") on_cell(i, row, static_cast<int>(c - 1), words[c]);
        }
      }
      ++row;
    }
  }
}

using Peers = std::set<std::pair<int, int>>;

/// The sizes are not printed. They are the source's defaults, which grew as the titles changed.
void read_p2p_matrix(Log& log, std::size_t title, const Peers& peers, bool is_old,
                     Measurements& table) {
  const bool latency = contains(log.lines[title], "Latency");
  const bool both_ways = contains(log.lines[title], "Bidirectional");
  const double bytes = latency ? (is_old ? 4 : 16) : is_old ? 40e6 : 160e6;
  read_matrix(log, title, [&](std::size_t index, int from, int to, std::string_view word) {
    if (from == to) {
      // Within one GPU it counts the read and the write.
      if (latency || both_ways) return;
      return add_rate(log, index, copy_row("copy", "d2d", bytes), word, 1e9 / 2, table);
    }
    if (peers.empty()) {
      log.warn(title, "no GPU can reach another directly, so these copies pass through the host");
    } else if (!peers.contains({from, to})) {
      return log.drop(index, "these two GPUs cannot reach each other directly");
    }
    Measurement row = copy_row(both_ways ? "bistream" : "copy", "p2p", bytes);
    if (!latency) return add_rate(log, index, row, word, both_ways ? 1e9 / 2 : 1e9, table);
    row.seconds = number_in(word).value_or(0) / 1e6;
    log.add(index, std::move(row), table);
  });
}

struct NvbandwidthTest {
  std::string_view name;
  std::string_view benchmark;
  std::string_view memory;
};

/// Those that use the copy engines, as cudaMemcpy does. The bidirectional ones print the rate of
/// one direction while the other is busy.
constexpr auto kNvbandwidthTests = std::to_array<NvbandwidthTest>({
    {"host_to_device_memcpy_ce.", "copy", "h2d"},
    {"device_to_host_memcpy_ce.", "copy", "d2h"},
    {"host_to_device_bidirectional_memcpy_ce.", "bistream", "h2d"},
    {"device_to_host_bidirectional_memcpy_ce.", "bistream", "d2h"},
    {"device_to_device_memcpy_read_ce.", "copy", "p2p"},
    {"device_to_device_memcpy_write_ce.", "copy", "p2p"},
    {"device_local_copy.", "copy", "d2d"},
});

}  // namespace

bool import_bandwidth_test(Log& log, Measurements& table) {
  bool seen = false;
  std::size_t first_row = table.rows.size();
  std::optional<Transfers> open;
  for (std::size_t i = 0; i < log.lines.size(); ++i) {
    const std::string_view line = log.lines[i];
    if (contains(line, "[CUDA Bandwidth Test]")) {
      seen = true;
      first_row = table.rows.size();
    } else if (line.starts_with("bandwidthTest-") && contains(line, "Bandwidth =")) {
      seen = true;
      read_transfer_line(log, i, table);
    } else if (contains(line, " Bandwidth, ") && contains(line, "Device(s)")) {
      seen = true;
      open = {contains(line, "Host to")   ? "h2d"
              : contains(line, "to Host") ? "d2h"
                                          : "d2d",
              false, count_in(word_after(line, "Bandwidth,"), kMaxGpus)};
    } else if (line == "Result = FAIL" && seen) {
      table.rows.resize(first_row);
      log.drop(i, "this run of bandwidthTest failed");
    } else if (line.starts_with("Result =") || (open && is_banner(line))) {
      first_row = table.rows.size();
      open.reset();
    } else if (open) {
      open->pageable |= contains(line, "PAGEABLE");
      open->in_megabytes |= contains(line, "(MB/s)");
      const Words words = words_of(line);
      if (words.size() != 2 || !is_digits(words[0]) || !looks_like_number(words[1])) continue;
      log.ends_within(i, words[1], 1) ? log.drop(i, kCutShort)
                                      : open->add(log, i, words[0], words[1], table);
    }
  }
  return seen;
}

bool import_p2p_test(Log& log, Measurements& table) {
  bool seen = false;
  bool is_old = true;
  Peers peers;
  for (std::size_t i = 0; i < log.lines.size(); ++i) {
    const std::string_view line = log.lines[i];
    if (contains(line, "P2P Connectivity Matrix")) {
      seen = true;
      peers.clear();
      read_matrix(log, i, [&](std::size_t, int from, int to, std::string_view word) {
        if (from != to && word == "1") peers.emplace(from, to);
      });
    } else if (contains(line, "P2P=Enabled") && contains(line, "Matrix")) {
      seen = true;
      if (!contains(line, "Bidirectional")) is_old = !contains(line, "(P2P ");
      read_p2p_matrix(log, i, peers, is_old, table);
    } else if (contains(line, "P2P=Disabled")) {
      log.drop(i, "the model has no use for copies with peer access turned off");
    }
  }
  return seen;
}

bool import_nvbandwidth(Log& log, Measurements& table) {
  // The size is not printed. This is its default, at which only the rate matters.
  constexpr double kBytes = 512 << 20;
  bool seen = false;
  std::string_view name;
  for (std::size_t i = 0; i < log.lines.size(); ++i) {
    const std::string_view line = log.lines[i];
    seen = seen || line.starts_with("nvbandwidth Version");
    if (line.starts_with("Running ")) name = word_after(line, "Running");
    if (!line.starts_with("mem") || !contains(line, "GPU(column)")) continue;
    seen = true;
    const auto* test = std::ranges::find(kNvbandwidthTests, name, &NvbandwidthTest::name);
    if (test == kNvbandwidthTests.end()) {
      log.drop(i, "of nvbandwidth's tests, the model uses only the copy engines' single links");
      continue;
    }
    read_matrix(log, i, [&](std::size_t index, int, int, std::string_view word) {
      add_rate(log, index, copy_row(test->benchmark, test->memory, kBytes), word, 1e9, table);
    });
  }
  return seen;
}

}  // namespace hlogn
