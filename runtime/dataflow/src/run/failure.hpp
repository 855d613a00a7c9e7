// A task that fails ends the whole job, and is named.
#pragma once

#include <csignal>
#include <string>
#include <vector>

#include "run/share.hpp"

namespace hlogn::dataflow {

/// "sum.stream:3: error: the node "add[2]" on rank 1".
[[nodiscard]] std::string blame_for(const Task& task, int rank);

/// Prints the line, and ends every rank with status 1. Only the main thread may call it.
[[noreturn]] void abort_job(const std::string& line);

/// While one exists, a fatal signal first prints the Blame of the thread that caused it.
class CrashHandlers {
 public:
  CrashHandlers();
  CrashHandlers(const CrashHandlers&) = delete;
  CrashHandlers& operator=(const CrashHandlers&) = delete;
  ~CrashHandlers();
};

/// Lets this thread handle the overflow of its own stack.
class SignalStack {
 public:
  SignalStack();
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;
  ~SignalStack();

 private:
  std::vector<char> memory_;
  stack_t before_{};
};

/// Says whose code this thread runs. The text must outlive it.
class Blame {
 public:
  explicit Blame(const std::string& text);
  Blame(const Blame&) = delete;
  Blame& operator=(const Blame&) = delete;
  ~Blame();
};

}  // namespace hlogn::dataflow
