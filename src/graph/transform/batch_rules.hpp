#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "graph/transform/batch_graph.hpp"

namespace infermeter {

/// One label for each axis of a tensor. Axes of a node's operands and results that share a label
/// run in parallel, as the letters of an einsum do, so the batch can lie along them.
using Labels = std::vector<int>;
/// The label of an axis that the operator works along.
inline constexpr int busy = -1;

/// How the batch can pass through one node.
struct BatchRule {
  /// Operands with no labels are parameters, which all samples must share.
  std::vector<std::optional<Labels>> inputs;
  std::vector<Labels> outputs;
  /// Whether an operand without the batch may lack a label, or have size 1 along it.
  bool broadcasts = false;
  /// Adjusts a node whose first operand carries the batch on that axis.
  std::function<void(Node&, size_t axis)> patch{};
  /// Adjusts a node whose labelled operands get an extra axis; empty where they cannot.
  std::function<void(Node&)> lift{};
  bool lifts_at_end = false;
  /// Whether the operator is unknown, and is only assumed to keep its first axis apart.
  bool assumed = false;
};

/// Throws UnsupportedError when the rule needs a shape or a value that is not known.
BatchRule batch_rule(const Node& node, BatchGraph& graph);

}  // namespace infermeter
