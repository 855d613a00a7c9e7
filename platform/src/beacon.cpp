#include <cerrno>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <random>
#include <utility>

#include <sys/stat.h>
#include <unistd.h>

#include <hlogn/platform/beacon.hpp>
#include <hlogn/platform/host.hpp>
#include <hlogn/platform/json_line.hpp>
#include <hlogn/platform/timer.hpp>

namespace hlogn::platform {
namespace {

constexpr std::chrono::milliseconds kPeriod{500};

/// The links that have carried anything, with their rates since the counts `before`.
std::vector<JsonLine> links_of(int rank, const std::vector<std::atomic<std::uint64_t>>& counts,
                               std::vector<std::uint64_t>& before, double seconds) {
  std::vector<JsonLine> links;
  for (int i = 0; i < std::ssize(counts); ++i) {
    const std::uint64_t bytes = counts[i];
    if (bytes == 0 || i / 2 == rank) continue;
    links.push_back(JsonLine()
                        .add("from", i % 2 == 0 ? rank : i / 2)
                        .add("to", i % 2 == 0 ? i / 2 : rank)
                        .add("bytes", bytes)
                        .add("bytes_per_second", (bytes - before[i]) / seconds));
    before[i] = bytes;
  }
  return links;
}

}  // namespace

bool replace_file(const std::string& path, const std::string& text) {
  const std::string draft = path + "." + std::to_string(getpid());
  std::FILE* const file = std::fopen(draft.c_str(), "w");
  if (file == nullptr) return false;
  const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if (std::fclose(file) == 0 && written && std::rename(draft.c_str(), path.c_str()) == 0)
    return true;
  std::remove(draft.c_str());
  return false;
}

Beacon::Beacon(const Communicator& ranks, const std::string& gpu) {
  // Rank 0's setting counts, since a launcher may not pass it to other nodes.
  const char* const named = std::getenv("HLOGN_MONITOR");
  const std::string folder = ranks.broadcast(named ? named : "", 0);
  if (folder.empty()) return;
  const std::string job = ranks.broadcast(std::to_string(std::random_device{}()), 0);
  const std::string path = folder + "/rank-" + job + "-" + std::to_string(ranks.rank()) + ".json";
  JsonLine identity;
  identity.add("format", "hlogn-rank")
      .add("version", 1)
      .add("job", job)
      .add("program", program_invocation_short_name)
      .add("rank", ranks.rank())
      .add("ranks", ranks.size())
      .add("host", host_name())
      .add("pid", getpid())
      .add("gpu", gpu);
  mkdir(folder.c_str(), 0700);

  bytes_ = std::vector<std::atomic<std::uint64_t>>(2 * ranks.size());
  writer_ = std::jthread([this, path, identity, rank = ranks.rank()](const std::stop_token& stop) {
    std::vector<std::uint64_t> before(bytes_.size());
    std::mutex mutex;
    std::unique_lock held(mutex);
    bool warned = rank != 0;
    for (Timer timer; !stop.stop_requested();) {
      JsonLine line = identity;
      line.add("traffic", links_of(rank, bytes_, before, std::max(timer.lap(), 1e-3)));
      if (!replace_file(path, line.str()) && !std::exchange(warned, true)) {
        std::fprintf(stderr,
                     "hlogn: cannot write %s, so the monitor will not see this job; "
                     "set HLOGN_MONITOR to a folder of yours\n",
                     path.c_str());
      }
      std::condition_variable_any().wait_for(held, stop, kPeriod, [] { return false; });
    }
    std::remove(path.c_str());
  });
}

}  // namespace hlogn::platform
