#include "graph/transform/simplify.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "graph/core/hollow.hpp"
#include "graph/core/operators.hpp"
#include "graph/onnx/shapes.hpp"
#include "graph/transform/editing.hpp"
#include "graph/transform/transpose.hpp"

namespace infermeter {
namespace {

// Sibling branches often use the same names.
void make_names_unique(Graph& root) {
  NameSource names(root);
  std::unordered_set<std::string> seen;
  edit_graphs(root, [&](Graph& graph) {
    Renaming renaming;
    const auto define = [&](const std::string& name) {
      if (!name.empty() && !seen.insert(name).second) renaming[name] = names.fresh(name);
    };
    for (const ValueInfo& input : graph.inputs) define(input.name);
    for (const auto& weight : graph.weights) define(weight.first);
    for (const Node& node : graph.nodes) std::ranges::for_each(node.outputs, define);
    if (renaming.empty()) return;
    for (Node& node : graph.nodes) rename_values(node, renaming);
    for (auto* values : {&graph.inputs, &graph.outputs}) {
      for (ValueInfo& value : *values) {
        if (renaming.contains(value.name)) value.name = renaming[value.name];
      }
    }
    for (const auto& [from, to] : renaming) {
      if (auto entry = graph.weights.extract(from)) graph.weights[to] = std::move(entry.mapped());
    }
  });
}

std::optional<Tensor> slice_values(Tensor tensor, const Node& node, const Facts& facts,
                                   const Shape& to) {
  const auto starts = facts.ints(node, "starts", 1);
  const auto axes = facts.ints(node, "axes", 3);
  if (!starts || !axes || (node.has_input(4) && !facts.input(node, 4).value)) return std::nullopt;
  const auto strides = facts.ints(node, "", 4).value_or(Shape{});
  if (std::ranges::any_of(strides, [](int64_t stride) { return stride != 1; })) return std::nullopt;
  for (size_t i = 0; i < starts->size(); ++i) {
    const size_t axis = axes->empty() ? i : normalise_axis(axes->at(i), to.size());
    const int64_t start = (*starts)[i];
    std::vector<int64_t> indices(to.at(axis));
    std::iota(indices.begin(), indices.end(),
              start < 0 ? std::max<int64_t>(start + tensor.shape[axis], 0) : start);
    tensor = take(tensor, axis, indices);
  }
  return tensor;
}

// The result of a node whose operands are all weights, where it is cheap to work out.
std::optional<Tensor> precompute(const Node& node, std::vector<Tensor> operands,
                                 const Facts& facts) {
  const Fact& result = facts[id_of(node)];
  if (!node.domain.empty() || node.outputs.size() != 1 || operands.empty() ||
      !result.has_known_shape()) {
    return std::nullopt;
  }
  Tensor& first = operands.front();
  if (!is_floating(result.type) || !is_floating(first.type)) return result.value;
  if (node.op == "Identity" || is_reshaping(node)) {
    first.shape = *result.shape;
    return first;
  }
  if (is_hollow(first) && (node.op == "Cast" || node.op == "Slice" || node.op == "Concat")) {
    return hollow_tensor(result.type, *result.shape);
  }
  if (node.op == "Cast") {
    return make_tensor(result.type, first.shape, [&](int64_t i) { return value_at(first, i); });
  }
  if (node.op == "Transpose") return transpose(first, node.get<Shape>("perm", {}));
  if (node.op == "Slice") return slice_values(first, node, facts, *result.shape);
  if (node.op == "Concat") {
    return concatenate(operands, normalise_axis(node.get<int64_t>("axis", 0), first.shape.size()));
  }
  return result.value;
}

}  // namespace

Model simplify(Model model) {
  make_names_unique(model.graph);
  const Facts facts = infer_shapes(model).facts;
  TensorMap known;
  edit_graphs(model.graph, [&](Graph& graph) {
    graph.overridable_weights.clear();
    known.insert(graph.weights.begin(), graph.weights.end());
    for (Node& node : std::exchange(graph.nodes, {})) {
      std::vector<Tensor> operands;
      for (const std::string& input : node.inputs) {
        if (known.contains(input)) operands.push_back(known.at(input));
      }
      std::optional<Tensor> value = constant_value(node);
      if (!value && operands.size() == node.inputs.size()) {
        value = precompute(node, std::move(operands), facts);
      }
      // An output must be made by a node.
      if (value && std::ranges::count(graph.outputs, id_of(node), &ValueInfo::name) == 0) {
        known[id_of(node)] = graph.weights[id_of(node)] = *value;
      } else {
        graph.nodes.push_back(std::move(node));
      }
    }
  });
  prune(model.graph);
  return model;
}

}  // namespace infermeter
