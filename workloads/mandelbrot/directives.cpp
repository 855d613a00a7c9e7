#include "mandelbrot/escape.hpp"

namespace hlogn::workloads::mandelbrot {

std::int64_t draw_by_directive(int* image, std::int64_t n, int most) {
  std::int64_t steps = 0;
#pragma hcpp parallel for map(from : image[0 : n * n] slice(1)) reduction(+ : steps) \
    schedule(runtime)
  for (std::int64_t pixel = 0; pixel < n * n; ++pixel) {
    image[pixel] = escape_time(pixel, n, most);
    steps += image[pixel];
  }
  return steps;
}

}  // namespace hlogn::workloads::mandelbrot
