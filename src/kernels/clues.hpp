#pragma once

#include <span>
#include <string>
#include <vector>

#include "kernels/node_graph.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// What a runtime lets out about the nodes in its kernels.
struct Clues {
  std::vector<Places> named;    ///< by kernel: nodes that are in it, or that it only converts for
  std::vector<bool> is_stored;  ///< by node: whether its result is known to leave its kernel
};

/// From the names of the kernels of a tagged model. `optimised` is the graph that the runtime made
/// of it, where that is ONNX, and null otherwise.
Clues read_clues(std::span<const Kernel> kernels, const Graph& tagged, const NodeGraph& nodes,
                 const Graph* optimised);

}  // namespace infermeter
