// Cannon's multiplication on global arrays. Each rank fetches the blocks that it needs in Cannon's
// order, two steps at a time, so nothing has to be skewed first.
#pragma once

#include <hlogn/arrays/algebra.hpp>

#include "twins/version.hpp"

namespace hlogn::workloads::cannon {

class OnArrays final : public Version {
 public:
  OnArrays(arrays::Runtime& runtime, Index n, const arrays::Layout& layout)
      : runtime_(runtime),
        a_(runtime, {n, n}, layout),
        b_(runtime, {n, n}, layout),
        c_(runtime, {n, n}, layout) {
    const Index most = c_.distribution().patch(0).size();
    for (int i = 0; i < 4; ++i) buffers_.emplace_back(runtime, layout.memory, most);
  }

  std::vector<Tile> tiles() override {
    return {{a_.patch(), a_.write()}, {b_.patch(), b_.write()}, {c_.patch(), c_.write()}};
  }

  void solve() override {
    const int side = c_.distribution().axis(0).ranks;
    const int first = runtime_.rank() / side + runtime_.rank() % side;
    const auto fetch = [&](int step) {
      const auto inner =
          step < side ? a_.distribution().patch((first + step) % side)[1] : arrays::Range{};
      return std::pair(a_.start_read({c_.patch()[0], inner}, buffers_[step % 2]),
                       b_.start_read({inner, c_.patch()[1]}, buffers_[2 + step % 2]));
    };
    std::array coming{fetch(0), fetch(1)};
    for (int step = 0; step < side; ++step) {
      auto& [a, b] = coming[step % 2];
      multiply(runtime_, a.wait(), b.wait(), c_.write(), 1, step > 0);
      coming[step % 2] = fetch(step + 2);
    }
    runtime_.sync();
  }

 private:
  arrays::Runtime& runtime_;
  arrays::Array<double> a_, b_, c_;
  std::vector<arrays::Buffer<double>> buffers_;
};

}  // namespace hlogn::workloads::cannon
