#pragma once

#include <vector>

#include "graph/core/model.hpp"

namespace infermeter {

/// The nodes, in subgraphs too, whose results follow from constants and from the shapes of other
/// values. No input's elements reach them.
std::vector<const Node*> value_independent_nodes(const Graph& graph);

}  // namespace infermeter
