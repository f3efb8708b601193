#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/core/facts.hpp"

namespace infermeter {

// What a model needs when it was translated from another framework's graph.

/// The domains of the operators that have no translation. They keep their names and attributes.
inline constexpr std::string_view paddle_domain = "paddle";
inline constexpr std::string_view openvino_domain = "org.openvino";

/// A translated model has no IR version. Its weights are zeros that stand for the real ones: they
/// have the right types and shapes, and the model must never be run or saved.
inline bool is_translated(const Model& model) { return model.ir_version == 0; }

/// An output of a node whose operator has no rule of inference.
struct StatedOutput {
  ElementType type = ElementType::undefined;
  /// Each is a product, such as `3*0:2`, of numbers and of `operand_size`s. Any other is unknown.
  std::optional<std::vector<std::string>> sizes{};
};

std::string operand_size(size_t operand, size_t axis);
/// Keeps the outputs in the node's attributes, where shape inference finds them.
void state_outputs(Node& node, const std::vector<StatedOutput>& outputs);
/// Nothing for a node that states none.
std::optional<std::vector<Fact>> stated_outputs(const Node& node, const Facts& facts);

}  // namespace infermeter
