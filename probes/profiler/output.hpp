#pragma once

#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <string_view>
#include <thread>

#include <unistd.h>

#include <hlogn/platform/json_line.hpp>

#include "library.hpp"
#include "recorder.hpp"

namespace hlogn::profiler {

/// This rank's file. A thread rewrites it ever more rarely while the program runs, so that even a
/// job that is killed leaves most of its profile, and no signal handler has to be taken over.
class Output {
 public:
  Output(const std::filesystem::path& folder, const Library& library, Recorder& recorder);

  /// Writes it a last time, as "complete", "aborted" or "exited". Later calls do nothing.
  void finish(std::string_view status);

 private:
  void write(std::string_view status);
  void keep_writing();

  Recorder& recorder_;
  platform::JsonLine head_;
  std::filesystem::path file_;
  const pid_t process_ = getpid();
  std::mutex mutex_;
  std::condition_variable wake_;
  bool finished_ = false;
  bool warned_ = false;
};

}  // namespace hlogn::profiler
