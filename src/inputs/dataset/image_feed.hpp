#pragma once

#include <optional>
#include <span>
#include <string>

#include "inputs/dataset/image.hpp"
#include "inputs/dataset/reading.hpp"
#include "inputs/dataset/value_converter.hpp"

namespace infermeter {

/// How an input holds an image.
struct ImageLayout {
  ImageSize size;  ///< open sizes are negative
  int64_t channels = 1;
  bool channels_first = false;
};

/// Image files that feed one of a model's inputs.
class ImageFeed {
 public:
  /// Reads every image's header. Throws InputError.
  ImageFeed(ImageFolder images, Reading& reading);

  int64_t size() const { return images_.size(); }
  const SampleSpec& input() const { return converter_->input(); }
  /// Throws InputError, naming the file, for an image that does not decode.
  Tensor read(std::span<const int64_t> indices) const;
  /// The same as DataSet::read_into.
  void read_into(std::span<const int64_t> indices, std::span<char* const> batches) const;

 private:
  ImageSize resized(ImageSize stored) const;
  void check_sizes(Reading& reading);
  Image prepared(const Blob& file) const;
  template <class Value>
  void write_as(ElementType type, const Image& image, int64_t index, char* to) const;

  ImageFolder images_;
  Preparation preparation_;
  ImageLayout layout_;
  int64_t deep_images_ = 0;  // of 16 bits
  bool feeds_16_bits_ = false;
  std::optional<ValueConverter> converter_;
};

}  // namespace infermeter
