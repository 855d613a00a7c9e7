#include "run/failure.hpp"

#include <cstdio>
#include <cstdlib>
#include <thread>

#include <fmt/format.h>
#include <unistd.h>

namespace hlogn::dataflow {
namespace {

struct Crash {
  int signal;
  std::string_view words;
  struct sigaction before;
};
std::array<Crash, 5> crashes{{{SIGSEGV, " crashed: segmentation fault\n"},
                              {SIGBUS, " crashed: bus error\n"},
                              {SIGFPE, " crashed: arithmetic error\n"},
                              {SIGILL, " crashed: illegal instruction\n"},
                              {SIGABRT, " crashed: aborted\n"}}};

thread_local const std::string* blamed = nullptr;

void print_blame(std::string_view words) {
  if (blamed == nullptr) return;
  for (const std::string_view part : {std::string_view(*blamed), words}) {
    if (write(STDERR_FILENO, part.data(), part.size()) < 0) return;
  }
}

void on_crash(int signal) {
  const Crash& crash = *std::ranges::find(crashes, signal, &Crash::signal);
  print_blame(crash.words);
  sigaction(signal, &crash.before, nullptr);
  raise(signal);
}

/// Any status but 0 makes the launcher end the other ranks.
void on_exit_call() {
  if (blamed == nullptr) return;
  print_blame(" called exit()\n");
  std::fflush(nullptr);
  std::_Exit(1);
}

}  // namespace

std::string blame_for(const Task& task, int rank) {
  return fmt::format("{}: error: the node {} on rank {}", task.node.place.text(),
                     in_quotes(task_name(task.node, task.replica)), rank);
}

void abort_job(const std::string& line) {
  std::fprintf(stderr, "%s\n", line.c_str());
  std::fflush(stdout);
  // Some launchers drop output that they have not yet forwarded when the job is aborted.
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  MPI_Abort(MPI_COMM_WORLD, 1);
  std::_Exit(1);
}

CrashHandlers::CrashHandlers() {
  [[maybe_unused]] static const int once = std::atexit(on_exit_call);
  struct sigaction action{};
  action.sa_handler = on_crash;
  action.sa_flags = SA_ONSTACK;
  for (Crash& crash : crashes) sigaction(crash.signal, &action, &crash.before);
}

CrashHandlers::~CrashHandlers() {
  for (const Crash& crash : crashes) sigaction(crash.signal, &crash.before, nullptr);
}

SignalStack::SignalStack() : memory_(64 << 10) {
  const stack_t stack{.ss_sp = memory_.data(), .ss_size = memory_.size()};
  sigaltstack(&stack, &before_);
}

SignalStack::~SignalStack() { sigaltstack(&before_, nullptr); }

Blame::Blame(const std::string& text) { blamed = &text; }

Blame::~Blame() { blamed = nullptr; }

}  // namespace hlogn::dataflow
