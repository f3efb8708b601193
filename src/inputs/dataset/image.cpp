#include "inputs/dataset/image.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"

namespace infermeter {
namespace {

constexpr std::string_view png_magic = "\x89PNG\r\n\x1A\n";
constexpr std::string_view jpeg_magic = "\xFF\xD8\xFF";
// Weights are fixed-point numbers, as in Pillow.
constexpr int weight_bits = 22;

// The weights of the old pixels, from `first` on, in one new pixel.
struct Blend {
  int64_t first = 0;
  std::vector<int32_t> weights;
};

Blend blend_at(int64_t place, int64_t from, int64_t to) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  const double reach = std::max(step, 1.0);
  const double centre = (static_cast<double>(place) + 0.5) * step;
  const auto first = std::max<int64_t>(std::lround(centre - reach), 0);
  const auto end = std::min<int64_t>(std::lround(centre + reach), from);
  std::vector<double> shares(end - first);
  for (int64_t at = first; at < end; ++at)
    shares[at - first] =
        std::max(1 - std::abs(static_cast<double>(at) + 0.5 - centre) / reach, 0.0);
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  Blend blend{first, std::vector<int32_t>(shares.size())};
  std::ranges::transform(shares, blend.weights.begin(), [&](double share) {
    return static_cast<int32_t>(std::lround(std::ldexp(share / total, weight_bits)));
  });
  return blend;
}

// Takes the pixels for blocks of `from` runs of `run` values, and makes `to` runs of each block.
std::vector<uint16_t> resample(const Image& image, int64_t from, int64_t to, int64_t run) {
  const std::vector<uint16_t>& pixels = image.pixels;
  std::vector<Blend> blends(to);
  for (int64_t place = 0; place < to; ++place) blends[place] = blend_at(place, from, to);
  std::vector<uint16_t> result(pixels.size() / from * to);
  uint16_t* out = result.data();
  for (int64_t block = 0; block < std::ssize(pixels); block += from * run) {
    for (const Blend& blend : blends) {
      for (int64_t at = 0; at < run; ++at) {
        int64_t source = block + blend.first * run + at;
        int64_t sum = 1 << (weight_bits - 1);
        for (const int32_t weight : blend.weights) {
          sum += int64_t{pixels[source]} * weight;
          source += run;
        }
        *out++ = static_cast<uint16_t>(std::min<int64_t>(sum >> weight_bits, image.white));
      }
    }
  }
  return result;
}

}  // namespace

bool is_image(std::string_view bytes) {
  return bytes.starts_with(png_magic) || bytes.starts_with(jpeg_magic);
}

Image decode_image(std::string_view bytes, Decode part) {
  if (bytes.starts_with(png_magic)) return decode_png(bytes, part);
  if (bytes.starts_with(jpeg_magic)) return decode_jpeg(bytes, part);
  throw InputError("it is not a PNG or JPEG image; convert it or remove it");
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

Image resize(Image image, ImageSize size) {
  const auto [height, width] = image.size;
  if (width != size.width) image.pixels = resample(image, width, size.width, image.channels);
  if (height != size.height)
    image.pixels = resample(image, height, size.height, size.width * image.channels);
  image.size = size;
  return image;
}

Image crop_centre(Image image, ImageSize size) {
  if (image.size == size) return image;
  // Halves round to even, as in Python.
  const auto margin = [](int64_t spare) { return std::lrint(static_cast<double>(spare) / 2); };
  const int64_t top = margin(image.size.height - size.height);
  const int64_t left = margin(image.size.width - size.width);
  const int64_t run = size.width * image.channels;
  std::vector<uint16_t> pixels(size.height * run);
  for (int64_t row = 0; row < size.height; ++row) {
    std::copy_n(&image.pixels[((top + row) * image.size.width + left) * image.channels], run,
                &pixels[row * run]);
  }
  return {size, image.channels, std::move(pixels), image.white};
}

}  // namespace infermeter
