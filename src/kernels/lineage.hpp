#pragma once

#include <vector>

#include "kernels/node_graph.hpp"

namespace infermeter {

/// For each node of a model whose batch, precision or opset was rewritten, the nodes of the
/// original that it stands for. The rewrites keep the names of the values that they keep, which is
/// all that this goes by. A conversion that a rewrite added stands for none.
std::vector<Places> trace_lineage(const NodeGraph& original, const NodeGraph& rewritten);

}  // namespace infermeter
