#pragma once

#include <optional>
#include <vector>

#include "graph/core/facts.hpp"

namespace infermeter {

/// The outputs of one of ONNX Runtime's own operators, for which the ONNX library has no rule.
/// Nothing for any other, or where an operand's shape is unknown. Throws ShapeConflict.
std::optional<std::vector<Fact>> infer_contributed(const Node& node, const Facts& facts);

}  // namespace infermeter
