// The arithmetic of hlogn-edges. It is all in whole numbers, so every device gets the same result.
#pragma once

#include <cstdlib>

#include <hlogn/platform/host_device.hpp>

#include "frames.hpp"

/// Makes a frame grey, and spreads its levels evenly.
inline void equalise_frame(Size size, const std::uint8_t* rgb, std::uint8_t* grey) {
  long counts[256] = {};
  for (long i = 0; i < size.pixels; ++i) {
    grey[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
    ++counts[grey[i]];
  }
  std::uint8_t levels[256];
  for (long level = 0, up_to = 0; level < 256; ++level) {
    up_to += counts[level];
    levels[level] = up_to * 255 / size.pixels;
  }
  for (long i = 0; i < size.pixels; ++i) grey[i] = levels[grey[i]];
}

/// Beyond the border, the nearest pixel stands in.
HLOGN_HOST_DEVICE inline int pixel_at(Size size, const std::uint8_t* grey, int x, int y) {
  x = x < 0 ? 0 : x < size.width ? x : size.width - 1;
  y = y < 0 ? 0 : y < size.height ? y : size.height - 1;
  return grey[1L * y * size.width + x];
}

/// A bilateral filter of 11 x 11 pixels: near neighbours count most, and those across an edge not.
HLOGN_HOST_DEVICE inline std::uint8_t denoised_pixel(Size size, const std::uint8_t* grey, long i) {
  constexpr int kRadius = 5;
  constexpr int kEdge = 24;
  const int x = i % size.width;
  const int y = i / size.width;
  int sum = 0;
  int weights = 0;
  for (int dy = -kRadius; dy <= kRadius; ++dy) {
    for (int dx = -kRadius; dx <= kRadius; ++dx) {
      const int value = pixel_at(size, grey, x + dx, y + dy);
      const int alike = kEdge - abs(value - grey[i]);
      const int weight =
          (alike > 0 ? alike : 0) * (kRadius + 1 - abs(dx)) * (kRadius + 1 - abs(dy));
      sum += weight * value;
      weights += weight;
    }
  }
  return (sum + weights / 2) / weights;
}

/// Sobel's operator.
HLOGN_HOST_DEVICE inline std::uint8_t edge_pixel(Size size, const std::uint8_t* grey, long i) {
  const int x = i % size.width;
  const int y = i / size.width;
  int across = 0;
  int down = 0;
  for (int k = -1; k <= 1; ++k) {
    const int weight = k == 0 ? 2 : 1;
    across += weight * (pixel_at(size, grey, x + 1, y + k) - pixel_at(size, grey, x - 1, y + k));
    down += weight * (pixel_at(size, grey, x + k, y + 1) - pixel_at(size, grey, x + k, y - 1));
  }
  const int strength = abs(across) + abs(down);
  return strength < 255 ? strength : 255;
}
