#include "inputs/dataset/value_converter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "inputs/cast.hpp"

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

template <class Stored>
auto loader(const Tensor& tensor) {
  return [bytes = tensor.bytes.data()](int64_t index) {
    Stored value;
    std::memcpy(&value, bytes + index * sizeof value, sizeof value);
    return static_cast<double>(value);
  };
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
      channel_stride_(element_count(input_.shape)) {
  check_shape_limits(input_.shape, "a sample of " + quote(input_.name));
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

template <class Result, class Load>
std::string ValueConverter::prepare(int64_t count, const Load& load,
                                    std::optional<int64_t>& fault) const {
  std::string bytes(count * sizeof(Result), '\0');
  // Locals, since a write through `out` could change any member for all that the compiler knows.
  char* const out = bytes.data();
  const double most = largest_finite(input_.type);
  const double scale = scale_;
  size_t channel = 0;
  for (int64_t at = 0; at < count;) {
    const auto [mean, gain] = channels_[channel];
    for (const int64_t end = at + channel_stride_; at < end; ++at) {
      const double value = (load(at) * scale - mean) * gain;
      if (!(std::abs(value) <= most)) {
        fault = at;
        return {};
      }
      const auto result = static_cast<Result>(value);
      std::memcpy(out + at * sizeof result, &result, sizeof result);
    }
    if (++channel == channels_.size()) channel = 0;
  }
  return bytes;
}

Tensor ValueConverter::to_floating(const Tensor& stored, std::span<const int64_t> indices) const {
  const bool is_single = input_.type == ElementType::float32;
  std::optional<int64_t> fault;
  const auto with = [&](const auto& load) {
    return is_single ? prepare<float>(stored.size(), load, fault)
                     : prepare<double>(stored.size(), load, fault);
  };
  const auto bytes = [&] {
    if (stored.type == ElementType::uint8) return with(loader<uint8_t>(stored));
    if (stored.type == ElementType::float32) return with(loader<float>(stored));
    if (stored.type == ElementType::float64) return with(loader<double>(stored));
    return with([&](int64_t index) { return value_at(stored, index); });
  };
  Tensor result{is_single ? input_.type : ElementType::float64, stored.shape, Blob(bytes()), {}};
  if (fault) {
    const double value = value_at(stored, *fault);
    const std::string sample = name_sample(input_, indices[*fault / element_count(input_.shape)]);
    if (std::isfinite(value)) {
      throw InputError(
          fmt::format("{} holds {}, which once prepared does not fit the model's type, {}", sample,
                      value, name_of(input_.type)));
    }
    throw InputError(fmt::format("{} holds {}; replace it or leave that sample out", sample,
                                 std::isnan(value) ? "NaN" : "infinity"));
  }
  if (result.type == input_.type) return result;
  return make_tensor(input_.type, result.shape, loader<double>(result));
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
