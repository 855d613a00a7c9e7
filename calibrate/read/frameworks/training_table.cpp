// A table of training runs, with a column for each parameter of the workload "transformer".

#include <array>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <hlogn/machine.hpp>
#include <hlogn/training.hpp>
#include <hlogn/units.hpp>

#include "read/frameworks/training_run.hpp"
#include "read/readers.hpp"
#include "read/table/rows.hpp"
#include "read/table/times.hpp"

namespace hlogn {
namespace {

bool is_run_parameter(std::string_view name) {
  return std::ranges::count(training::run_parameters(), name) > 0;
}

/// What the frameworks and Hugging Face call the parameters, without blanks and underscores.
constexpr auto kOtherSpellings = std::to_array<std::pair<const char*, std::string_view>>({
    {"layers", "numlayers nlayers numhiddenlayers"},
    {"hidden", "hiddensize dmodel"},
    {"heads", "numheads nheads numattentionheads"},
    {"kv_heads", "numkvheads nkvheads numkeyvalueheads numquerygroups"},
    {"ffn", "ffnhiddensize intermediatesize"},
    {"vocab", "vocabsize"},
    {"experts", "numexperts"},
    {"seq", "seqlen seqlength sequencelength"},
    {"global_batch", "globalbatchsize gbs"},
    {"micro_batch", "microbatchsize mbs"},
    {"tp",
     "tpsize tensorparallelsize tensormodelparallelsize tensormodelparallel modelparallelsize"},
    {"pp", "ppsize pipelineparallelsize pipelinemodelparallelsize pipelinemodelparallel"},
    {"vp", "vpp virtualpipelinemodelparallelsize"},
    {"cp", "cpsize contextparallelsize"},
    {"ep", "epsize expertmodelparallelsize"},
    {"dp", "dpsize dataparallelsize"},
    {"sp", "sequenceparallel"},
    {"zero", "zerostage"},
    {"recompute", "activationcheckpointing gradientcheckpointing"},
    {"precision", "dtype"},
    {"gpus", "numgpus worldsize"},
    {"nodes", "numnodes"},
});

/// Empty for a squeezed name that is no other spelling.
std::string_view usual_spelling(std::string_view name) {
  for (const auto& [usual, others] : kOtherSpellings) {
    if (std::ranges::count(words_of(others), name) > 0) return usual;
  }
  return {};
}

/// Names, and figures that follow from the others.
bool cannot_change_a_run(std::string_view header) {
  const std::string name = squeezed(header);
  return contains_any(name, {"mfu", "flops"}) ||
         is_one_of(name, {"run", "runname", "name", "model", "modelname", "source", "origin",
                          "originrow", "cluster", "variant", "date", "note", "notes", "comment",
                          "job", "jobid", "loss", "nodenetworkgbit", "allreducegbs"});
}

/// Empty for a column that is not read.
std::string training_column(std::string_view header, const Heading& heading) {
  static const std::vector<std::string> known = [] {
    std::vector<std::string> names = training::run_parameters();
    names.insert(names.end(), {"gpu", "gpu_memory_gb", "gpus_per_node", "nodes", "gpus", "status",
                               "tokens_per_s_gpu", "memory_gib", "memory_kind"});
    return names;
  }();
  // A column "steps" counts them.
  if (squeezed(header) == "steps" && words_of(header, " _-(").size() > 1) return "step_s";
  const auto found = std::ranges::find(known, squeezed(header), squeezed);
  if (found != known.end()) return *found;
  if (const auto usual = usual_spelling(squeezed(header)); !usual.empty())
    return std::string(usual);
  const bool timed = heading.unit.kind == Unit::Kind::Time || heading.has({"time", "seconds"});
  return timed && (heading.has({"step", "iteration"}) || heading.unit.per == "step") ? "step_s"
                                                                                     : "";
}

bool names_a_parameter(const Heading& heading) {
  return is_one_of(heading.name(), {"layers", "hidden", "heads", "seq", "globalbatch", "microbatch",
                                    "tp", "pp", "dp", "recompute"}) ||
         is_run_parameter(usual_spelling(heading.name()));
}

constexpr Vocabulary kTrainingRuns{names_a_parameter, [](std::span<const Heading> headings) {
                                     return std::ranges::count_if(headings, names_a_parameter) >= 3;
                                   }};

class TrainingSheet {
 public:
  TrainingSheet(Log& log, Table& table) : log_(log) {
    std::vector<std::size_t> counts;
    std::vector<std::size_t> amounts;
    std::vector<std::string> unread;
    for (std::size_t c = 0; c < table.header.size(); ++c) {
      const std::string name = training_column(table.header[c], table.headings[c]);
      if (name.empty()) {
        if (!squeezed(table.header[c]).empty() && !cannot_change_a_run(table.header[c])) {
          unread.push_back(in_quotes(table.header[c]));
        }
        continue;
      }
      if (!columns_.emplace(name, c).second) {
        throw InputError(log.place(table.index), "two columns give " + in_quotes(name),
                         "remove or rename one");
      }
      if (is_one_of(name, {"step_s", "tokens_per_s_gpu", "memory_gib"})) {
        amounts.push_back(c);
      } else if (!is_text(name)) {
        counts.push_back(c);
      }
    }
    if (!columns_.contains("step_s") && !columns_.contains("tokens_per_s_gpu") &&
        !columns_.contains("status")) {
      throw InputError(log.place(table.index), "this table of training runs has no times",
                       R"(add a column "step_s" or "tokens_per_s_gpu")");
    }
    if (!unread.empty()) {
      log.warn(table.index,
               fmt::format("these columns of training runs are not read: {}. If one changes a run, "
                           "give it a parameter's name",
                           fmt::join(unread, ", ")));
    }
    fit_rows_to_header(log, table, amounts);
    if (!counts.empty() && !amounts.empty()) drop_summaries(log, table, counts[0], amounts[0]);
    figures_.emplace(log, table, counts, amounts);
    if (columns_.contains("step_s")) {
      const std::size_t column = columns_.at("step_s");
      using enum TimeColumn::Bare;
      times_.emplace(log, table, column,
                     squeezed(table.header[column]) == "steps" ? Seconds : Refused);
    }
  }

