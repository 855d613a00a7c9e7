#include "launch/mpirun.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <hlogn/calibrate/process.hpp>

#include "import/log.hpp"

namespace hlogn {
namespace {

void replace_all(std::string& text, std::string_view mark, const std::string& value) {
  for (auto at = text.find(mark); at != std::string::npos;
       at = text.find(mark, at + value.size())) {
    text.replace(at, mark.size(), value);
  }
}

}  // namespace

Mpirun::Mpirun(const Cluster& cluster) {
  const Launcher launcher = cluster.launcher.value_or(Launcher{});
  words_ = launcher.command;
  if (!find_program(words_[0])) {
    throw InputError({cluster.file}, "the launcher " + in_quotes(words_[0]) + " was not found",
                     R"(load or install MPI, give its path under "launcher", or calibrate from )"
                     R"(logs under "measurements")");
  }
  if (std::ranges::any_of(words_, [](auto& word) { return contains(word, "{ranks}"); })) return;

  std::string version;
  const Outcome outcome = run_process({words_[0], "--version"}, launcher.timeout,
                                      [&](std::string_view line) { version += line; });
  if (!outcome.failure.empty() && outcome.status == 0) {
    throw RunError(fmt::format("{} --version {}", words_[0], outcome.failure));
  }
  version += outcome.errors;
  if (contains(version, "Open MPI") || contains(version, "OpenRTE")) {
    kind_ = Kind::OpenMpi;
  } else if (contains(version, "HYDRA") || contains(version, "Intel(R) MPI")) {
    kind_ = Kind::Hydra;
  } else {
    throw InputError({cluster.file},
                     "the launcher " + in_quotes(words_[0]) + " is neither Open MPI's nor MPICH's",
                     R"(spell out its command, as in "srun -N {nodes} -n {ranks} )"
                     R"(--ntasks-per-node {ranks_per_node} --cpu-bind=none")");
  }
}

std::vector<std::string> Mpirun::command(const Allocation& allocation) const {
  std::vector<std::string> words = words_;
  const auto add = [&](std::initializer_list<std::string> more) {
    words.insert(words.end(), more);
  };
  const std::string each = std::to_string(allocation.ranks_per_node);
  const std::string ranks = std::to_string(allocation.nodes * allocation.ranks_per_node);
  const std::string hosts = fmt::to_string(fmt::join(allocation.hosts, ","));
  switch (kind_) {
    case Kind::OpenMpi:
      // Containers often have no other user.
      if (geteuid() == 0) add({"--allow-run-as-root"});
      add({"-n", ranks, "--map-by", "ppr:" + each + ":node:OVERSUBSCRIBE", "--bind-to", "none"});
      if (!hosts.empty()) {
        add({"--host", fmt::format("{}:{}", fmt::join(allocation.hosts, ":" + each + ","), each)});
      }
      break;
    case Kind::Hydra:
      add({"-n", ranks, "-ppn", each});
      if (!hosts.empty()) add({"-hosts", hosts});
      break;
    case Kind::Template:
      for (std::string& word : words) {
        replace_all(word, "{ranks}", ranks);
        replace_all(word, "{nodes}", std::to_string(allocation.nodes));
        replace_all(word, "{ranks_per_node}", each);
        replace_all(word, "{hosts}", hosts);
      }
      break;
  }
  return words;
}

}  // namespace hlogn
