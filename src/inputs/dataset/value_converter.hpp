#pragma once

#include <optional>
#include <span>
#include <vector>

#include "inputs/dataset/data_set.hpp"

namespace infermeter {

/// Throws InputError for numbers that cannot be applied to any data.
void check_preparation(const Preparation& preparation);
/// Whether the scale, the mean or the deviation changes any value.
bool changes_values(const Preparation& preparation);

/// Turns stored values into those that one input takes.
class ValueConverter {
 public:
  /// Every size of `input` is known. Without `channel_axis`, it is the one that is as long as the
  /// preparation's lists. Throws InputError.
  ValueConverter(SampleSpec input, const Preparation& preparation,
                 std::optional<size_t> channel_axis = std::nullopt);

  const SampleSpec& input() const { return input_; }
  /// `stored` has a row for each of the samples at `indices`. Throws InputError, naming the sample,
  /// for a value that is not finite or does not fit.
  Tensor convert(const Tensor& stored, std::span<const int64_t> indices) const;
  /// The quick way of the same, for that many samples of numbers. False where only `convert` can
  /// tell.
  bool convert_into(ElementType stored, std::string_view bytes, int64_t samples, char* to) const;
  /// Of a sample as the input takes it; 0 for strings.
  size_t sample_bytes() const { return sample_bytes_; }

 private:
  struct Channel {
    double mean;
    double gain;
  };

  /// `first` is the place of the first value among those of whole samples.
  void prepare(std::span<double> values, int64_t first) const;
  bool convert_planes(ElementType stored, const char* from, size_t count, char* to) const;
  Tensor to_floating(const Tensor& stored, std::span<const int64_t> indices) const;
  Tensor cast(const Tensor& stored, ElementType type, std::span<const int64_t> indices) const;

  SampleSpec input_;
  double scale_;
  std::vector<Channel> channels_;
  int64_t length_;
  int64_t channel_stride_;
  size_t sample_bytes_ = 0;
  bool changes_values_;
};

}  // namespace infermeter
