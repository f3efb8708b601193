#pragma once

#include <string_view>
#include <vector>

#include "model/model.hpp"

namespace infermeter {

// Runtimes name a kernel after a node or a value that went into it, and models' own names can be
// empty, repeated or full of quotes. So a model is profiled under names that carry node numbers.

/// Renames each node of the main graph, and the values that it makes, after its index. Inputs,
/// outputs and weights keep their names. Nodes in subgraphs carry the index of the node around
/// them.
Model with_tagged_names(Model model);

/// The indices of the nodes that the name of a kernel of a tagged model mentions, in its order. A
/// name that holds no tag but starts with an output's is that output's node.
std::vector<size_t> nodes_named_by(std::string_view kernel_name, const Graph& tagged);

}  // namespace infermeter
