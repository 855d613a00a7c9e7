// The Jacobi iteration on global arrays.
#pragma once

#include <hlogn/arrays.hpp>

#include "jacobi/sweep.hpp"

namespace hlogn::workloads::jacobi {

class OnArrays final : public Version {
 public:
  OnArrays(arrays::Runtime& runtime, Index n, Index steps, Memory memory)
      : runtime_(runtime),
        steps_(steps),
        now_(runtime, {n, n}, {.memory = memory, .ghosts = 1, .corners = false}),
        next_(runtime, {n, n}, {.memory = memory, .ghosts = 1, .corners = false}) {}

  std::vector<Tile> tiles() override { return {{now_.patch(), now_.write()}}; }

  void solve() override {
    for (Index step = 0; step < steps_; ++step) {
      now_.update_ghosts();
      sweep(now_.read(), next_.write());
      std::swap(now_, next_);
    }
    runtime_.sync();
  }

 private:
  arrays::Runtime& runtime_;
  Index steps_;
  arrays::Array<double> now_, next_;
};

}  // namespace hlogn::workloads::jacobi
