#include "inputs/dataset/fit.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace infermeter {
namespace {

constexpr int64_t most_channels = 4;

bool agrees(const Shape& have, const Shape& want) {
  return std::ranges::equal(
      have, want, [](int64_t size, int64_t wanted) { return wanted < 0 || size == wanted; });
}

// `want` with the sizes of `have`, where the two differ only in axes of size 1.
std::optional<Shape> aligned(const Shape& have, Shape want) {
  if (Shape same = without_leading_ones(have, want.size()); agrees(same, want)) return same;
  const Shape core = squeezed(have);
  if (!agrees(core, squeezed(want))) return std::nullopt;
  auto next = core.begin();
  for (int64_t& size : want) size = size == 1 ? 1 : *next++;
  return want;
}

std::optional<SampleFit> as_it_is(const Shape& have, const Shape& want) {
  const auto shape = aligned(have, want);
  return shape ? std::optional(SampleFit{.shape = *shape}) : std::nullopt;
}

std::optional<SampleFit> transposed(const Shape& have, const Shape& want) {
  const Shape image = without_leading_ones(have, 3);
  if (image.size() != 3) return std::nullopt;
  const auto attempt = [&](int64_t channels, const Shape& moved, SampleFit::Order order) {
    const bool are_channels = channels <= most_channels || std::ranges::min(image) == channels;
    auto fit = are_channels && want.size() >= 3 ? as_it_is(moved, want) : std::nullopt;
    if (fit && channels > 1) fit = {.shape = fit->shape, .order = order, .channels = channels};
    return fit;
  };
  const auto fit =
      attempt(image[2], {image[2], image[0], image[1]}, SampleFit::Order::channels_to_front);
  return fit ? fit
             : attempt(image[0], {image[1], image[2], image[0]},
                       SampleFit::Order::channels_to_back);
}

std::optional<SampleFit> reshaped(const Shape& have, const Shape& want) {
  const auto open = std::ranges::count_if(want, [](int64_t size) { return size < 0; });
  const int64_t count = element_count(have);
  const bool is_flat = squeezed(have).size() <= 1;
  Shape shape = want;
  std::ranges::replace_if(shape, [](int64_t size) { return size < 0; }, 1);
  const int64_t fixed = element_count(shape);
  if (is_flat && open == 1 && fixed > 0 && count % fixed == 0)
    shape[std::ranges::min_element(want) - want.begin()] = count / fixed;
  if (squeezed(have) == squeezed(shape)) return SampleFit{.shape = shape};
  if (element_count(shape) != count || (!is_flat && squeezed(shape).size() > 1))
    return std::nullopt;
  SampleFit fit{.shape = shape};
  const Shape image = squeezed(is_flat ? shape : have);
  if (image.size() != 3 || std::min(image.front(), image.back()) > most_channels) return fit;
  const bool channels_first =
      image.front() == 3 || (image.back() != 3 && image.front() <= image.back());
  fit.channels = channels_first ? image.front() : image.back();
  fit.flat_image = {is_flat, channels_first};
  return fit;
}

template <int Width, class Element>
void transpose(const Element* from, Element* to, int64_t rows, int64_t columns) {
  for (int64_t column = 0; column < columns; ++column) {
    for (int64_t row = 0; row < rows; ++row, to += Width)
      std::copy_n(from + (row * columns + column) * Width, Width, to);
  }
}

}  // namespace

void SampleFit::set_flat_layout(bool channels_first) {
  if (channels_first == flat_image->channels_first) return;
  order = channels_first == flat_image->is_stored_flat ? Order::channels_to_back
                                                       : Order::channels_to_front;
}

Shape without_leading_ones(Shape shape, size_t rank) {
  while (shape.size() > rank && shape.front() == 1) shape.erase(shape.begin());
  return shape;
}

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

std::optional<SampleFit> fit_samples(const Shape& stored, const Shape& wanted,
                                     std::optional<int64_t> count) {
  std::vector<SampleFit> fits;
  const auto consider = [&](std::optional<SampleFit> fit, int64_t samples) {
    if (fit) fits.emplace_back(*fit).count = samples;
  };
  for (const auto rule : {as_it_is, transposed, reshaped}) {
    if (!stored.empty()) consider(rule({stored.begin() + 1, stored.end()}, wanted), stored.front());
    consider(rule(stored, wanted), 1);
  }
  // A flat list of whole samples.
  if (const int64_t size = element_count(wanted);
      stored.size() == 1 && size > 0 && stored.front() % size == 0) {
    consider(reshaped({size}, wanted), stored.front() / size);
  }
  if (fits.empty()) return std::nullopt;
  const auto counted = std::ranges::find(fits, count, &SampleFit::count);
  return counted != fits.end() ? *counted : fits.front();
}

Tensor reorder(const Tensor& samples, const SampleFit& fit) {
  const bool to_front = fit.order == SampleFit::Order::channels_to_front;
  if (!to_front && fit.order != SampleFit::Order::channels_to_back) return samples;
  const int64_t length = element_count(fit.shape);
  const int64_t rows = to_front ? length / fit.channels : fit.channels;
  const int64_t width = traits(samples.type).bits / 8;
  Tensor result = samples;
  std::string bytes(samples.bytes.size(), '\0');
  for (int64_t at = 0; at < samples.size(); at += length) {
    if (samples.type == ElementType::string) {
      transpose<1>(&samples.strings[at], &result.strings[at], rows, length / rows);
    } else {
      constexpr std::array by_width = {transpose<1, char>, transpose<2, char>, transpose<4, char>,
                                       transpose<8, char>};
      by_width.at(std::countr_zero<uint64_t>(width))(samples.bytes.data() + at * width,
                                                     &bytes[at * width], rows, length / rows);
    }
  }
  result.bytes = Blob(std::move(bytes));
  return result;
}

}  // namespace infermeter
