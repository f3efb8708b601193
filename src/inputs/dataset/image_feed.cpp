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

std::optional<ImageLayout> layout_of(const SampleSpec& input) {
  if (!is_numeric(input.type) || has(input.shape, 0)) return std::nullopt;
  if (const Shape core = squeezed(input.shape); core.size() == 1 && core.front() > 0) {
    const int64_t side = std::lround(std::sqrt(core.front()));
    if (side * side == core.front()) return ImageLayout{{side, side}};
  }
  const Shape shape = without_leading_ones(input.shape, 3);
  if (shape.size() == 2) return ImageLayout{size_of(shape)};
  if (shape.size() != 3) return std::nullopt;
  for (const int64_t channels : {3, 1, -1}) {
    const int64_t count = channels < 0 ? 3 : channels;
    const auto has = [&](int64_t size) { return std::max<int64_t>(size, -1) == channels; };
    if (has(shape[0])) return ImageLayout{{shape[1], shape[2]}, count, true};
    if (has(shape[2])) return ImageLayout{{shape[0], shape[1]}, count, false};
  }
  return std::nullopt;
}

SampleSpec find_image_input(const Reading& reading) {
  std::vector<SampleSpec> found;
  for (const SampleSpec& input : reading.inputs) {
    if (layout_of(input) && (reading.inputs.size() == 1 || input.shape.size() >= 3))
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

ImageSize stored_size(const Path& path) {
  const Blob file = map_file(path);
  return using_file(path, [&] {
    check_holds_data(file.view());
    return decode_image(file.view(), Decode::header).size;
  });
}

}  // namespace

ImageFeed::ImageFeed(ImageFolder images, Reading& reading)
    : images_(std::move(images)), preparation_(reading.request.preparation) {
  SampleSpec input = find_image_input(reading);
  layout_ = *layout_of(input);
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
    const ImageSize stored = stored_size(path);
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
      distorted += stored.height * last.width != stored.width * last.height ? 1 : 0;
    });
  }
  if (changed == 0 || !preparation_.crop.empty()) return;
  std::string note = fmt::format("{} {} to {}", has_steps ? "cropped" : "resized",
                                 plural(changed, "image"), format_size(layout_.size));
  if (!has_steps && distorted > 0) note += fmt::format(", which distorts {}", distorted);
  reading.warnings.push_back(note + "; pass --resize and --crop as in the model's training");
}

void ImageFeed::append_pixels(const Blob& file, std::string& out) const {
  Image image = with_channels(decode_image(file.view(), Decode::pixels), layout_.channels);
  const ImageSize middle = resized(image.size);
  if (middle.height < layout_.size.height || middle.width < layout_.size.width)
    throw InputError("it changed while the data was in use");
  image = crop_centre(resize(std::move(image), middle), layout_.size);
  const int64_t channels = layout_.channels;
  const int64_t area = layout_.size.height * layout_.size.width;
  const int64_t step = layout_.channels_first ? 1 : channels;
  out.resize(out.size() + image.pixels.size());
  char* const sample = &out[out.size() - image.pixels.size()];
  for (int64_t channel = 0; channel < channels; ++channel) {
    const uint8_t* from = &image.pixels[preparation_.bgr ? channels - 1 - channel : channel];
    char* to = sample + channel * (layout_.channels_first ? area : 1);
    for (int64_t at = 0; at < area; ++at) to[at * step] = static_cast<char>(from[at * channels]);
  }
}

Tensor ImageFeed::read(std::span<const int64_t> indices) const {
  std::string pixels;
  for (const int64_t index : indices) {
    throw_if_interrupted();
    const Path path = images_.path(index);
    const Blob file = map_file(path);
    using_file(path, [&] { append_pixels(file, pixels); });
  }
  const Shape shape{std::ssize(indices), element_count(input().shape)};
  return converter_->convert({ElementType::uint8, shape, Blob(std::move(pixels)), {}}, indices);
}

std::string ImageFeed::digest() const {
  std::string all;
  for (int64_t index = 0; index < size(); ++index) {
    throw_if_interrupted();
    all += infermeter::digest(map_file(images_.path(index)));
    all = infermeter::digest(Blob(all));
  }
  return all;
}

}  // namespace infermeter
