#include "graph/transform/optional_inputs.hpp"

#include <algorithm>

#include "graph/core/graph.hpp"
#include "graph/core/graph_index.hpp"
#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"

namespace infermeter {

std::map<std::string, ValueInfo> optional_inputs(const Graph& graph) {
  // A file with fewer weights may well mean each of them.
  constexpr size_t least_of_an_export = 3;
  std::map<std::string, ValueInfo> inputs = graph.overridable_weights;
  std::erase_if(inputs, [&](const auto& input) { return !graph.weights.contains(input.first); });
  const auto is_listed = [&](const auto& weight) { return inputs.contains(weight.first); };
  if (inputs.size() < least_of_an_export || !std::ranges::all_of(graph.weights, is_listed))
    return inputs;
  // Even there, a temperature or an offset may be a setting, and costs little to keep as one.
  const GraphIndex index(graph);
  const auto is_layer = [](const Node* reader) { return !is_elementwise(*reader); };
  std::erase_if(inputs, [&](const auto& input) {
    const Tensor& tensor = graph.weights.at(input.first);
    return tensor.shape.size() > 1 || !is_floating(tensor.type) ||
           std::ranges::any_of(index.readers(input.first), is_layer);
  });
  return inputs;
}

void make_required(Graph& graph, const ValueInfo& input) {
  graph.inputs.push_back(input);
  graph.weights.erase(input.name);
  graph.overridable_weights.erase(input.name);
}

Model without_defaults(Model model) {
  for (const auto& input : optional_inputs(model.graph)) make_required(model.graph, input.second);
  model.graph.overridable_weights.clear();
  return model;
}

void keep_optional_inputs(const Graph& original, Graph& changed) {
  for (auto [name, declared] : optional_inputs(original)) {
    const auto plain = std::ranges::find(changed.inputs, name, &ValueInfo::name);
    if (plain != changed.inputs.end()) {
      declared = *plain;
      changed.inputs.erase(plain);
    }
    Tensor value = original.weights.at(name);
    // The input may have been given a batch since.
    const Shape sizes = declared.dims ? declared_shape(declared) : Shape{};
    for (size_t axis = 0; axis < std::min(sizes.size(), value.shape.size()); ++axis) {
      if (sizes[axis] > 1 && value.shape[axis] == 1)
        value = take(value, axis, Shape(sizes[axis], 0));
    }
    changed.weights[name] = value.type == declared.type ? value : with_type(value, declared.type);
    changed.overridable_weights[name] = std::move(declared);
  }
}

}  // namespace infermeter
