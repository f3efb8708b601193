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
  /// Reads every file.
  std::string digest() const;

 private:
  ImageSize resized(ImageSize stored) const;
  void check_sizes(Reading& reading);
  void append_pixels(const Blob& file, std::string& out) const;

  ImageFolder images_;
  Preparation preparation_;
  ImageLayout layout_;
  std::optional<ValueConverter> converter_;
};

}  // namespace infermeter
