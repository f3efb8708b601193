#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace infermeter {

/// No image, as stored or as resized, may have more pixels than this.
inline constexpr int64_t max_image_pixels = 100'000'000;

struct ImageSize {
  int64_t height = 0;
  int64_t width = 0;

  bool operator==(const ImageSize&) const = default;
};

/// Rows of 8-bit pixels, which are grey or else red, green and blue.
struct Image {
  ImageSize size;
  int64_t channels = 0;
  std::vector<uint8_t> pixels;
};

enum class Decode { header, pixels };

/// Whether the bytes start as a PNG or a JPEG file.
bool is_image(std::string_view bytes);
/// Reads a PNG or JPEG file, or only its size. Alpha and the low byte of 16 bits are dropped, and
/// colour profiles and EXIF are ignored. Throws InputError for one that is damaged or cut off.
Image decode_image(std::string_view bytes, Decode part);
Image decode_png(std::string_view bytes, Decode part);
Image decode_jpeg(std::string_view bytes, Decode part);
/// Throws InputError past the limit above.
void check_image_size(ImageSize size);

/// The operations below give what Pillow's and torchvision's do.
Image with_channels(Image image, int64_t channels);
/// Bilinear, over all the pixels that a new one covers.
Image resize(Image image, ImageSize size);
/// The size must lie inside the image's.
Image crop_centre(Image image, ImageSize size);

}  // namespace infermeter
