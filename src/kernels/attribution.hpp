#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/node_graph.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

struct Attribution {
  std::vector<Places> nodes;  ///< by kernel, in the graph's order; none for an added step
  /// By node: its kernel, or the slowest if it became several. Nothing for one that never ran.
  std::vector<std::optional<size_t>> owners;
};

/// Shares the nodes of a tagged graph among its kernels, which must be in the order of their
/// running. Nodes that no kernel names were fused into a neighbour, or dropped beside it.
/// `optimised` is the graph that the runtime made of it, where that is ONNX, and null otherwise.
Attribution attribute_nodes(std::span<const Kernel> kernels, const NodeGraph& nodes,
                            const Graph& tagged, const Graph* optimised);

/// Whether a kernel only changes a value's type, layout or place, by the runtime's name for it.
bool is_adapter(const Kernel& kernel);

}  // namespace infermeter
