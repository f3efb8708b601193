#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/core/model.hpp"

namespace infermeter {

// Runtimes name a kernel after a node or a value that went into it, and models' own names can be
// empty, repeated or full of quotes. So a model is profiled under names that carry node numbers.

/// Renames each node, and the values that it makes, after its index. Inputs, outputs and weights
/// keep their names. Nodes in subgraphs also carry the index of the main graph's node around them.
Model with_tagged_names(Model model);

/// The indices of the main graph's nodes that the name of a kernel of a tagged model mentions, in
/// its order. A name that holds no tag but starts with an output's is that output's node. The nodes
/// that were fused into the kernel, which some names list after ` + `, are left out.
std::vector<size_t> nodes_named_by(std::string_view kernel_name, const Graph& tagged);

/// The names of all the nodes that it mentions, fused ones and those in subgraphs too.
std::vector<std::string> tags_in(std::string_view kernel_name, const Graph& tagged);

}  // namespace infermeter
