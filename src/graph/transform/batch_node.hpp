#pragma once

#include "graph/transform/batch_graph.hpp"

namespace infermeter {

enum class Batched { by_rule, by_assumption, no };

/// Adds the batched form of a node that reads the batch, or adds nothing and returns `no`.
Batched add_batched(const Node& node, BatchGraph& graph);

}  // namespace infermeter
