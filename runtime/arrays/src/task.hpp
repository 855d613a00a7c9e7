#pragma once

#include <coroutine>
#include <utility>

#include "accelerator.hpp"

namespace hlogn::arrays::detail {

/// Asks at most until the answer is yes.
[[nodiscard]] inline bool has_ended(Pending& work) {
  if (work && work()) work = nullptr;
  return !work;
}

/// A coroutine that is polled. It can co_await a Pending, or another Task.
class Task {
 public:
  struct promise_type {  // NOLINT(readability-identifier-naming)
    Pending awaited;

    struct Unless : std::suspend_always {
      bool ready;
      [[nodiscard]] bool await_ready() const { return ready; }
    };
    Unless await_transform(Pending work) {
      awaited = std::move(work);
      return {{}, has_ended(awaited)};
    }
    /// A temporary lives until the co_await ends.
    Unless await_transform(Task&& task) {
      return await_transform([&task] { return task.step(); });
    }

    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { throw; }
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  ~Task() {
    if (handle_) handle_.destroy();
  }

  /// Runs it until it must wait. True once it has ended.
  bool step() {
    if (!handle_.done() && has_ended(handle_.promise().awaited)) handle_.resume();
    return handle_.done();
  }

 private:
  using Handle = std::coroutine_handle<promise_type>;
  explicit Task(Handle handle) : handle_(handle) {}
  Handle handle_;
};

}  // namespace hlogn::arrays::detail
