#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/vectorised.hpp"
#include "inputs/dataset/image.hpp"

namespace infermeter {
namespace {

// Weights are fixed-point numbers, as in Pillow.
constexpr int weight_bits = 22;
constexpr int32_t half_a_step = 1 << (weight_bits - 1);

// How the new pixels along one axis are made of old ones. Each takes `taps` of them in a row.
struct Blends {
  int64_t taps = 1;
  std::vector<int64_t> firsts;
  std::vector<int32_t> weights;
};

// For the `kept` pixels in the middle, when `from` become `to`.
Blends blends_for(int64_t from, int64_t to, int64_t kept) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  const double reach = std::max(step, 1.0);
  // Halves round to even, as in Python.
  const int64_t margin = std::lrint(static_cast<double>(to - kept) / 2);
  Blends blends{from == to ? 1 : std::min(static_cast<int64_t>(2 * reach) + 1, from)};
  blends.weights.resize(kept * blends.taps);
  std::vector<double> shares;
  for (int64_t place = 0; place < kept; ++place) {
    const double centre = (static_cast<double>(margin + place) + 0.5) * step;
    auto first = std::max<int64_t>(std::lround(centre - reach), 0);
    const auto end = std::min<int64_t>(std::lround(centre + reach), from);
    const auto share = [&](int64_t at) {
      return std::max(1 - std::abs(static_cast<double>(at) + 0.5 - centre) / reach, 0.0);
    };
    while (share(first) == 0) ++first;
    shares.clear();
    for (int64_t at = first; at < std::min(end, first + blends.taps); ++at)
      shares.push_back(share(at));
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    const int64_t start = blends.firsts.emplace_back(std::min(first, from - blends.taps));
    std::ranges::transform(
        shares, &blends.weights[place * blends.taps + first - start], [&](double each) {
          return static_cast<int32_t>(std::lround(each / total * (1 << weight_bits)));
        });
  }
  return blends;
}

// `Sum` must hold white times the sum of the weights.
template <class Sum>
[[gnu::always_inline]] inline void round_sums(const std::vector<Sum>& sums, size_t count, Sum white,
                                              uint16_t* out) {
  for (size_t at = 0; at < count; ++at)
    out[at] = static_cast<uint16_t>(std::min<Sum>((sums[at] + half_a_step) >> weight_bits, white));
}

// A pixel's three colours go through the lanes of one vector. The fourth lane reads and writes one
// value past the pixel, for which both rows have room.
template <class Sum>
[[gnu::always_inline]] inline void blend_across(const Sum* row, int64_t channels,
                                                const Blends& blends, Sum* sums) {
  using Lanes [[gnu::vector_size(4 * sizeof(Sum))]] = Sum;
  const int64_t taps = blends.taps;
  const int32_t* weights = blends.weights.data();
  for (const int64_t first : blends.firsts) {
    if (channels == 1) {
      *sums = std::inner_product(weights, weights + taps, row + first, Sum{0});
    } else {
      Lanes sum{};
      for (int64_t tap = 0; tap < taps; ++tap) {
        Lanes pixel;
        std::memcpy(&pixel, row + 3 * (first + tap), sizeof pixel);
        sum += pixel * static_cast<Sum>(weights[tap]);
      }
      std::memcpy(sums, &sum, sizeof sum);
    }
    sums += channels;
    weights += taps;
  }
}

// Across and then down, with rounding after each, as Pillow does. Only the rows that the next new
// one needs are kept between the two.
template <class Sum>
[[gnu::always_inline]] inline std::vector<uint16_t> resample(const Image& image,
                                                             const Blends& across,
                                                             const Blends& down) {
  const size_t old_run = image.size.width * image.channels;
  const size_t run = across.firsts.size() * image.channels;
  std::vector<Sum> old_row(old_run + 1);
  std::vector<Sum> sums(run + 1);
  std::vector<uint16_t> recent(down.taps * run);
  std::vector<uint16_t> pixels(down.firsts.size() * run);
  int64_t next = 0;
  for (size_t row = 0; row < down.firsts.size(); ++row) {
    const int64_t first = down.firsts[row];
    for (next = std::max(next, first); next < first + down.taps; ++next) {
      const uint16_t* stored = &image.pixels[next * old_run];
      for (size_t at = 0; at < old_run; ++at) old_row[at] = stored[at];
      blend_across(old_row.data(), image.channels, across, sums.data());
      round_sums<Sum>(sums, run, image.white, &recent[next % down.taps * run]);
    }
    std::ranges::fill(sums, 0);
    for (int64_t tap = 0; tap < down.taps; ++tap) {
      const uint16_t* source = &recent[(first + tap) % down.taps * run];
      const Sum weight = down.weights[row * down.taps + tap];
      for (size_t at = 0; at < run; ++at) sums[at] += source[at] * weight;
    }
    round_sums<Sum>(sums, run, image.white, &pixels[row * run]);
  }
  return pixels;
}

INFERMETER_VECTORISED std::vector<uint16_t> resampled(const Image& image, const Blends& across,
                                                      const Blends& down) {
  return image.white == UINT8_MAX ? resample<int32_t>(image, across, down)
                                  : resample<int64_t>(image, across, down);
}

}  // namespace

Image resize(Image image, ImageSize size, std::optional<ImageSize> centre) {
  const ImageSize kept = centre.value_or(size);
  if (image.size == size && kept == size) return image;
  return {kept, image.channels,
          resampled(image, blends_for(image.size.width, size.width, kept.width),
                    blends_for(image.size.height, size.height, kept.height)),
          image.white};
}

}  // namespace infermeter
