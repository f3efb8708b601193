#include <algorithm>
#include <utility>

#include "inputs/dataset/image.hpp"

namespace infermeter {
namespace {

// EXIF is laid out as a TIFF file, whose first directory has entries of 12 bytes.
uint32_t orientation_in(std::string_view exif) {
  constexpr uint32_t orientation_tag = 0x112;
  constexpr uint32_t long_type = 4;
  if (exif.starts_with("Exif") && exif.size() >= 6) exif.remove_prefix(6);
  const auto number = [&](size_t at, size_t width) {
    uint32_t value = 0;
    for (size_t byte = 0; byte < width && at + width <= exif.size(); ++byte) {
      const size_t place = exif.starts_with("MM") ? byte : width - 1 - byte;
      value = value << 8U | static_cast<unsigned char>(exif[at + place]);
    }
    return value;
  };
  const size_t directory = number(4, 4);
  for (size_t entry = 0; entry < number(directory, 2); ++entry) {
    const size_t at = directory + 2 + 12 * entry;
    if (number(at, 2) == orientation_tag)
      return number(at + 8, number(at + 2, 2) == long_type ? 4 : 2);
  }
  return 1;
}

}  // namespace

Image upright(Image image, std::string_view exif) {
  const uint32_t orientation = orientation_in(exif);
  if (orientation < 2 || orientation > 8) return image;
  const bool swaps_axes = orientation >= 5;
  const bool reverses_rows =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const bool reverses_columns = orientation == 2 || orientation == 3 || orientation >= 7;
  const auto [height, width] = image.size;
  if (swaps_axes) std::swap(image.size.height, image.size.width);
  if (image.pixels.empty()) return image;
  std::vector<uint16_t> pixels(image.pixels.size());
  for (int64_t row = 0; row < height; ++row) {
    const int64_t y = reverses_rows ? height - 1 - row : row;
    for (int64_t column = 0; column < width; ++column) {
      const int64_t x = reverses_columns ? width - 1 - column : column;
      std::copy_n(&image.pixels[(row * width + column) * image.channels], image.channels,
                  &pixels[(swaps_axes ? x * height + y : y * width + x) * image.channels]);
    }
  }
  image.pixels = std::move(pixels);
  return image;
}

}  // namespace infermeter
