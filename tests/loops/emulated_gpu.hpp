// A GPU for machines that have none: memory of its own, and stages that run late and one at a time.
#pragma once

#include <cstring>
#include <deque>
#include <map>
#include <stdexcept>

#include <hlogn/loops/accelerator.hpp>

namespace hlogn::loops {

class EmulatedGpu final : public Accelerator {
 public:
  explicit EmulatedGpu(std::size_t capacity) : capacity_(capacity) {}

  [[nodiscard]] int blocks(const detail::Kernel&) const override { return 3; }

  std::byte* allocate(std::size_t bytes, double spare_part) override {
    if (used_ + bytes > (1 - spare_part) * capacity_) return nullptr;
    used_ += bytes;
    std::vector<std::byte> block(bytes, std::byte{0xCD});
    std::byte* const start = block.data();
    memory_.emplace(start, std::move(block));
    return start;
  }
  void release(std::byte* memory) noexcept override {
    used_ -= memory_.extract(memory).mapped().size();
  }
  bool lock(std::span<std::byte>) override { return false; }
  void unlock(std::span<std::byte>) noexcept override {}

  void copy(const Copy& copy) override {
    const auto& [start, block] = *std::prev(memory_.upper_bound(copy.device));
    if (copy.device + copy.bytes > start + block.size())
      throw std::logic_error("a copy overruns its block");
    std::memcpy(copy.to_device ? copy.device : copy.host, copy.to_device ? copy.host : copy.device,
                copy.bytes);
  }

  void submit(const detail::Kernel& kernel, Piece piece) override {
    if (flights_.size() == kMostPieces) throw std::logic_error("too many pieces are under way");
    flights_.push_back({&kernel, std::move(piece)});
  }

  /// All copies in run before the oldest piece's kernel, as far ahead as they ever could.
  std::optional<Times> poll() override {
    if (++polls_ % 3 != 0) return std::nullopt;
    for (Flight& flight : flights_) {
      if (!std::exchange(flight.copied_in, true)) copy_all(flight.piece, true);
    }
    const Flight& oldest = flights_.front();
    oldest.kernel->cpu(oldest.piece.range, oldest.piece.pointers.data());
    copy_all(oldest.piece, false);
    flights_.pop_front();
    return Times{};
  }

  void abandon() noexcept override {
    for (Flight& flight : flights_) {
      if (!flight.copied_in) copy_all(flight.piece, true);
    }
    flights_.clear();
  }

 private:
  struct Flight {
    const detail::Kernel* kernel;
    Piece piece;
    bool copied_in = false;
  };

  void copy_all(const Piece& piece, bool to_device) {
    for (const Copy& one : piece.copies) {
      if (one.to_device == to_device) copy(one);
    }
  }

  std::size_t capacity_;
  std::size_t used_ = 0;
  std::map<std::byte*, std::vector<std::byte>> memory_;
  std::deque<Flight> flights_;
  int polls_ = 0;
};

}  // namespace hlogn::loops
