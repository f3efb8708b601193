#pragma once

#include <functional>
#include <stdexcept>
#include <vector>

#include "graph/core/facts.hpp"

namespace infermeter {

/// A node's operands have shapes that it cannot take.
struct ShapeConflict : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Gives the facts of a subgraph's outputs from those of its inputs.
using SubgraphInference = std::function<std::vector<Fact>(const Graph&, const std::vector<Fact>&)>;

/// The types and shapes of a node's outputs, by the ONNX library's rule for its operator. Nothing
/// when there is no rule that applies. Throws ShapeConflict.
std::optional<std::vector<Fact>> infer_by_schema(const Node& node, int64_t opset,
                                                 const Facts& facts,
                                                 const SubgraphInference& infer_subgraph);

}  // namespace infermeter
