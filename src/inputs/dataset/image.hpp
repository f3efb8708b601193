#pragma once

#include <cstdint>
#include <optional>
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

/// Rows of pixels, which are grey or else red, green and blue. A second or a fourth channel is the
/// opacity.
struct Image {
  ImageSize size;
  int64_t channels = 0;
  std::vector<uint16_t> pixels;
  uint16_t white = UINT8_MAX;  ///< UINT16_MAX in an image of 16 bits

  bool has_opacity() const { return channels % 2 == 0; }
};

enum class Decode { header, pixels };

/// Whether the bytes start as a PNG or a JPEG file.
bool is_image(std::string_view bytes);
/// Reads a PNG or JPEG file, or all but its pixels, the way up that its EXIF orientation gives.
/// Colour profiles are ignored. Throws InputError for one that is damaged or cut off.
Image decode_image(std::string_view bytes, Decode part);
Image decode_png(std::string_view bytes, Decode part);
Image decode_jpeg(std::string_view bytes, Decode part);

/// Adds a row of 8-bit values to its pixels.
void append_row(const std::vector<uint8_t>& row, Image& image);

struct PngChunk {
  std::string_view type;
  std::string_view data;
};
/// Those that are whole.
std::vector<PngChunk> png_chunks(std::string_view file);
/// The pixels of the usual PNG file, of 8 bits with no palette, colour key or interlacing, in half
/// of libpng's time. `image` has the size and the channels. False where anything is amiss, which
/// libpng must then judge.
bool read_plain_png_rows(std::string_view file, Image& image);

/// Throws InputError past the limit above.
void check_image_size(ImageSize size);

/// Turns and mirrors an image as an EXIF block says, if it does.
Image upright(Image image, std::string_view exif);
/// Lays an image that has opacity on black or on white.
Image on_background(Image image, bool is_black);

/// The operations below take opaque images, and give what Pillow's and torchvision's do.
Image with_channels(Image image, int64_t channels);
/// Bilinear, over all the pixels that a new one covers. Then it crops the centre, which must lie
/// inside that size.
Image resize(Image image, ImageSize size, std::optional<ImageSize> centre = std::nullopt);
/// The values of a sample: the pixels with white at `white`, rounded if they are whole numbers.
template <class Value>
std::vector<Value> sample_values(const Image& image, double white, bool channels_first, bool bgr);

}  // namespace infermeter
