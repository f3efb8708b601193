#pragma once

#include <optional>

#include "graph/core/facts.hpp"
#include "kernels/node_graph.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

// What a kernel that holds these nodes has to do in one call. Nothing where an operator, a size or
// the number of a loop's turns is unknown.

std::optional<double> kernel_flops(const Places& places, const NodeGraph& nodes,
                                   const Facts& facts);

/// Of the operands that it takes from outside, weights included, and of the results that leave it,
/// each counted once. Without nodes, a kernel that only adapts a value goes by its results' shapes.
std::optional<double> kernel_bytes(const Kernel& kernel, const Places& places,
                                   const NodeGraph& nodes, const Facts& facts);

}  // namespace infermeter