  void read(const TableRow& cells, Measurements& found) {
    Measurement row;
    for (const auto& column : columns_) {
      const std::string& name = column.first;
      const bool kept =
          is_run_parameter(name) || is_one_of(name, {"gpu", "gpu_memory_gb", "memory_kind"});
      if (std::string value = cell(cells, name); kept && !value.empty())
        row.settings[name] = std::move(value);
    }
    row.nodes = count(cells, "nodes", kMaxNodes);
    row.ranks = count(cells, "gpus", kMaxNodes);
    row.ranks_per_node = count(cells, "gpus_per_node", kMaxGpus);
    if (row.ranks > 0 && row.nodes > 0)
      row.ranks_per_node = std::min(row.ranks / row.nodes, kMaxGpus);
    row.bytes = std::max(number(cells, "memory_gib"), 0.0) * 0x1p30;

    const std::string status = squeezed(text(cells, "status"));
    const auto is_oom = [](const std::string& word) {
      return is_one_of(word, {"oom", "outofmemory"});
    };
    if (!is_oom(status) && !is_oom(squeezed(text(cells, "step_s")))) {
      if (!is_one_of(status, {"", "ok", "success", "completed", "done"})) {
        return log_.drop(cells.index, "its status is " + in_quotes(text(cells, "status")));
      }
      row.seconds = seconds_of(cells, row);
      if (!(row.seconds > 0)) return log_.drop(cells.index, "it gives no time of a step");
    }
    add_training_row(cells.index, std::move(row), log_, found);
  }

 private:
  static bool is_text(std::string_view name) {
    return is_one_of(name, {"attention", "attention_kernel", "recompute", "precision", "framework",
                            "gpu", "status", "memory_kind"});
  }

  [[nodiscard]] std::string_view text(const TableRow& row, std::string_view name) const {
    const auto found = columns_.find(name);
    const std::string_view typed = found == columns_.end() ? "" : row[found->second];
    return is_one_of(lower_case(typed), {"-", "?", "na", "n/a", "nan", "null"}) ? "" : typed;
  }

  /// A figure in its plain form; anything else as typed, for the fit to judge.
  [[nodiscard]] std::string cell(const TableRow& row, std::string_view name) const {
    const std::string_view typed = text(row, name);
    const std::string word = squeezed(typed);
    if (name == "recompute" && is_one_of(word, {"true", "yes", "1"})) return "full";
    if (name == "recompute" && is_one_of(word, {"false", "no", "0"})) return "none";
    if (name == "precision") {
      const std::string format =
          replaced(replaced(replaced(word, "torch", ""), "bfloat", "bf"), "float", "fp");
      for (const char* known : {"bf16", "fp16", "fp32"}) {
        if (format.starts_with(known)) return known;
      }
    }
    if (name == "vp" && typed == "0") return "1";
    if (!is_text(name) && word == "none") return {};
    if (typed.empty() || is_text(name) || !is_figure(typed)) return std::string(typed);
    return figures_->plain(row, columns_.find(name)->second);
  }

  [[nodiscard]] double number(const TableRow& row, std::string_view name) const {
    return parse_number(cell(row, name)).value_or(0);
  }

  /// 0 for an empty cell, and for a part of one node.
  [[nodiscard]] int count(const TableRow& row, std::string_view name, std::int64_t most) const {
    const double value = number(row, name);
    if (text(row, name).empty() || (name == "nodes" && value > 0 && value < 1)) return 0;
    if (value < 1 || value > most || value != std::floor(value)) {
      throw InputError(log_.place(row.index),
                       fmt::format("{} cannot be {}", name, in_quotes(text(row, name))),
                       fmt::format("give a whole number from 1 to {}", most));
    }
    return static_cast<int>(value);
  }

  [[nodiscard]] double seconds_of(const TableRow& cells, const Measurement& row) const {
    if (times_ && !text(cells, "step_s").empty())
      return times_->seconds(*figures_, cells).value_or(0);
    double gpus = number(cells, "dp");
    for (const char* degree : {"tp", "pp", "cp"}) gpus *= std::max(number(cells, degree), 1.0);
    if (gpus == 0) gpus = 1.0 * row.nodes * row.ranks_per_node;
    const double rate = number(cells, "tokens_per_s_gpu") * (row.ranks > 0 ? row.ranks : gpus);
    return rate > 0 ? number(cells, "global_batch") * number(cells, "seq") / rate : 0;
  }

  Log& log_;
  std::map<std::string, std::size_t, std::less<>> columns_;
  std::optional<Figures> figures_;
  std::optional<TimeColumn> times_;
};

void read_training_tables(Log& log, Measurements& found) {
  for (Table& table : find_tables(log, kTrainingRuns)) {
    if (!kTrainingRuns.suffice(table.headings)) {
      drop_table(log, table, "this table has too few columns that describe a training run");
      continue;
    }
    TrainingSheet sheet(log, table);
    for (const TableRow& row : table.rows) sheet.read(row, found);
  }
}

}  // namespace

MeasurementReader training_table_reader() {
  return {"training runs",
          {},
          [](const Log& log) { return has_table(log, kTrainingRuns); },
          read_training_tables,
          true};
}

}  // namespace hlogn
