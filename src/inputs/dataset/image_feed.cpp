#include "inputs/dataset/image_feed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/lists.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "inputs/dataset/fit.hpp"

namespace infermeter {
namespace {

std::string format_size(ImageSize size) { return format_shape({size.height, size.width}); }
ImageSize size_of(const Shape& sides) { return {sides.front(), sides.back()}; }

// The ways in which an input could hold an image, the likeliest first.
std::vector<ImageLayout> layouts_of(const SampleSpec& input) {
  if (!is_numeric(input.type) || has(input.shape, 0)) return {};
  if (const Shape core = squeezed(input.shape); core.size() == 1 && core.front() > 0) {
    const int64_t side = std::lround(std::sqrt(core.front()));
    if (side * side == core.front()) return {{{side, side}}};
  }
  const Shape shape = without_leading_ones(input.shape, 3);
  if (shape.size() == 2) return {{size_of(shape)}};
  if (shape.size() != 3) return {};
  std::vector<ImageLayout> layouts;
  for (const int64_t channels : {3, 1, -1}) {
    if (channels < 0 && !layouts.empty()) break;
    const int64_t count = channels < 0 ? 3 : channels;
    const auto has = [&](int64_t size) { return std::max<int64_t>(size, -1) == channels; };
    if (has(shape[0])) layouts.push_back({{shape[1], shape[2]}, count, true});
    if (has(shape[2])) layouts.push_back({{shape[0], shape[1]}, count, false});
  }
  return layouts;
}

SampleSpec find_image_input(const Reading& reading) {
  std::vector<SampleSpec> found;
  for (const SampleSpec& input : reading.inputs) {
    if (!layouts_of(input).empty() && (reading.inputs.size() == 1 || input.shape.size() >= 3))
      found.push_back(input);
  }
  if (found.size() == 1) return found.front();
  throw InputError(fmt::format(
      "{} of the inputs, {}, take{} an image of 1 or 3 channels; {}",
      found.empty() ? "none" : "several", reading.describe_inputs(), found.empty() ? "s" : "",
      reading.inputs.size() > 1 ? "pass NAME=FOLDER" : "give the samples as an array"));
}

// The input's shape with its open sizes filled in.
Shape full_shape(Shape shape, const ImageLayout& layout) {
  if (is_known(shape)) return shape;
  const auto [height, width] = layout.size;
  Shape sizes = layout.channels_first ? Shape{layout.channels, height, width}
                                      : Shape{height, width, layout.channels};
  if (shape.size() == 2) sizes.pop_back();
  std::ranges::copy(sizes, shape.end() - std::ssize(sizes));
  return shape;
}

bool size_agrees(ImageSize size, ImageSize wanted) {
  return (wanted.height < 0 || size.height == wanted.height) &&
         (wanted.width < 0 || size.width == wanted.width);
}

Image header_of(const Path& path) {
  const Blob file = map_file(path);
  return using_file(path, [&] {
    check_holds_data(file.view());
    return decode_image(file.view(), Decode::header);
  });
}

ImageLayout choose_layout(const SampleSpec& input, ImageSize first, Reading& reading) {
  const std::vector<ImageLayout> layouts = layouts_of(input);
  if (layouts.size() == 1 || element_count(input.shape) == 1) return layouts.front();
  const std::string& chosen = reading.request.preparation.layout;
  const auto suits = [&](const ImageLayout& layout) {
    return chosen.empty() ? size_agrees(first, layout.size)
                          : layout.channels_first == (chosen == "chw");
  };
  if (std::ranges::count_if(layouts, suits) == 1) return *std::ranges::find_if(layouts, suits);
  reading.doubts.push_back(
      fmt::format("a sample of {} is {}, whose channels could come first or last; pass --layout "
                  "chw or --layout hwc",
                  quote(input.name), format_shape(input.shape)));
  return layouts.front();
}

// Whether the input, or the numbers that prepare it, are made for pixels far past 255.
bool expects_16_bits(const SampleSpec& input, const Preparation& preparation) {
  if (!is_floating(input.type)) return traits(input.type).bits >= 16;
  const double white = std::abs(UINT8_MAX * preparation.scale);
  return white < 0.5 || std::ranges::max(preparation.mean) > 2 * white ||
         std::ranges::max(preparation.deviation) > 2 * white;
}

bool is_white_on_nothing(const Image& image) {
  bool shows = false;
  bool hides = false;
  for (auto pixel = image.pixels.begin(); pixel != image.pixels.end(); pixel += image.channels) {
    const auto opacity = pixel + image.channels - 1;
    if (*opacity > 0 && *std::min_element(pixel, opacity) < image.white) return false;
    (*opacity > 0 ? shows : hides) = true;
  }
  return shows && hides;
}

}  // namespace

ImageFeed::ImageFeed(ImageFolder images, Reading& reading)
    : images_(std::move(images)), preparation_(reading.request.preparation) {
  SampleSpec input = find_image_input(reading);
  layout_ = choose_layout(input, header_of(images_.path(0)).size, reading);
  if (!preparation_.crop.empty()) {
    const ImageSize crop = size_of(preparation_.crop);
    if (!size_agrees(crop, layout_.size)) {
      throw InputError(fmt::format("--crop gives {}, but {} takes images of {}; crop to that size",
                                   format_size(crop), quote(input.name),
                                   format_size(layout_.size)));
    }
    layout_.size = crop;
  }
  check_sizes(reading);
  const int64_t bits = preparation_.pixel_bits;
  feeds_16_bits_ =
      bits == 0 ? deep_images_ > 0 && expects_16_bits(input, preparation_) : bits == 16;
  if (deep_images_ > 0 && bits == 0) {
    reading.warnings.push_back(
        fmt::format("white is {} in the {} of 16 bits; --pixel-bits {} makes it {}",
                    feeds_16_bits_ ? UINT16_MAX : UINT8_MAX, plural(deep_images_, "image"),
                    feeds_16_bits_ ? 8 : 16, feeds_16_bits_ ? UINT8_MAX : UINT16_MAX));
  }
  input.shape = full_shape(input.shape, layout_);
  const size_t rank = input.shape.size();
  const auto channel_axis =
      rank < 3 ? std::nullopt : std::optional(rank - (layout_.channels_first ? 3 : 1));
  converter_.emplace(std::move(input), preparation_, channel_axis);
}

ImageSize ImageFeed::resized(ImageSize stored) const {
  const Shape& sides = preparation_.resize;
  if (sides.empty()) return preparation_.crop.empty() ? layout_.size : stored;
  if (sides.size() == 2) return size_of(sides);
  check_image_size(size_of(sides));
  const int64_t shorter = std::min(stored.height, stored.width);
  return {stored.height * sides.front() / shorter, stored.width * sides.front() / shorter};
}

void ImageFeed::check_sizes(Reading& reading) {
  const bool has_steps = !preparation_.resize.empty() || !preparation_.crop.empty();
  const ImageSize wanted = layout_.size;
  int64_t changed = 0;
  int64_t distorted = 0;
  for (int64_t index = 0; index < size(); ++index) {
    throw_if_interrupted();
    const Path path = images_.path(index);
    const Image header = header_of(path);
    const ImageSize stored = header.size;
    deep_images_ += header.white == UINT16_MAX ? 1 : 0;
    using_file(path, [&] {
      const ImageSize natural = has_steps ? resized(stored) : stored;
      const ImageSize last{wanted.height < 0 ? natural.height : wanted.height,
                           wanted.width < 0 ? natural.width : wanted.width};
      if (index == 0) layout_.size = last;
      if (last != layout_.size) {
        throw InputError(
            fmt::format("it comes to {}, and the first image to {}; pass --resize and --crop to "
                        "give all one size",
                        format_size(last), format_size(layout_.size)));
      }
      const ImageSize middle = resized(stored);
      check_image_size(middle);
      check_image_size({stored.height, middle.width});
      if (middle.height < last.height || middle.width < last.width) {
        throw InputError(
            fmt::format("it comes to {}, which is too small to crop to {}; pass a larger --resize",
                        format_size(middle), format_size(last)));
      }
      changed += natural != last ? 1 : 0;
      // By a whole pixel or more, at the input's size.
      const int64_t skew = std::abs(stored.height * last.width - stored.width * last.height);
      distorted += skew >= std::min(stored.height, stored.width) ? 1 : 0;
    });
  }
  if (changed == 0 || !preparation_.crop.empty()) return;
  if (!has_steps && distorted > 0) {
    reading.doubts.push_back(
        fmt::format("{0} could be stretched or cropped to {1}; pass --resize {1} to stretch, or "
                    "--resize {2} to "
                    "crop the centre, as in the model's training",
                    plural(distorted, "image"), format_size(layout_.size),
                    std::max(layout_.size.height, layout_.size.width)));
    return;
  }
  reading.warnings.push_back(fmt::format("{} {} to {}", has_steps ? "cropped" : "resized",
                                         plural(changed, "image"), format_size(layout_.size)));
}

Image ImageFeed::prepared(const Blob& file) const {
  Image image = decode_image(file.view(), Decode::pixels);
  if (image.has_opacity() && preparation_.background.empty() && is_white_on_nothing(image)) {
    throw InputError(
        "it is white on transparency, so it would be blank on white; pass --background black or "
        "white");
  }
  image = with_channels(on_background(std::move(image), preparation_.background == "black"),
                        layout_.channels);
  const ImageSize middle = resized(image.size);
  if (middle.height < layout_.size.height || middle.width < layout_.size.width)
    throw InputError("it changed while the data was in use");
  return crop_centre(resize(std::move(image), middle), layout_.size);
}

template <class Value>
Tensor ImageFeed::read_as(ElementType type, std::span<const int64_t> indices) const {
  const int64_t channels = layout_.channels;
  const int64_t area = layout_.size.height * layout_.size.width;
  const int64_t step = layout_.channels_first ? 1 : channels;
  std::vector<Value> sample(channels * area);
  std::string bytes;
  for (const int64_t index : indices) {
    throw_if_interrupted();
    const Path path = images_.path(index);
    const Blob file = map_file(path);
    const Image image = using_file(path, [&] { return prepared(file); });
    const double gain = static_cast<double>(feeds_16_bits_ ? UINT16_MAX : UINT8_MAX) / image.white;
    constexpr double rounding = std::is_integral_v<Value> ? 0.5 : 0;
    for (int64_t channel = 0; channel < channels; ++channel) {
      const uint16_t* from = &image.pixels[preparation_.bgr ? channels - 1 - channel : channel];
      Value* to = &sample[channel * (layout_.channels_first ? area : 1)];
      for (int64_t at = 0; at < area; ++at)
        to[at * step] = static_cast<Value>(from[at * channels] * gain + rounding);
    }
    bytes.append(reinterpret_cast<const char*>(sample.data()), sample.size() * sizeof(Value));
  }
  return converter_->convert(
      {type, {std::ssize(indices), channels * area}, Blob(std::move(bytes)), {}}, indices);
}

Tensor ImageFeed::read(std::span<const int64_t> indices) const {
  if (feeds_16_bits_) return read_as<uint16_t>(ElementType::uint16, indices);
  if (deep_images_ > 0 && is_floating(input().type))
    return read_as<float>(ElementType::float32, indices);
  return read_as<uint8_t>(ElementType::uint8, indices);
}

std::string ImageFeed::digest() const {
  std::string all = feeds_16_bits_ ? "16" : "";
  for (int64_t index = 0; index < size(); ++index) {
    throw_if_interrupted();
    all += infermeter::digest(map_file(images_.path(index)));
    all = infermeter::digest(Blob(all));
  }
  return all;
}

}  // namespace infermeter
