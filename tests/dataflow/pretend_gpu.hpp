// A GPU for machines that have none: memory of its own, and queues that run late and out of step.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <map>
#include <random>

#include <hlogn/dataflow/device.hpp>

namespace hlogn::dataflow::testing {

class PretendGpu final : public Device {
 public:
  /// What Batch::stream points to. A node's GPU code appends its kernels.
  using Stream = std::vector<std::function<void()>>;

  Memory allocate(std::size_t bytes) override { return take(bytes, on_device_); }
  Memory allocate_host(std::size_t bytes) override { return take(bytes, pinned_); }

  void copy(Queue queue, std::byte* to, const std::byte* from, std::size_t bytes) override {
    require_in(queue == Queue::ToHost ? pinned_ : on_device_, to, bytes);
    require_in(queue == Queue::ToDevice ? pinned_ : on_device_, from, bytes);
    line(queue).push_back({[=] { std::memcpy(to, from, bytes); }});
    overlaps += line(Queue::Kernels).empty() ? 0 : 1;
  }

  void launch(const Node& node, Batch& batch) override {
    for (const Batch::Window& window : batch.windows) {
      require_in(on_device_, static_cast<std::byte*>(window.tokens), 1);
    }
    batch.stream = &line(Queue::Kernels).emplace_back();
    node.on_gpu(batch);
  }

  std::optional<double> poll(Queue queue) override {
    if (random_() % 3 != 0) return std::nullopt;
    for (const auto& step : line(queue).at(0)) step();
    line(queue).pop_front();
    return 1e-6 * (random_() % 100);
  }

  /// The copies that began while a kernel was under way.
  int overlaps = 0;

 private:
  using Blocks = std::map<const std::byte*, std::size_t, std::greater<>>;

  static Memory take(std::size_t bytes, Blocks& blocks) {
    const auto release = [&blocks](std::byte* memory) {
      blocks.erase(memory);
      delete[] memory;
    };
    Memory memory(new std::byte[bytes], release);
    std::fill_n(memory.get(), bytes, std::byte{0xCD});
    blocks[memory.get()] = bytes;
    return memory;
  }

  static void require_in(const Blocks& blocks, const std::byte* first, std::size_t bytes) {
    const auto block = blocks.lower_bound(first);
    if (block == blocks.end() || first + bytes > block->first + block->second) {
      throw std::logic_error("an address lies outside the memory that it should be in");
    }
  }

  std::deque<Stream>& line(Queue queue) { return lines_[static_cast<std::size_t>(queue)]; }

  Blocks on_device_;
  Blocks pinned_;
  std::array<std::deque<Stream>, kQueues> lines_;
  std::mt19937 random_;
};

}  // namespace hlogn::dataflow::testing
