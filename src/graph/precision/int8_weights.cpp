#include "graph/precision/int8_weights.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/lists.hpp"
#include "graph/core/tensor_ops.hpp"

namespace infermeter {
namespace {

constexpr double largest_level = 127;
// 255 * 128 fits in 16 bits. Two weights whose sum is within 127.9 steps round to at most 128.
constexpr double largest_pair = 127.9;
constexpr double least_scale = 1e-20;
constexpr float scale_of_hollow = 0.001F;

// The place along one axis of each index in turn, without a division for each.
struct Axis {
  int64_t stride;
  int64_t size;
  int64_t place = 0;
  int64_t within = 0;

  Axis(const Shape& shape, size_t axis)
      : stride(element_count(std::span(shape).subspan(axis + 1))), size(shape.at(axis)) {}

  int64_t next() {
    const int64_t current = place;
    if (++within < stride) return current;
    within = 0;
    if (++place == size) place = 0;
    return current;
  }
};

}  // namespace

WeightAxes weight_axes(const Node& node, const Shape& weights) {
  if (node.op == "Conv" || (node.op == "Gemm" && node.flag("transB"))) return {0, 1};
  if (node.op == "MatMul") return {weights.size() - 1, weights.size() - 2};
  return {1, 0};
}

QuantisedWeights quantise_weights(const Tensor& weights, WeightAxes axes, bool avoid_saturation,
                                  const std::vector<double>& least_scales) {
  if (is_hollow(weights)) {
    return {hollow_tensor(ElementType::int8, weights.shape),
            std::vector<float>(weights.shape.at(axes.channel), scale_of_hollow)};
  }
  const std::vector<float> values = to_floats(weights);
  Axis channels(weights.shape, axes.channel);
  Axis summed(weights.shape, axes.summed);
  // Kernels pair the weights 0 and 1, 2 and 3, ... of the summed axis. In a convolution with an odd
  // count, a pair can span two places of the window, so any two may meet.
  const bool pairs_are_known = summed.size % 2 == 0 || weights.shape.size() == 2;
  const double largest_single =
      avoid_saturation && !pairs_are_known ? largest_pair / 2 : largest_level;

  std::vector<double> scales = least_scales;
  scales.resize(channels.size, 0);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    double& scale = scales[channels.next()];
    scale = std::max(scale, std::abs(values[i]) / largest_single);
    if (avoid_saturation && summed.next() % 2 == 1) {
      const double pair = static_cast<double>(values[i]) + values[i - summed.stride];
      scale = std::max(scale, std::abs(pair) / largest_pair);
    }
  }
  const auto to_stored = [](double scale) {
    return static_cast<float>(std::max(scale, least_scale));
  };
  QuantisedWeights result{{ElementType::int8, weights.shape}, map_list(scales, to_stored)};
  std::string bytes(values.size(), '\0');
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const double level = std::rint(values[i] / result.scales[channels.next()]);
    bytes[i] =
        static_cast<char>(static_cast<int8_t>(std::clamp(level, -largest_level, largest_level)));
  }
  result.values.bytes = Blob(std::move(bytes));
  return result;
}

double usual_rounding_error(const Tensor& weights, WeightAxes axes) {
  constexpr int64_t sampled_channels = 15;
  const auto middle = [](std::vector<double> values) {
    const auto place = values.begin() + std::ssize(values) / 2;
    std::nth_element(values.begin(), place, values.end());
    return values.empty() ? 0 : *place;
  };
  const int64_t channels = weights.shape.at(axes.channel);
  std::vector<double> errors;
  for (int64_t channel = 0; channel < channels; channel += 1 + channels / sampled_channels) {
    std::vector<double> sizes;
    for (const float weight : to_floats(take(weights, axes.channel, {&channel, 1}))) {
      if (weight != 0) sizes.push_back(std::abs(weight));
    }
    // A rounding error is a quarter of a step on average.
    if (!sizes.empty())
      errors.push_back(std::ranges::max(sizes) / largest_level / 4 / middle(sizes));
  }
  return middle(errors);
}

}  // namespace infermeter
