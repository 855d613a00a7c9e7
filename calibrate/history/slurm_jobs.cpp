#include "history/slurm_jobs.hpp"

#include <cmath>

#include <hlogn/units.hpp>

#include "read/text/words.hpp"

namespace hlogn {
namespace {

constexpr const char* kNeverRan = "left out, of jobs that never ran";
constexpr const char* kUnreadDate =
    "left out, whose dates cannot be read or have no year; set SLURM_TIME_FORMAT=standard for "
    "sacct";
/// Ten years, and more nodes or cores than any job has.
constexpr double kLongestJob = 3.2e8;
constexpr double kLargestJob = 1e9;
/// So many jobs may pass before a date tells whether its month or its day comes first.
constexpr std::size_t kMostUndecided = 1 << 21;

bool is_step_of_slurm(std::string_view name) {
  return is_one_of(name, {"batch", "extern", "interactive", "interacti+"});
}

bool is_no_date(std::string_view text) {
  return is_one_of(text, {"", "Unknown", "None", "unknown", "none", "n/a", "N/A"});
}

float count_of(std::optional<double> own, const SlurmRow& row, std::string_view resource) {
  // The list is exact, where a column has been rounded to "1.50K".
  const auto listed = slurm_resource(row[SlurmField::Resources], resource);
  const double count = listed.value_or(own.value_or(0));
  return count <= kLargestJob ? static_cast<float>(std::round(count)) : 0;
}

/// "64G" is for the whole job; before Slurm 21.08, "4Gc" was for a core and "64Gn" for a node.
double asked_memory(std::string_view text, const PastJob& job) {
  const double times = text.ends_with('c') ? job.cores : text.ends_with('n') ? job.nodes : 1;
  if (text.ends_with('c') || text.ends_with('n')) text.remove_suffix(1);
  return times * slurm_amount(text).value_or(0) * (is_digits(text) ? 1 << 20 : 1);
}

double used_memory(const SlurmRow& row) {
  if (row[SlurmField::UsedMemory].empty()) return 0;
  const double tasks = slurm_amount(row[SlurmField::Tasks])
                           .value_or(slurm_amount(row[SlurmField::Nodes]).value_or(1));
  return std::min(slurm_amount(row[SlurmField::UsedMemory]).value_or(0) * std::max(tasks, 1.0),
                  1e20);
}

std::uint32_t limit_in(const SlurmRow& row) {
  const bool in_minutes = !row.has(SlurmField::Limit);
  const std::string_view text = row[in_minutes ? SlurmField::MinutesOfLimit : SlurmField::Limit];
  if (!text.empty() && is_letter(text[0])) return kNoTimeLimit;
  const double seconds = slurm_seconds(text).value_or(0) * (is_digits(text) ? 60 : 1);
  return seconds > kLongestJob ? kNoTimeLimit : static_cast<std::uint32_t>(seconds);
}

std::string_view id_in(const SlurmRow& row) {
  return row[row.has(SlurmField::Id) ? SlurmField::Id : SlurmField::RawId];
}

}  // namespace

/// Where sacct has cut the id, a step shows by the fields that only jobs have; failing those, by
/// the order: a job comes just before its batch step.
SlurmJobs::Kind SlurmJobs::kind_of(const SlurmRow& row) const {
  const std::string_view id = id_in(row);
  if (contains(id, ".")) return Kind::Step;
  if (!id.empty() && !id.ends_with('+')) return Kind::Job;
  for (const SlurmField field : {SlurmField::Partition, SlurmField::User, SlurmField::Limit}) {
    if (row.has(field)) return row[field].empty() ? Kind::Step : Kind::Job;
  }
  if (is_step_of_slurm(row[SlurmField::Name])) return Kind::Step;
  return after_step_ ? Kind::JobOrStep : Kind::Job;
}

bool SlurmJobs::read_times(const SlurmRow& row, Dated& dated, const char*& why) {
  const auto refuse = [&](const char* reason) {
    why = reason;
    return false;
  };
  const auto read_date = [&](SlurmField field, SlurmDate& date) {
    if (is_no_date(row[field])) return true;
    const auto found = slurm_date(row[field]);
    if (found) date = *found;
    return found.has_value();
  };
  if (row.has(SlurmField::Start) && is_no_date(row[SlurmField::Start])) return refuse(kNeverRan);
  const std::string_view elapsed =
      row[row.has(SlurmField::RawElapsed) ? SlurmField::RawElapsed : SlurmField::Elapsed];
  const auto seconds = slurm_seconds(elapsed);
  if (seconds == 0) return refuse(kNeverRan);
  // A job that was held, or that waited for another, joined the queue only later.
  const SlurmField queued =
      is_no_date(row[SlurmField::Eligible]) ? SlurmField::Submit : SlurmField::Eligible;
  const bool needs_end = !seconds || !row.has(SlurmField::Start);
  if (!read_date(SlurmField::Start, dated.start) || !read_date(queued, dated.submit) ||
      (needs_end && !read_date(SlurmField::End, dated.end))) {
    return refuse(kUnreadDate);
  }
  const auto known = [](const SlurmDate& date) { return date.readings != SlurmDate{}.readings; };
  if (seconds ? *seconds > kLongestJob : !known(dated.start) || !known(dated.end)) {
    return refuse("left out, whose elapsed time is cut or cannot be read");
  }
  dated.job.seconds = static_cast<std::uint32_t>(seconds.value_or(0));
  dated.job.limit = limit_in(row);
  return true;
}

void SlurmJobs::read_size(const SlurmRow& row, Dated& dated) {
  PastJob& job = dated.job;
  const std::string_view resources = row[SlurmField::Resources];
  job.nodes = count_of(slurm_amount(row[SlurmField::Nodes]), row, "node");
  job.cores = count_of(slurm_amount(row[SlurmField::Cores]), row, "cpu");
  job.gpus = static_cast<float>(
      std::min(std::max(slurm_gpus(resources), slurm_gpus(row[SlurmField::Gres])), kLargestJob));
  const double used = used_memory(row);
  job.memory_used = used > 0;
  const auto allocated = slurm_resource(resources, "mem");
  job.memory = static_cast<float>(
      used > 0
          ? used
          : allocated.value_or(std::min(asked_memory(row[SlurmField::AskedMemory], job), 1e20)));
  if (allocated > 0) {
    dated.most_memory = static_cast<float>(*allocated);
    job.memory = std::min(job.memory, dated.most_memory);
  }
}

std::optional<SlurmJobs::Dated> SlurmJobs::read_job(const SlurmRow& row, const char*& why) {
  Dated dated;
  if (!read_times(row, dated, why)) return std::nullopt;
  read_size(row, dated);
  PastJob& job = dated.job;
  if (job.nodes == 0 && job.cores == 0) {
    why = "left out, whose nodes and CPUs are cut or missing";
    return std::nullopt;
  }
  job.name = past_.names.number_of(row[SlurmField::Name]);
  past_.names.add_owner(row[SlurmField::User], job.name);
  dated.user = row[SlurmField::User];
  job.partition = past_.partition_named(row[SlurmField::Partition]);
  if (const std::string_view id = id_in(row); !id.empty() && !id.ends_with('+')) {
    // A requeued job has one id, and a start for each time that it held nodes.
    const std::hash<std::string_view> hash;
    const std::string_view when =
        row[row.has(SlurmField::Start) ? SlurmField::Start : SlurmField::Elapsed];
    job.identity = hash(id) * 31 + hash(when);
  }
  return dated;
}

/// srun names a step after its program.
void SlurmJobs::add_step(const SlurmRow& row) {
  after_step_ = true;
  if (!open_) return;
  PastJob& job = open_->job;
  if (const double used = used_memory(row); used > 0) {
    job.memory = std::max(std::min(static_cast<float>(used), open_->most_memory),
                          job.memory_used ? job.memory : 0);
    job.memory_used = true;
  }
  using Tells = JobNames::Tells;
  const std::string_view name = row[SlurmField::Name];
  if (is_step_of_slurm(name) || past_.names.tells(job.name) == Tells::Given) return;
  const std::uint32_t program = past_.names.number_of(name);
  if (past_.names.tells(program) <= past_.names.tells(job.name)) return;
  job.name = program;
  past_.names.add_owner(open_->user, program);
}

/// The components "700+0" and "700+1" are one job, unless only some have GPUs.
bool SlurmJobs::join_component(std::string_view id, const PastJob& part) {
  const auto plus = id.find('+');
  const std::string_view whole = plus == kNowhere || id.ends_with('+') ? "" : id.substr(0, plus);
  const bool joins = open_ && !whole.empty() && whole == components_of_ && !id.ends_with("+0") &&
                     (part.gpus > 0) == (open_->job.gpus > 0) && part.seconds == open_->job.seconds;
  components_of_ = whole;
  if (!joins) return false;
  PastJob& job = open_->job;
  job.nodes += part.nodes;
  job.cores += part.cores;
  job.gpus += part.gpus;
  if (job.memory_used == part.memory_used) job.memory += part.memory;
  open_->most_memory += part.memory;
  return true;
}

void SlurmJobs::add(const SlurmRow& row, const Place& place) {
  past_.has_job_names = past_.has_job_names || row.has(SlurmField::Name);
  past_.names.add_user(row[SlurmField::User]);
  const Kind kind = kind_of(row);
  if (doubtful_ && kind == Kind::Step && is_step_of_slurm(row[SlurmField::Name])) {
    close_job();
    open_ = std::move(doubtful_);
  }
  doubtful_.reset();
  if (kind == Kind::Step) return add_step(row);
  const char* why = nullptr;
  std::optional<Dated> dated = read_job(row, why);
  if (dated) dated->place = place;
  if (kind == Kind::JobOrStep) {
    doubtful_ = std::move(dated);
    return;
  }
  after_step_ = false;
  if (!dated) past_.remark(why, place);
  if (dated && row[SlurmField::Resources].ends_with('+') && dated->job.gpus == 0) {
    past_.remark("have a cut AllocTRES, so their GPUs may be missed; give sacct -P", place);
  }
  if (dated && join_component(id_in(row), dated->job)) return;
  close_job();
  open_ = std::move(dated);
}

void SlurmJobs::close_job() {
  if (!open_) return;
  Dated dated = std::move(*open_);
  open_.reset();
  bool in_doubt = false;
  for (const SlurmDate* date : {&dated.submit, &dated.start, &dated.end}) {
    if (order_ || !date->in_doubt()) continue;
    in_doubt = true;
    if (date->readings[0] == 0 || date->readings[1] == 0)
      settle_order(date->readings[0] == 0 ? 1 : 0);
  }
  if (order_ || !in_doubt) return settle(std::move(dated));
  undecided_.push_back(std::move(dated));
  if (undecided_.size() == kMostUndecided) finish();
}

void SlurmJobs::settle(Dated dated) {
  PastJob& job = dated.job;
  const std::size_t order = order_.value_or(0);
  const std::uint32_t end = dated.end.readings.at(order);
  job.start = dated.start.readings.at(order);
  job.submit = dated.submit.readings.at(order);
  if (job.seconds == 0 && end <= job.start) return past_.remark(kNeverRan, dated.place);
  if (job.seconds == 0) job.seconds = end - job.start;
  if (job.start == 0 && end > job.seconds) job.start = end - job.seconds;
  job.knows_wait = job.start > 0 && job.submit > 0;
  if (job.start == 0) job.start = job.submit;
  // Clocks go back in autumn.
  if (job.submit == 0 || job.submit > job.start) job.submit = job.start;
  past_.add(job, dated.place);
}

void SlurmJobs::settle_order(std::size_t order) {
  order_ = order;
  for (; !undecided_.empty(); undecided_.pop_front()) settle(std::move(undecided_.front()));
}

void SlurmJobs::finish() {
  close_job();
  if (undecided_.empty()) return;
  // No day beyond the 12th was seen, so the jobs lie within the first days of one month.
  constexpr auto kTwelveDays = static_cast<std::uint32_t>(12 * kSecondsPerDay);
  for (const std::size_t order : {0, 1}) {
    const auto moment = [&](const Dated& it) {
      return std::max(
          {it.submit.readings.at(order), it.start.readings.at(order), it.end.readings.at(order)});
    };
    const auto [first, last] = std::ranges::minmax_element(undecided_, {}, moment);
    if (moment(*last) - moment(*first) <= kTwelveDays) return settle_order(order);
  }
  throw InputError(undecided_.front().place, "its dates may have the month or the day first",
                   "set SLURM_TIME_FORMAT=standard for sacct, or save them as 2025-03-04");
}

}  // namespace hlogn
