#pragma once

#include <vector>

#include "graph/core/model.hpp"

namespace infermeter {

/// How the weights of a product are laid out.
struct WeightAxes {
  size_t channel;  ///< has one scale for each index
  size_t summed;   ///< whose neighbouring weights a kernel multiplies in one instruction

  auto operator<=>(const WeightAxes&) const = default;
};

/// For the second operand of a Conv, ConvTranspose, Gemm or MatMul, of rank 2 or more.
WeightAxes weight_axes(const Node& node, const Shape& weights);

struct QuantisedWeights {
  Tensor values;  ///< int8, about 0
  std::vector<float> scales;
};

/// With `avoid_saturation`, no two weights that x86 adds in 16 bits can pass that range, whatever
/// they multiply. `least_scales`, if not empty, bounds each channel's scale from below.
QuantisedWeights quantise_weights(const Tensor& weights, WeightAxes axes, bool avoid_saturation,
                                  const std::vector<double>& least_scales = {});

/// The share by which rounding changes a weight of middling size, in a middling channel.
double usual_rounding_error(const Tensor& weights, WeightAxes axes);

}  // namespace infermeter
