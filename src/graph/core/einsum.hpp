#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/core/facts.hpp"

namespace infermeter {

// Runtimes work out an Einsum two operands at a time, from the left.

/// One such step, as a stack of matrix products.
struct EinsumStep {
  double stacks = 1;
  double rows = 1;          ///< of the first operand
  double depth = 1;         ///< what is summed over
  double columns = 1;       ///< of the second
  bool is_product = false;  ///< whether anything is summed over

  double flops() const { return (is_product ? 2 : 1) * stacks * rows * depth * columns; }
};

/// Nothing when a size is unknown, or the equation does not fit the operands.
std::optional<std::vector<EinsumStep>> einsum_steps(const Node& node, const Facts& facts);

/// Puts a chain of two-operand nodes in the place of each Einsum that has more.
void split_einsums(Graph& root);

}  // namespace infermeter
