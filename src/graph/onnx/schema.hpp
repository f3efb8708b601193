#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "graph/core/facts.hpp"

namespace infermeter {

/// A node's operands have shapes that it cannot take.
struct ShapeConflict : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Gives the facts of a subgraph's outputs from those of its inputs.
using SubgraphInference = std::function<std::vector<Fact>(const Graph&, const std::vector<Fact>&)>;

/// The ONNX library's rules for types and shapes. A network repeats its layers, and a rule is slow,
/// so its answer is kept for other nodes that would give it the same to read.
class SchemaRules {
 public:
  /// The facts of a node's outputs, or nothing when no rule applies. Throws ShapeConflict.
  std::optional<std::vector<Fact>> infer(const Node& node, int64_t opset, const Facts& facts,
                                         const SubgraphInference& infer_subgraph);

 private:
  std::string question_;  // kept for its storage
  NameMap<std::vector<Fact>> answers_;
};

/// The library takes some milliseconds to list its operators when it is first asked. This asks, so
/// that a caller can have it done beside other work.
void load_schemas();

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
