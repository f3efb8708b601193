#pragma once

#include "graph/core/graph_index.hpp"
#include "graph/precision/int8.hpp"

namespace infermeter {

/// Whether each channel is convolved alone.
bool is_depthwise(const Node& node, const GraphIndex& graph_index);
/// Whether a node's results are elements of its first operand, and so can keep its scale.
bool keeps_scale(const Node& node);
/// Whether calibration saw the value, and saw only finite numbers in it.
bool has_range(const ObservedModel& observed, const std::string& value);
/// The float32 operands that a converted node reads as integers, weights aside.
std::vector<std::string> activations_of(const Node& node, const ObservedModel& observed,
                                        const GraphIndex& graph_index);

/// Where the quantise and dequantise steps go round statically quantised products.
struct Placement {
  NodeSet nodes;     ///< the products, and the light nodes between them that stay in integers
  NodeSet operands;  ///< the values that those read as integers
  NodeSet results;   ///< the values that they give as integers
  /// A Relu or a Clip whose work the quantisation of its result does, by the node before it.
  std::map<std::string, const Node*> absorbed;

  /// The values that leave a converted node, after any absorbed activation.
  std::vector<std::string> results_of(const Node& node) const;
};

Placement place_int8(const ObservedModel& observed, const GraphIndex& graph_index,
                     const Int8Scheme& scheme, const NodeSet& products);

}  // namespace infermeter
