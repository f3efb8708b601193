#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/core/model.hpp"

namespace infermeter {

/// For each operand and result of a node, the name of the type variable that it must share with
/// others. The name is empty where the operator does not allow the type in question.
struct TypeVariables {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

/// By the operator's schema in the model's opset. Nothing when the operator is not known.
std::optional<TypeVariables> variables_allowing(ElementType type, const Node& node,
                                                const Model& model);

}  // namespace infermeter
