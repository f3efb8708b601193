#include "graph/core/graph_index.hpp"

#include "graph/core/graph.hpp"

namespace infermeter {

GraphIndex::GraphIndex(const Graph& graph) {
  reserve(graph.nodes.size() + graph.weights.size());
  for_each_graph(graph, [&](const Graph& each) {
    for (const auto& [name, tensor] : each.weights) weights_[name] = &tensor;
    for (const ValueInfo& output : each.outputs) add_output(output.name);
    for (const Node& node : each.nodes) add(&node, node.inputs, node.outputs);
  });
}

const Tensor* GraphIndex::float_weight(const Node& node, size_t operand) const {
  const Tensor* tensor = node.has_input(operand) ? weight(node.inputs[operand]) : nullptr;
  return tensor != nullptr && tensor->type == ElementType::float32 ? tensor : nullptr;
}

}  // namespace infermeter
