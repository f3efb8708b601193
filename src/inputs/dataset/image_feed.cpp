#include "inputs/dataset/image_feed.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/descriptor.hpp"
#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/progress.hpp"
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

// Mapping a file takes longer than reading a small one, and holds up the other threads.
Blob image_file(const Path& path, size_t most_read) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (file && fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) &&
      std::cmp_less_equal(status.st_size, most_read)) {
    std::string bytes(status.st_size, '\0');
    if (read(file.get(), bytes.data(), bytes.size()) == status.st_size)
      return Blob(std::move(bytes));
  }
  return map_file(path);
}

Image header_of(const Path& path) {
  const Blob file = image_file(path, size_t{64} << 10U);
  return using_file(path, [&] {
    check_holds_data(file.view());
    return decode_image(file.view(), Decode::header);
  });
}

void for_each_header(const ImageFolder& images,
                     const std::function<void(int64_t, const Path&, const Image&)>& action) {
  constexpr int64_t step = 512;
  ProgressReport progress;
  for (int64_t first = 0; first < images.size(); first += step) {
    if (first > 0) {
      progress.say("checking " + plural(images.size(), "image"), share_done(first, images.size()));
    }
    std::vector<Path> paths(std::min(step, images.size() - first));
    for (int64_t at = 0; at < std::ssize(paths); ++at) paths[at] = images.path(first + at);
    std::vector<Image> headers(paths.size());
    for_each_in_parallel(std::ssize(paths),
                         [&](int64_t at) { headers[at] = header_of(paths[at]); });
    for (int64_t at = 0; at < std::ssize(paths); ++at) action(first + at, paths[at], headers[at]);
  }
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
  for_each_header(images_, [&](int64_t index, const Path& path, const Image& header) {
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
  });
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
  image = on_background(std::move(image), preparation_.background == "black");
  // Grey becomes colour last, which gives the same for a third of the work.
  if (layout_.channels == 1) image = with_channels(std::move(image), 1);
  const ImageSize middle = resized(image.size);
  if (middle.height < layout_.size.height || middle.width < layout_.size.width)
    throw InputError("it changed while the data was in use");
  return with_channels(resize(std::move(image), middle, layout_.size), layout_.channels);
}

template <class Value>
void ImageFeed::write_as(ElementType type, const Image& image, int64_t index, char* to) const {
  const std::vector<Value> values = sample_values<Value>(
      image, feeds_16_bits_ ? UINT16_MAX : UINT8_MAX, layout_.channels_first, preparation_.bgr);
  const std::string_view bytes(reinterpret_cast<const char*>(values.data()),
                               values.size() * sizeof(Value));
  if (converter_->convert_into(type, bytes, 1, to)) return;
  const Tensor sample{type, {1, std::ssize(values)}, Blob::borrow(bytes), {}};
  std::ranges::copy(converter_->convert(sample, {&index, 1}).bytes.view(), to);
}

void ImageFeed::read_into(std::span<const int64_t> indices, std::span<char* const> batches) const {
  const size_t batch = indices.size() / batches.size();
  const auto paths = map_list(indices, [&](int64_t index) { return images_.path(index); });
  for_each_in_parallel(std::ssize(indices), [&](int64_t at) {
    const Blob file = image_file(paths[at], size_t{1} << 20U);
    const Image image = using_file(paths[at], [&] { return prepared(file); });
    char* const to = batches[at / batch] + at % batch * converter_->sample_bytes();
    if (feeds_16_bits_) return write_as<uint16_t>(ElementType::uint16, image, indices[at], to);
    if (deep_images_ > 0 && is_floating(input().type))
      return write_as<float>(ElementType::float32, image, indices[at], to);
    write_as<uint8_t>(ElementType::uint8, image, indices[at], to);
  });
}

Tensor ImageFeed::read(std::span<const int64_t> indices) const {
  std::string bytes(indices.size() * converter_->sample_bytes(), '\0');
  char* const start = bytes.data();
  read_into(indices, {&start, 1});
  Shape shape = input().shape;
  shape.insert(shape.begin(), std::ssize(indices));
  return {input().type, shape, Blob(std::move(bytes)), {}};
}

}  // namespace infermeter
