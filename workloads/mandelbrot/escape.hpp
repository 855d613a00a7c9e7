#pragma once

#include <cstdint>

#include <hlogn/platform/host_device.hpp>

namespace hlogn::workloads::mandelbrot {

/// The steps until a pixel's orbit leaves, or `most`. The n x n image covers -2 to 0.5 and -1.25i
/// to 1.25i. Orbits are chaotic, so the build keeps both compilers from fusing these operations.
HLOGN_HOST_DEVICE inline int escape_time(std::int64_t pixel, std::int64_t n, int most) {
  const std::int64_t row = pixel / n;
  const double real = -2 + 2.5 * (pixel - row * n + 0.5) / n;
  const double imaginary = -1.25 + 2.5 * (row + 0.5) / n;
  double x = 0;
  double y = 0;
  int steps = 0;
  for (; steps < most && x * x + y * y <= 4; ++steps) {
    const double next = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next;
  }
  return steps;
}

/// The same loop as main.cpp's, under a directive. It returns the sum of the image.
std::int64_t draw_by_directive(int* image, std::int64_t n, int most);

}  // namespace hlogn::workloads::mandelbrot
