// A GPU for hosts without one. Like a real one it works later than it is told to, and its memory
// faults when the host touches it, so a missing wait or a confused pointer fails a test.
#pragma once

#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <deque>
#include <map>
#include <random>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host.hpp"

namespace hlogn::arrays {

class PretendGpu final : public detail::Accelerator, detail::Blas {
 public:
  Index room = Index{1} << 30;
  bool has_ipc = true;
  /// Between the host and the device, either way.
  Index bytes_crossed = 0;

  void adopt_thread() override {}
  std::byte* allocate(Memory memory, Index bytes) override {
    if (memory == Memory::host)
      return static_cast<std::byte*>(std::memset(std::malloc(bytes), 0x7F, bytes));
    if (bytes > room) return nullptr;
    const int file = memfd_create("pretend-gpu", 0);
    std::byte* const data = ftruncate(file, bytes) == 0 ? map(file) : nullptr;
    std::memset(areas_.at(data).real, 0x7F, bytes);
    return data;
  }
  void release(Memory memory, std::byte* data) noexcept override {
    memory == Memory::host ? std::free(data) : close(data);
  }
  Index free_bytes() override { return room; }
  Memory memory_of(const void* data) override { return find(data) ? Memory::gpu : Memory::host; }
  bool lock(std::byte*, Index) override { return true; }
  void unlock(std::byte*) noexcept override {}

  Handle share(std::byte* device) override {
    Handle handle{};
    std::snprintf(handle.data(), handle.size(), "/proc/%d/fd/%d", getpid(), areas_.at(device).file);
    return handle;
  }
  std::byte* open(const Handle& handle) override {
    return has_ipc ? map(::open(handle.data(), O_RDWR)) : nullptr;
  }
  void close(std::byte* opened) noexcept override {
    const Area area = areas_.extract(opened).mapped();
    munmap(area.real, area.bytes);
    munmap(opened, area.bytes);
    ::close(area.file);
  }

  void copy(Lane lane, Box to, Box from, bool) override {
    if (to.memory != from.memory) bytes_crossed += to.size();
    queue(lane, [to = real(to), from = real(from)] { detail::copy_on_host(to, from); });
  }
  void copy_all(std::span<const detail::Copy> copies) override {
    for (const auto& [to, from] : copies) copy(Lane::compute, to, from, true);
  }
  void add(Lane lane, Box to, Box from, Scalar scale) override {
    queue(lane, [=, to = on_device(to), from = on_device(from)] {
      detail::add_on_host(to, from, scale);
    });
  }
  void fill(Lane lane, Box to, Scalar value) override {
    queue(lane, [=, to = on_device(to)] { detail::fill_on_host(to, value); });
  }
  bool signal(std::byte* counter, std::uint32_t value) override {
    // It works only when asked, and another rank may be waiting for the last signal.
    while (queues_[0].done < last_signal_) queues_[0].run_one();
    queue(Lane::compute, [word = word_at(counter), value] { *word = value; });
    last_signal_ = queues_[0].done + queues_[0].work.size();
    return true;
  }
  void await(std::byte* counter, std::uint32_t value) override {
    queue(Lane::compute, [word = word_at(counter), value] {
      while (*word < value) sched_yield();
    });
  }
  bool is_idle(Lane lane) override { return mark(lane)(); }
  detail::Pending mark(Lane lane) override {
    Queue& queue = queues_[static_cast<int>(lane)];
    return [this, &queue, goal = queue.done + queue.work.size()] {
      if (queue.done < goal && random_() % 2 == 0) queue.run_one();
      return queue.done >= goal;
    };
  }
  Blas& blas() override { return *this; }

 private:
  struct Area {
    std::byte* real;
    Index bytes;
    int file;
  };
  struct Queue {
    std::deque<std::function<void()>> work;
    std::size_t done = 0;
    void run_one() {
      work.front()();
      work.pop_front();
      ++done;
    }
  };

  void multiply(Type type, double alpha, Box a, Box b, double beta, Box c) override {
    queue(Lane::compute, [=, a = on_device(a), b = on_device(b), c = on_device(c)] {
      detail::host_blas().multiply(type, alpha, a, b, beta, c);
    });
  }
  void add(Type type, double alpha, Box a, bool transposed, double beta, Box c) override {
    queue(Lane::compute, [=, a = on_device(a), c = on_device(c)] {
      detail::host_blas().add(type, alpha, a, transposed, beta, c);
    });
  }
  double dot(Type type, Box a, Box b) override {
    while (!queues_[0].work.empty()) queues_[0].run_one();
    return detail::host_blas().dot(type, on_device(a), on_device(b));
  }

  void queue(Lane lane, std::function<void()> work) {
    queues_[static_cast<int>(lane)].work.push_back(std::move(work));
  }
  std::byte* map(int file) {
    struct stat status{};
    if (fstat(file, &status) != 0) throw std::runtime_error("cannot open a pretend GPU's memory");
    const auto with = [&](int access) {
      return static_cast<std::byte*>(mmap(nullptr, status.st_size, access, MAP_SHARED, file, 0));
    };
    return areas_.emplace(with(PROT_NONE), Area{with(PROT_READ | PROT_WRITE), status.st_size, file})
        .first->first;
  }
  std::byte* find(const void* data) {
    auto* const address = static_cast<std::byte*>(const_cast<void*>(data));
    const auto after = areas_.upper_bound(address);
    if (after == areas_.begin()) return nullptr;
    const auto& [start, area] = *std::prev(after);
    return address < start + area.bytes ? area.real + (address - start) : nullptr;
  }
  std::atomic<std::uint32_t>* word_at(std::byte* counter) {
    return reinterpret_cast<std::atomic<std::uint32_t>*>(find(counter));
  }
  Box on_device(Box box) {
    box.data = find(box.data);
    if (box.data == nullptr) throw std::logic_error("a kernel was given the host's memory");
    return box;
  }
  Box real(const Box& box) { return box.memory == Memory::gpu ? on_device(box) : box; }

  std::map<std::byte*, Area> areas_;
  std::array<Queue, 2> queues_;
  std::size_t last_signal_ = 0;
  std::minstd_rand random_;
};

}  // namespace hlogn::arrays
