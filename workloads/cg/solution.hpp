#pragma once

namespace hlogn::workloads::cg {

/// What the last outer iteration found, with z its approximate solution of A z = x.
struct Solution {
  double x_dot_z = 0;
  double residual_norm = 0;
};

}  // namespace hlogn::workloads::cg
