#include "inputs/dataset/image.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <type_traits>

#include "base/error.hpp"

namespace infermeter {
namespace {

constexpr std::string_view png_magic = "\x89PNG\r\n\x1A\n";
constexpr std::string_view jpeg_magic = "\xFF\xD8\xFF";

}  // namespace

bool is_image(std::string_view bytes) {
  return bytes.starts_with(png_magic) || bytes.starts_with(jpeg_magic);
}

Image decode_image(std::string_view bytes, Decode part) {
  if (bytes.starts_with(png_magic)) return decode_png(bytes, part);
  if (bytes.starts_with(jpeg_magic)) return decode_jpeg(bytes, part);
  throw InputError("it is not a PNG or JPEG image; convert it or remove it");
}

void append_row(const std::vector<uint8_t>& row, Image& image) {
  image.pixels.insert(image.pixels.end(), row.begin(), row.end());
}

void check_image_size(ImageSize size) {
  if (size.height <= max_image_pixels / std::max<int64_t>(size.width, 1)) return;
  throw InputError(fmt::format("an image of {}x{} is past the limit of {} million pixels",
                               size.height, size.width, max_image_pixels / 1'000'000));
}

Image on_background(Image image, bool is_black) {
  if (!image.has_opacity()) return image;
  const uint64_t white = image.white;
  const size_t colours = image.channels - 1;
  std::vector<uint16_t> pixels;
  pixels.reserve(image.pixels.size() / image.channels * colours);
  for (size_t at = 0; at < image.pixels.size(); at += image.channels) {
    const uint64_t opacity = image.pixels[at + colours];
    const uint64_t behind = is_black ? 0 : white * (white - opacity);
    for (size_t colour = 0; colour < colours; ++colour)
      pixels.push_back((image.pixels[at + colour] * opacity + behind + white / 2) / white);
  }
  return {image.size, image.channels - 1, std::move(pixels), image.white};
}

Image with_channels(Image image, int64_t channels) {
  if (image.channels == channels) return image;
  std::vector<uint16_t> pixels(image.pixels.size() / image.channels * channels);
  for (size_t at = 0; at < pixels.size(); ++at) {
    if (channels == 3) {
      pixels[at] = image.pixels[at / 3];
      continue;
    }
    // The luma of ITU-R 601, in 16 bits.
    const uint16_t* colour = &image.pixels[3 * at];
    pixels[at] = (colour[0] * 19595U + colour[1] * 38470U + colour[2] * 7471U + 0x8000U) >> 16U;
  }
  return {image.size, channels, std::move(pixels), image.white};
}

template <class Value>
std::vector<Value> sample_values(const Image& image, double white, bool channels_first, bool bgr) {
  const size_t area = image.size.height * image.size.width;
  std::vector<Value> values(image.pixels.size());
  const auto lay_out = [area, channels_first, bgr, &image, &values](const auto& value_of) {
    const uint16_t* __restrict from = image.pixels.data();
    Value* __restrict to = values.data();
    if (image.channels == 1 || (!channels_first && !bgr)) {
      std::transform(from, from + image.pixels.size(), to, value_of);
      return;
    }
    for (size_t channel = 0; channel < 3; ++channel) {
      const uint16_t* first = from + (bgr ? 2 - channel : channel);
      const size_t count = area;
      if (channels_first) {
        for (size_t at = 0; at < count; ++at) to[channel * count + at] = value_of(first[3 * at]);
      } else {
        for (size_t at = 0; at < count; ++at) to[3 * at + channel] = value_of(first[3 * at]);
      }
    }
  };
  if (const double gain = white / image.white; gain == 1) {
    lay_out([](uint16_t pixel) { return static_cast<Value>(pixel); });
  } else {
    constexpr double rounding = std::is_integral_v<Value> ? 0.5 : 0;
    lay_out([gain](uint16_t pixel) { return static_cast<Value>(pixel * gain + rounding); });
  }
  return values;
}

template std::vector<uint8_t> sample_values(const Image&, double, bool, bool);
template std::vector<uint16_t> sample_values(const Image&, double, bool, bool);
template std::vector<float> sample_values(const Image&, double, bool, bool);

}  // namespace infermeter
