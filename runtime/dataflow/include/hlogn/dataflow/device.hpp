// All that the runtime asks of a GPU. Another implementation lets it be tested without one.
#pragma once

#include <memory>
#include <optional>

#include <hlogn/dataflow/graph.hpp>

namespace hlogn::dataflow {

/// Used from one thread.
class Device {
 public:
  /// Each does its work in order, and beside the others.
  enum class Queue { ToDevice, ToHost, Within, Kernels };
  static constexpr std::size_t kQueues = 4;
  using Memory = std::shared_ptr<std::byte>;

  virtual ~Device() = default;

  /// Both throw if there is no room. The second gives host memory that copies reach directly.
  [[nodiscard]] virtual Memory allocate(std::size_t bytes) = 0;
  [[nodiscard]] virtual Memory allocate_host(std::size_t bytes) = 0;

  /// These two return at once. `node` stays; `batch` does not, and gets its `done` before then.
  virtual void copy(Queue queue, std::byte* to, const std::byte* from, std::size_t bytes) = 0;
  virtual void launch(const Node& node, Batch& batch) = 0;
  /// Ends the queue's oldest work, which must exist, if it is done. Of kernels, gives the seconds.
  [[nodiscard]] virtual std::optional<double> poll(Queue queue) = 0;
};

}  // namespace hlogn::dataflow
