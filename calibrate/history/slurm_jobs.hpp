// From the rows of Slurm's accounts to jobs: with their steps, their components and their repeats.
#pragma once

#include <array>
#include <cmath>

#include "history/past_jobs.hpp"
#include "history/slurm_figures.hpp"

namespace hlogn {

enum class SlurmField : std::uint8_t {
  Id,
  RawId,
  Name,
  User,
  Partition,
  Submit,
  Eligible,
  Start,
  End,
  Elapsed,
  RawElapsed,
  Limit,
  MinutesOfLimit,
  Nodes,
  Cores,
  Tasks,
  Resources,
  Gres,
  AskedMemory,
  UsedMemory,
  Count
};

/// A field that the file lacks has no data; one that is only empty has.
struct SlurmRow {
  std::array<std::string_view, static_cast<std::size_t>(SlurmField::Count)> cells;

  std::string_view& operator[](SlurmField field) {
    return cells.at(static_cast<std::size_t>(field));
  }
  std::string_view operator[](SlurmField field) const {
    return cells.at(static_cast<std::size_t>(field));
  }
  [[nodiscard]] bool has(SlurmField field) const { return (*this)[field].data() != nullptr; }
};

class SlurmJobs {
 public:
  explicit SlurmJobs(PastJobs& past) : past_(past) {}

  void add(const SlurmRow& row, const Place& place);
  /// Throws InputError if the dates could still be read in two ways.
  void finish();

 private:
  enum class Kind : std::uint8_t { Job, Step, JobOrStep };
  struct Dated {
    PastJob job;
    SlurmDate submit;
    SlurmDate start;
    /// Where the time follows from it.
    SlurmDate end;
    Place place;
    std::string user;
    /// What it was allocated. The largest task's peak times all tasks may be far more.
    float most_memory = HUGE_VALF;
  };

  [[nodiscard]] Kind kind_of(const SlurmRow& row) const;
  /// Empty for a job that held no nodes, or with `why` for one that cannot be read.
  [[nodiscard]] std::optional<Dated> read_job(const SlurmRow& row, const char*& why);
  bool read_times(const SlurmRow& row, Dated& dated, const char*& why);
  void read_size(const SlurmRow& row, Dated& dated);
  void add_step(const SlurmRow& row);
  bool join_component(std::string_view id, const PastJob& part);
  void close_job();
  void settle(Dated dated);
  void settle_order(std::size_t order);

  PastJobs& past_;
  /// The job whose steps may follow, and the id that its components share.
  std::optional<Dated> open_;
  std::string components_of_;
  /// The last row, if it may yet turn out to be a job.
  std::optional<Dated> doubtful_;
  bool after_step_ = false;
  /// Into SlurmDate::readings; and the jobs that wait for a date that tells it.
  std::optional<std::size_t> order_;
  std::deque<Dated> undecided_;
};

}  // namespace hlogn
