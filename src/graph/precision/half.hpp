#pragma once

// Conversion to float16 or bfloat16, which is `type` throughout.

#include <optional>

#include "graph/precision/observed_model.hpp"

namespace infermeter {

/// Which of a node's operands and results take the narrow type when the node is converted.
struct Narrowing {
  std::vector<bool> inputs;
  std::vector<bool> outputs;
};

/// Nothing for a node that has no float32 to narrow, or whose operator does not allow the type.
std::optional<Narrowing> narrowing_of(const Node& node, ElementType type,
                                      const ObservedModel& observed);

struct HalfChoice {
  NodeSet nodes;
  Reasons kept;
};

/// Every node that can be converted, but for those whose values would overflow or vanish, and those
/// that work out shapes or indices.
HalfChoice choose_half(const ObservedModel& observed, ElementType type);

enum class HalfForm {
  plain,      ///< the inputs and outputs keep their types
  narrow_io,  ///< those of float32 take the narrow type
  /// Still float32, with every narrow value rounded. A CPU that widens 16-bit tensors skips the
  /// rounding between nodes, so only this form shows what true 16-bit hardware computes.
  simulated,
};

Model write_half(const ObservedModel& observed, ElementType type, const NodeSet& nodes,
                 HalfForm form);

/// A float16 or bfloat16 model that computes in float32. Its inputs and outputs keep their types.
Model widen_to_float32(Model model);

}  // namespace infermeter
