#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <png.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string>

#include "inputs/dataset/image.hpp"

namespace infermeter {
namespace {

// The IDAT chunks joined, if they and all that follows them are as they should be.
std::optional<std::string> packed_rows(std::string_view file) {
  std::string packed;
  packed.reserve(file.size());
  bool has_ended = false;
  for (const PngChunk& chunk : png_chunks(file)) {
    if (packed.empty() && chunk.type != "IDAT") continue;
    const auto* start = reinterpret_cast<const unsigned char*>(chunk.type.data());
    const size_t checked = chunk.type.size() + chunk.data.size();
    if (crc32_gzip_refl(0, start, checked) != png_get_uint_32(start + checked)) break;
    if (chunk.type == "IEND") return packed;
    if (chunk.type == "IDAT" && !has_ended) {
      packed += chunk.data;
      continue;
    }
    // A capital first letter marks a chunk that a reader must understand.
    if (chunk.type.front() < 'a') break;
    has_ended = true;
  }
  return std::nullopt;
}

// Whichever of the three is nearest to left + above - corner, in a form that needs no branch.
int paeth(int left, int above, int corner) {
  const int threshold = 3 * corner - left - above;
  const int low = std::min(left, above);
  const int high = std::max(left, above);
  const int other = high <= threshold ? low : corner;
  return threshold <= low ? high : other;
}

template <size_t Channels, class Predict>
void undo_filter(const uint8_t* in, const uint16_t* above, uint16_t* out, size_t run,
                 const Predict& predict) {
  std::array<int, Channels> left{};
  std::array<int, Channels> corner{};
  for (size_t at = 0; at < run; at += Channels) {
    for (size_t channel = 0; channel < Channels; ++channel) {
      const int over = above[at + channel];
      left[channel] = (in[at + channel] + predict(left[channel], over, corner[channel])) & 0xFF;
      out[at + channel] = static_cast<uint16_t>(left[channel]);
      corner[channel] = over;
    }
  }
}

// Each row starts with the number of its filter.
template <size_t Channels>
bool undo_filters(const uint8_t* in, Image& image) {
  const size_t run = image.size.width * Channels;
  const std::vector<uint16_t> blank(run);
  for (int64_t row = 0; row < image.size.height; ++row, in += run + 1) {
    uint16_t* out = &image.pixels[row * run];
    const auto undo = [&](const auto& predict) {
      undo_filter<Channels>(in + 1, row > 0 ? out - run : blank.data(), out, run, predict);
    };
    switch (*in) {
      case PNG_FILTER_VALUE_NONE:
        undo([](int, int, int) { return 0; });
        break;
      case PNG_FILTER_VALUE_SUB:
        undo([](int left, int, int) { return left; });
        break;
      case PNG_FILTER_VALUE_UP:
        undo([](int, int above, int) { return above; });
        break;
      case PNG_FILTER_VALUE_AVG:
        undo([](int left, int above, int) { return (left + above) >> 1; });
        break;
      case PNG_FILTER_VALUE_PAETH:
        undo([](int left, int above, int corner) { return paeth(left, above, corner); });
        break;
      default:
        return false;
    }
  }
  return true;
}

}  // namespace

std::vector<PngChunk> png_chunks(std::string_view file) {
  constexpr size_t signature = 8;
  constexpr size_t framing = 12;  // a length, a type and a checksum
  std::vector<PngChunk> chunks;
  for (size_t at = signature; at + framing <= file.size();) {
    const size_t length = png_get_uint_32(reinterpret_cast<png_const_bytep>(&file[at]));
    if (length > file.size() - at - framing) break;
    chunks.push_back({file.substr(at + 4, 4), file.substr(at + 8, length)});
    at += framing + length;
  }
  return chunks;
}

bool read_plain_png_rows(std::string_view file, Image& image) {
  auto packed = packed_rows(file);
  if (!packed || packed->size() > UINT32_MAX) return false;
  const size_t values = image.size.height * image.size.width * image.channels;
  std::vector<uint8_t> rows(values + image.size.height);
  const auto stream = std::make_unique_for_overwrite<inflate_state>();
  isal_inflate_init(stream.get());
  stream->crc_flag = ISAL_ZLIB;
  stream->next_in = reinterpret_cast<uint8_t*>(packed->data());
  stream->avail_in = packed->size();
  stream->next_out = rows.data();
  stream->avail_out = rows.size();
  if (isal_inflate_stateless(stream.get()) != ISAL_DECOMP_OK || stream->avail_out > 0) return false;
  image.pixels.resize(values);
  constexpr std::array by_channels = {undo_filters<1>, undo_filters<2>, undo_filters<3>,
                                      undo_filters<4>};
  return by_channels.at(image.channels - 1)(rows.data(), image);
}

}  // namespace infermeter
