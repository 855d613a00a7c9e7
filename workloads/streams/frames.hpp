// The files of hlogn-edges. All of these throw std::runtime_error, with the file's name.
#pragma once

#include <cstdint>

struct Size {
  int width;
  int height;
  long pixels;
};

/// The JPEG files of a folder by name, such as a camera's time-lapse, and where their results go.
struct Frames {
  long count;
  /// That of the first, which all must have.
  Size size;
  const struct FrameFiles* files;
};

/// Makes the second folder. The result lasts as long as the program.
Frames open_frames(const char* from, const char* to);
/// Red, green and blue of each pixel, row by row.
void read_frame(Frames frames, long index, std::uint8_t* rgb);
/// As a PNG file of the frame's name. Returns the CRC-32 of the pixels.
std::uint32_t write_frame(Frames frames, long index, const std::uint8_t* grey);
const char* frame_name(Frames frames, long index);
