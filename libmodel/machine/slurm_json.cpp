#include "machine/slurm_json.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include <fmt/format.h>

#include <hlogn/machine.hpp>
#include <hlogn/units.hpp>

namespace hlogn {
namespace {

/// "30 min", or Slurm's "HH:MM:SS" and "D-HH:MM:SS". Its shorter forms are easy to misread.
double read_time_limit(const Field& field) {
  const auto refuse = [&] {
    field.fail("\"time\" must be a time limit of up to a year",
               R"(give it with a unit, as in "30 min", or as "00:30:00")");
  };
  if (!field.is_text()) refuse();
  std::string text = field.text();
  double seconds = 0;
  if (std::ranges::count(text, ':') == 2) {
    if (text.find('-') > text.find(':')) text = "0-" + text;
    text[text.find('-')] = ':';
    std::istringstream parts(text);
    for (const double unit : {kSecondsPerDay, kSecondsPerHour, 60.0, 1.0}) {
      std::string part;
      std::getline(parts, part, ':');
      if (!(parse_number(part) >= 0)) refuse();
      seconds += unit * *parse_number(part);
    }
  } else if (has_unit(text)) {
    seconds = field.quantity(Dimension::Time);
  }
  if (seconds <= 0 || seconds > 365 * kSecondsPerDay) refuse();
  return seconds;
}

}  // namespace

SlurmJob read_slurm_job(const Field& field) {
  field.allow({"account", "partition", "gpus", "time", "mpi", "options", "prologue"});
  SlurmJob job{.account = field.text_or("account"),
               .partition = field.text_or("partition"),
               .mpi = field.text_or("mpi")};
  if (const auto gpus = field.find("gpus")) {
    job.gpus = gpus->is_text() ? gpus->text() : std::to_string(gpus->integer(0, kMaxGpus));
  }
  if (const auto time = field.find("time")) job.time = read_time_limit(*time);
  if (const auto prologue = field.find("prologue")) {
    job.prologue = prologue->is_text() ? std::vector{prologue->text()} : prologue->texts();
  }
  if (const auto options = field.find("options")) {
    for (const Field& option : options->items()) {
      // sbatch would take any other word for the script.
      if (!option.text().starts_with("--") || option.text().size() < 3) {
        option.fail(in_quotes(option.text()) + " is not a long option of sbatch",
                    R"(give each with its value, as in "--qos=debug")");
      }
      job.options.push_back(option.text());
    }
  }
  return job;
}

Json write_slurm_job(const SlurmJob& job) {
  Json out = Json::object().set_unless("account", job.account);
  out.set_unless("partition", job.partition).set_unless("gpus", job.gpus);
  out.set("time", fmt::format("{} s", std::ceil(job.time))).set_unless("mpi", job.mpi);
  return out.set("options", Json::list(job.options)).set("prologue", Json::list(job.prologue));
}

}  // namespace hlogn
