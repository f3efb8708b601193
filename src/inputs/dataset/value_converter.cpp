#include "inputs/dataset/value_converter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "inputs/cast.hpp"
#include "inputs/values.hpp"

namespace infermeter {
namespace {

// Channels come first or last. Only an input with more axes than an image has them elsewhere.
std::optional<size_t> find_channel_axis(const Shape& shape, int64_t channels) {
  std::vector<size_t> outer;
  std::vector<size_t> all;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != channels) continue;
    all.push_back(axis);
    if (axis == 0 || axis + 1 == shape.size()) outer.push_back(axis);
  }
  const auto& found = shape.size() > 3 && outer.empty() ? all : outer;
  return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
}

std::string name_sample(const SampleSpec& input, int64_t index) {
  return fmt::format("sample {} of {}", index, quote(input.name));
}

}  // namespace

void check_preparation(const Preparation& preparation) {
  const auto& mean = preparation.mean;
  const auto& deviation = preparation.deviation;
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (mean.empty() || deviation.empty() || !is_finite(preparation.scale) ||
      !std::ranges::all_of(mean, is_finite) || !std::ranges::all_of(deviation, is_finite)) {
    throw InputError("--scale, --mean and --std need finite numbers");
  }
  if (has(deviation, 0.0))
    throw InputError(
        "--std holds 0, and values are divided by it; give 1 to leave them as they are");
  if (mean.size() > 1 && deviation.size() > 1 && mean.size() != deviation.size()) {
    throw InputError(fmt::format("--mean has {} values but --std has {}; give one for each channel",
                                 mean.size(), deviation.size()));
  }
  for (const Shape& size : {preparation.resize, preparation.crop}) {
    if (size.size() > 2 || std::ranges::any_of(size, [](int64_t side) { return side < 1; }))
      throw InputError("--resize and --crop take a side, or a height and a width, of at least 1");
  }
}

bool changes_values(const Preparation& preparation) {
  return preparation.scale != 1 ||
         std::ranges::any_of(preparation.mean, [](double mean) { return mean != 0; }) ||
         std::ranges::any_of(preparation.deviation, [](double size) { return size != 1; });
}

ValueConverter::ValueConverter(SampleSpec input, const Preparation& preparation,
                               std::optional<size_t> channel_axis)
    : input_(std::move(input)),
      scale_(preparation.scale),
      length_(element_count(input_.shape)),
      channel_stride_(length_),
      changes_values_(changes_values(preparation)) {
  check_shape_limits(input_.shape, "a sample of " + quote(input_.name));
  sample_bytes_ = byte_size(input_.type, input_.shape);
  if (!is_floating(input_.type)) return;
  const auto& mean = preparation.mean;
  const auto& deviation = preparation.deviation;
  channels_.resize(std::max(mean.size(), deviation.size()));
  for (size_t at = 0; at < channels_.size(); ++at)
    channels_[at] = {mean[at % mean.size()], 1 / deviation[at % deviation.size()]};
  if (channels_.size() == 1) return;
  if (!channel_axis) channel_axis = find_channel_axis(input_.shape, std::ssize(channels_));
  if (!channel_axis || input_.shape[*channel_axis] != std::ssize(channels_)) {
    throw InputError(fmt::format(
        "{} has {} values, but a sample of {} is {}, with no one axis of {} channels; give one "
        "value, or one for each channel",
        mean.size() > 1 ? "--mean" : "--std", channels_.size(), quote(input_.name),
        format_shape(input_.shape), channels_.size()));
  }
  channel_stride_ = element_count(std::span(input_.shape).subspan(*channel_axis + 1));
}

Tensor ValueConverter::convert(const Tensor& stored, std::span<const int64_t> indices) const {
  Tensor result;
  if (!is_floating(input_.type)) {
    result = cast(stored, input_.type, indices);
  } else {
    const bool is_text = stored.type == ElementType::string;
    result = to_floating(is_text ? cast(stored, ElementType::float64, indices) : stored, indices);
  }
  result.shape = input_.shape;
  result.shape.insert(result.shape.begin(), std::ssize(indices));
  return result;
}

