#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/clues.hpp"

namespace infermeter {

struct Attribution {
  std::vector<Places> nodes;  ///< by kernel, in the graph's order; none for an added step
  /// By node: its kernel, or the slowest if it became several. Nothing for one that never ran.
  std::vector<std::optional<size_t>> owners;
};

/// Shares a graph's nodes among the kernels that ran, which must be in the order of their running.
/// Nodes that no clue names were fused into a neighbour, or dropped beside it.
Attribution attribute_nodes(std::span<const Kernel> kernels, const NodeGraph& nodes,
                            const Clues& clues);

/// Whether a kernel only changes a value's type, layout or place, by the runtime's name for it.
bool is_adapter(const Kernel& kernel);

}  // namespace infermeter
