// STREAM and BabelStream. Only the triad is read, which is also what hlogn's probes time: its best
// rate, counting two arrays read and one written.

#include <algorithm>

#include <hlogn/machine.hpp>

#include "import/importers.hpp"

namespace hlogn {
namespace {

/// "MB", "MiBytes/sec", "max_mbytes_per_sec" and the like, in bytes; 0 if it is none of them.
double unit_of(std::string_view word) {
  const std::string name = lower_case(word.substr(word.starts_with("max_") ? 4 : 0, 3));
  const auto power = name.size() < 2 ? name.npos : std::string_view("kmgt").find(name[0]);
  if (power == name.npos || (name[1] != 'b' && name.substr(1) != "ib")) return 0;
  double unit = 1;
  for (std::size_t i = 0; i <= power; ++i) unit *= name[1] == 'i' ? 1024 : 1000;
  return unit;
}

/// The run that BabelStream's header describes.
struct BabelRun {
  double array_bytes = 0;
  double unit = 0;
  std::string implementation;
  std::string device;

  /// OpenMP, Kokkos and others run on either, and do not say on which.
  [[nodiscard]] bool on_gpu() const {
    if (device.empty()) return implementation == "cuda" || implementation == "hip";
    return std::ranges::none_of(Words{"cpu", "xeon", "epyc", "ryzen", "core(tm)"},
                                [&](auto name) { return contains(device, name); });
  }

  void add(Log& log, std::size_t index, std::string_view rate, double least_seconds,
           Measurements& table) const {
    const double bandwidth = number_in(rate).value_or(0) * unit;
    if (bandwidth <= 0) return log.drop_value(index, rate);
    // The time has too few digits to be used where the size is known.
    const double work = array_bytes > 0 ? 3 * array_bytes : bandwidth * least_seconds;
    const bool gpu = on_gpu();
    if (!gpu && device.empty()) {
      log.warn(index,
               "this run names no device, so is taken to be on all of a node's cores; if it was "
               "on a GPU, put the line \"Using device GPU\" above its table");
    }
    log.add(index,
            {.benchmark = "bandwidth",
             .bytes = work,
             .seconds = work / bandwidth,
             .nodes = 1,
             .ranks_per_node = 1,
             .threads = gpu ? 1 : 0,
             .memory = gpu ? "gpu" : "host",
             .work = work},
            table);
  }
};

/// "Triad,100,33554432,8,436491,0.00184,...": repeats, elements, their size, and the rate.
void read_babel_csv(Log& log, std::size_t index, BabelRun run, Measurements& table) {
  std::string line(log.lines[index]);
  std::ranges::replace(line, ',', ' ');
  const Words cells = words_of(line);
  if (cells.size() < 6) return log.drop(index, kCutShort);
  run.array_bytes = number_in(cells[2]).value_or(0) * number_in(cells[3]).value_or(0);
  run.add(log, index, cells[4], 0, table);
}

}  // namespace

bool import_stream(Log& log, Measurements& table) {
  bool seen = false;
  bool open = false;
  double element_bytes = 8;
  double elements = 0;
  int threads = 1;
  std::size_t first_row = table.rows.size();
  for (std::size_t i = 0; i < log.lines.size(); ++i) {
    const std::string_view line = log.lines[i];
    if (contains(line, "STREAM version")) {
      seen = true;
      threads = 1;
      first_row = table.rows.size();
    } else if (line.starts_with("This system uses")) {
      element_bytes = count_in(word_after(line, "uses"));
    } else if (line.starts_with("Array size =")) {
      elements = number_in(word_after(line, "Array size")).value_or(0);
    } else if (line.starts_with("Number of Threads")) {
      threads = std::max(count_in(word_after(line, "="), kMaxCores), 1);
    } else if (line.starts_with("Function")) {
      // HPCC prints the same table in GB/s, and has its own importer.
      open = contains(line, "Rate") && contains(line, "MB/s");
      seen = seen || open;
    } else if (open && line.starts_with("Failed Validation") && table.rows.size() > first_row) {
      table.rows.resize(first_row);
      log.drop(i, "this run of STREAM failed validation");
    } else if (open && line.starts_with("Triad:")) {
      const Words words = words_of(line.substr(std::string_view("Triad:").size()));
      const double rate = words.empty() ? 0 : number_in(words[0]).value_or(0) * 1e6;
      const double least_seconds = words.size() < 4 ? 0 : number_in(words[2]).value_or(0);
      const double work = elements > 0 ? 3 * element_bytes * elements : rate * least_seconds;
      first_row = table.rows.size();
      if (words.size() < 2) {
        log.drop(i, kCutShort);
      } else if (rate <= 0) {
        log.drop_value(i, words[0]);
      } else {
        log.add(i,
                {.benchmark = "bandwidth",
                 .bytes = work / threads,
                 .seconds = work / rate,
                 .nodes = 1,
                 .threads = threads,
                 .work = work},
                table);
      }
    }
  }
  return seen;
}

bool import_babelstream(Log& log, Measurements& table) {
  bool seen = false;
  bool valid = true;
  BabelRun run;
  for (std::size_t i = 0; i < log.lines.size(); ++i) {
    const std::string_view line = log.lines[i];
    if (line == "BabelStream" || line == "GPU-STREAM") {
      seen = valid = true;
      run = {};
    } else if (line.starts_with("Implementation:")) {
      run.implementation = lower_case(word_after(line, ":"));
    } else if (line.starts_with("Using ") && contains(line, " device")) {
      run.device = lower_case(line.substr(0, 200));
    } else if (line.starts_with("Array size:")) {
      const Words words = words_of(line);
      run.array_bytes = words.size() < 4 ? 0 : number_in(words[2]).value_or(0) * unit_of(words[3]);
    } else if (line.starts_with("Validation failed") || line.starts_with("FAILED validation")) {
      valid = false;
    } else if (line.starts_with("Function") || line.starts_with("function,num_times")) {
      const auto rate = line.find("max_");
      run.unit = unit_of(rate == line.npos ? word_after(line, "Function") : line.substr(rate));
      seen = seen || run.unit > 0;
    } else if (run.unit == 0 || !line.starts_with("Triad")) {
      continue;
    } else if (!valid) {
      log.drop(i, "this run of BabelStream failed validation");
    } else if (line.starts_with("Triad,")) {
      read_babel_csv(log, i, run, table);
    } else if (const Words words = words_of(line); words[0] == "Triad") {
      words.size() < 4 ? log.drop(i, kCutShort)
                       : run.add(log, i, words[1], number_in(words[2]).value_or(0), table);
    }
  }
  return seen;
}

}  // namespace hlogn
