// bandwidthTest, of NVIDIA's CUDA samples.

#include <hlogn/machine.hpp>

#include "read/benchmarks/common.hpp"
#include "read/readers.hpp"

namespace hlogn {
namespace {

/// Its MB is 2^20 bytes and its GB 10^9. 0 if the line names neither.
double transfer_unit(std::string_view line) {
  return contains(line, "MB/s") ? 0x1p20 : contains(line, "GB/s") ? 1e9 : 0;
}

/// One table.
struct Transfers {
  std::string memory;
  bool pageable = false;
  int devices = 1;
  double unit = 0;
  bool write_combined = false;

  void add(Log& log, std::size_t index, std::string_view size, std::string_view rate,
           Measurements& table) const {
    if (!is_digits(size) || devices == 0) return log.drop(index, "the row is not whole");
    if (unit == 0) return log.drop(index, "its unit is not known");
    if (write_combined) return log.drop(index, "its host buffers are write-combined memory");
    // It queues its copies and waits once; only those of pageable memory wait each time.
    const bool waits = pageable && memory != "d2d";
    // It adds up the devices, which it tests in turn, and both halves of a copy within one.
    const double each = unit / devices / (memory == "d2d" ? 2 : 1);
    add_rate(log, index,
             copy_row(waits ? "copy" : "stream", waits ? memory + ".pageable" : memory,
                      *number_in(size)),
             rate, each, table);
  }
};

/// "bandwidthTest-H2D-Pinned, Bandwidth = 8.4 GB/s, Time = 0.004 s, Size = 1000 bytes, ..."
void read_transfer_line(Log& log, std::size_t index, Measurements& table) {
  const std::string_view line = log.lines[index];
  const Transfers transfers{lower_case(word_after(line, "bandwidthTest-").substr(0, 3)),
                            contains(line, "-Paged"), count_in(word_after(line, "NumDevsUsed")),
                            transfer_unit(line)};
  if (!is_one_of(transfers.memory, {"h2d", "d2h", "d2d"})) {
    return log.drop(index, "its direction is not known");
  }
  transfers.add(log, index, word_after(line, "Size"), word_after(line, "Bandwidth ="), table);
}

void read_bandwidth_test(Log& log, Measurements& table) {
  bool started = false;
  std::size_t first_row = table.rows.size();
  std::optional<Transfers> open;
  for (std::size_t i = 0; i < log.lines.size(); ++i) {
    const std::string_view line = log.lines[i];
    if (contains(line, "[CUDA Bandwidth Test]")) {
      started = true;
      first_row = table.rows.size();
    } else if (line.starts_with("bandwidthTest-") && contains(line, "Bandwidth =")) {
      started = true;
      read_transfer_line(log, i, table);
    } else if (contains(line, " Bandwidth, ") && contains(line, "Device(s)")) {
      started = true;
      open = {contains(line, "Host to")   ? "h2d"
              : contains(line, "to Host") ? "d2h"
                                          : "d2d",
              false, count_in(word_after(line, "Bandwidth,"), kMaxGpus)};
    } else if (line == "Result = FAIL" && started) {
      log.take_back(first_row, table, i, "this run of bandwidthTest failed validation");
    } else if (line.starts_with("Result =") || (open && log.is_banner(line))) {
      first_row = table.rows.size();
      open.reset();
    } else if (open) {
      open->pageable |= contains(line, "PAGEABLE");
      open->write_combined |= contains(line, "Write-Combined");
      if (contains(line, "Transfer Size")) open->unit = transfer_unit(line);
      const Words words = words_of(line);
      if (words.size() != 2 || !is_digits(words[0]) || !looks_like_number(words[1])) continue;
      log.ends_within(i, words[1], 1) ? log.drop(i, kCutShort)
                                      : open->add(log, i, words[0], words[1], table);
    }
  }
}

}  // namespace

MeasurementReader bandwidth_test_reader() {
  return {"bandwidthTest",
          {"[CUDA Bandwidth Test]"},
          [](const Log& log) {
            return log.mentions({"[CUDA Bandwidth Test]", "bandwidthTest-", " Device(s)"});
          },
          read_bandwidth_test};
}

}  // namespace hlogn
