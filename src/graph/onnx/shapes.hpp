#pragma once

#include <optional>
#include <string>

#include "graph/core/facts.hpp"
#include "graph/core/loops.hpp"

namespace infermeter {

struct Inference {
  Facts facts;  ///< of the values in subgraphs too
  /// The index of the first node that cannot take its operands' shapes, and why.
  std::optional<size_t> failed_node;
  std::string failure;
};

/// Works out types, shapes and small constant values in one pass over the graph, reading no large
/// weights. `given` holds facts of the inputs, in place of their declarations, and the types and
/// shapes of any values that were seen in a run, in place of what would be inferred.
Inference infer_shapes(const Model& model, const Facts& given = {});

/// The branch of an If node whose condition is known; null for any other node.
Subgraph taken_branch(const Node& node, const Facts& facts);

}  // namespace infermeter
