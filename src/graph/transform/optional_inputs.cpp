#include "graph/transform/optional_inputs.hpp"

#include <algorithm>

#include "graph/core/editing.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/graph_index.hpp"
#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"

namespace infermeter {

bool lists_all_weights(const Graph& graph) {
  // A file with fewer weights may well mean each of them.
  constexpr size_t least_of_an_export = 3;
  return graph.weights.size() >= least_of_an_export &&
         std::ranges::all_of(graph.weights, [&](const auto& weight) {
           return graph.overridable_weights.contains(weight.first);
         });
}

std::map<std::string, ValueInfo> optional_inputs(const Graph& graph) {
  std::map<std::string, ValueInfo> inputs = graph.overridable_weights;
  std::erase_if(inputs, [&](const auto& input) { return !graph.weights.contains(input.first); });
  if (!lists_all_weights(graph)) return inputs;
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
    const Tensor& value = original.weights.at(name);
    changed.weights[name] = value.type == declared.type ? value : with_type(value, declared.type);
    changed.overridable_weights[name] = std::move(declared);
  }
}

void spread_over_batch(Graph& graph, const std::string& input, size_t axis,
                       const std::string& leader, size_t leaders_axis) {
  NameSource names(graph);
  const std::string spread = names.fresh(input);
  for (Node& node : graph.nodes) rename_values(node, {{input, spread}});
  const size_t count = graph.nodes.size();
  const Appender out{graph, names, "batch_"};
  const std::string batch = out.add(
      "Gather", {out.add("Shape", {leader}), out.ints({static_cast<int64_t>(leaders_axis)})});
  std::vector<Dimension>& dims =
      std::ranges::find(graph.inputs, input, &ValueInfo::name)->dims.value();
  const std::string sizes = out.add("Concat", {batch, out.ints(Shape(dims.size() - axis - 1, 1))},
                                    {{"axis", int64_t{0}}});
  out.add("Expand", {input, sizes}, {}, spread);
  dims.at(axis) = {-1, "one_or_batch"};
  std::rotate(graph.nodes.begin(), graph.nodes.begin() + static_cast<ptrdiff_t>(count),
              graph.nodes.end());
}

}  // namespace infermeter
