#pragma once

#include <optional>

#include "graph/core/editing.hpp"
#include "sources/openvino/layers.hpp"

namespace infermeter::ir {

/// `weights` is the `.bin`. Without it, a layer that needs values from it has the sizes that the
/// file records. Throws
/// InputError.
Model translate(const std::vector<Layer>& layers, const std::optional<Blob>& weights);

using Values = std::vector<std::string>;

/// Thrown by a rule for a form of its layer that it does not know. So is std::out_of_range.
struct NoTranslation : std::exception {};

/// One layer, while its rule writes the ONNX nodes for it.
struct LayerCall {
  const Layer& layer;
  Values operands;
  Appender out;
  /// The values that are widened integer weights, each with the place of the node that widens it.
  std::map<std::string, size_t>& dequantised;
  bool has_weights;  ///< false when the `.bin` is absent

  std::string text(const std::string& setting) const;
  bool flag(const std::string& setting) const { return text(setting) == "true"; }
  std::vector<int64_t> numbers(const std::string& setting) const;
  int64_t number(const std::string& setting) const { return numbers(setting).at(0); }

  /// Null for an operand that is computed, or whose values are in a file that is absent.
  const Tensor* constant(size_t operand) const;
  /// Of an operand that must be constant.
  std::vector<int64_t> list(size_t operand) const;
  /// An operand as ONNX takes shapes and axes.
  std::string as_int64_list(size_t operand) const;
  /// Adds a node with as many results as the layer has.
  Values finish(const std::string& op, Values inputs, Attributes attributes = {}) const;
};

/// Gives the values that stand for the layer's results.
using LayerRule = std::function<Values(const LayerCall&)>;

/// By the type of the layer.
const std::map<std::string, LayerRule, std::less<>>& layer_rules();

}  // namespace infermeter::ir