void ValueConverter::prepare(std::span<double> values, int64_t first) const {
  if (!changes_values_) return;
  if (channels_.size() == 1) return normalise(values, scale_, channels_[0].mean, channels_[0].gain);
  size_t channel = first / channel_stride_ % channels_.size();
  if (channel_stride_ == 1) {
    for (double& value : values) {
      value = (value * scale_ - channels_[channel].mean) * channels_[channel].gain;
      if (++channel == channels_.size()) channel = 0;
    }
    return;
  }
  for (size_t run = channel_stride_ - first % channel_stride_; !values.empty();
       run = channel_stride_) {
    run = std::min(run, values.size());
    normalise(values.first(run), scale_, channels_[channel].mean, channels_[channel].gain);
    values = values.subspan(run);
    if (++channel == channels_.size()) channel = 0;
  }
}

// The quick way to float32, where each channel's values lie together.
bool ValueConverter::convert_planes(ElementType stored, const char* from, size_t count,
                                    char* to) const {
  constexpr size_t least_run = 64;
  const size_t run = channels_.size() == 1 ? count : channel_stride_;
  if (run < least_run) return false;
  for (size_t at = 0; at < count; at += run) {
    const auto [mean, gain] = channels_[at / run % channels_.size()];
    if (!normalise_to_floats(stored, from + at * traits(stored).bits / 8, run, scale_, mean, gain,
                             to + at * sizeof(float)))
      return false;
  }
  return true;
}

bool ValueConverter::convert_into(ElementType stored, std::string_view bytes, int64_t samples,
                                  char* to) const {
  const ElementType type = input_.type;
  const char* from = bytes.data();
  const auto count = static_cast<size_t>(samples * length_);
  if (stored == ElementType::float32 && type == stored && !changes_values_)
    return copy_finite_floats(from, count, to);
  if (!is_numeric(stored)) return false;
  if (!is_floating(type) && stored != type) return cast_values(stored, from, count, type, to);
  if (!is_floating(type)) {
    std::memcpy(to, from, samples * sample_bytes_);
    return true;
  }
  if (type == ElementType::float32 && convert_planes(stored, from, count, to)) return true;
  const double most = largest_finite(type);
  const size_t from_width = traits(stored).bits / 8;
  const size_t to_width = traits(type).bits / 8;
  std::array<double, values_in_a_block> block;
  for (size_t at = 0; at < count; at += block.size()) {
    const auto values = std::span(block).first(std::min(block.size(), count - at));
    load_values(stored, from + at * from_width, values);
    prepare(values, static_cast<int64_t>(at));
    if (!are_within(values, most)) return false;
    store_values(type, values, to + at * to_width);
  }
  return true;
}

Tensor ValueConverter::to_floating(const Tensor& stored, std::span<const int64_t> indices) const {
  std::string bytes(indices.size() * sample_bytes_, '\0');
  if (convert_into(stored.type, stored.bytes.view(), std::ssize(indices), bytes.data()))
    return {input_.type, stored.shape, Blob(std::move(bytes)), {}};
  int64_t fault = 0;
  for (;; ++fault) {
    std::array value = {value_at(stored, fault)};
    prepare(value, fault);
    if (!are_within(value, largest_finite(input_.type))) break;
  }
  const double value = value_at(stored, fault);
  const std::string sample = name_sample(input_, indices[fault / length_]);
  if (std::isfinite(value)) {
    throw InputError(
        fmt::format("{} holds {}, which once prepared does not fit the model's type, {}", sample,
                    value, name_of(input_.type)));
  }
  throw InputError(fmt::format("{} holds {}; replace it or leave that sample out", sample,
                               std::isnan(value) ? "NaN" : "infinity"));
}

Tensor ValueConverter::cast(const Tensor& stored, ElementType type,
                            std::span<const int64_t> indices) const {
  try {
    return cast_tensor(stored, type, quote(input_.name));
  } catch (const InputError&) {
    // Once more, a sample at a time, to name the one at fault.
    for (int64_t row = 0; row < std::ssize(indices); ++row) {
      Tensor sample = take(stored, 0, std::span(&row, 1));
      sample.shape = input_.shape;
      cast_tensor(sample, type, name_sample(input_, indices[row]));
    }
    throw;
  }
}

}  // namespace infermeter
