#include "graph/transform/simplify.hpp"

#include <algorithm>
#include <utility>

#include "base/lists.hpp"
#include "graph/core/editing.hpp"
#include "graph/core/fold.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/graph_index.hpp"
#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"
#include "graph/onnx/shapes.hpp"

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
    rename_values(graph, renaming);
    for (const auto& [from, to] : renaming) {
      if (auto entry = graph.weights.extract(from)) graph.weights[to] = std::move(entry.mapped());
    }
  });
}

const auto rearranging = operator_set("Identity Flatten Reshape Squeeze Transpose Unsqueeze");
const auto copying = operator_set("Cast Concat Slice");

// The result of a node whose operands are all weights, where it is cheap to work out.
std::optional<Tensor> precompute(const Node& node, const Facts& weights, const Fact& result) {
  const auto is_weight = [&](const std::string& name) { return weights[name].value.has_value(); };
  if (!node.domain.empty() || node.outputs.size() != 1 || node.inputs.empty() ||
      !std::ranges::all_of(node.inputs, is_weight) || !result.has_known_shape()) {
    return std::nullopt;
  }
  const Tensor& first = *weights.input(node, 0).value;
  if (!is_floating(result.type) || !is_floating(first.type)) return result.value;
  if (copying.contains(node.op) && is_hollow(first))
    return hollow_tensor(result.type, *result.shape);
  const bool is_cheap = copying.contains(node.op) || rearranging.contains(node.op);
  return is_cheap ? fold_any_size(node, weights, result) : result.value;
}

// PyTorch writes each further use of a shared weight as an Identity of it.
void skip_aliases(Graph& graph) {
  Renaming aliases;
  std::erase_if(graph.nodes, [&](const Node& node) {
    if (!is_standard(node, "Identity") || has(graph.outputs, id_of(node), &ValueInfo::name))
      return false;
    const std::string weight = entry_or(aliases, node.inputs.at(0), node.inputs[0]);
    return graph.weights.contains(weight) && aliases.emplace(id_of(node), weight).second;
  });
  if (!aliases.empty()) rename_values(graph, aliases);
}

// Sibling branches may use the same names, so all that the branch defines gets new ones.
void append_branch(const Node& choice, Graph branch, Graph& graph, NameSource& names) {
  Renaming renaming;
  for (const auto& [name, tensor] : branch.weights)
    graph.weights[renaming[name] = names.fresh(name)] = tensor;
  for (const Node& node : branch.nodes) {
    for (const std::string& output : node.outputs) {
      if (!output.empty()) renaming[output] = names.fresh(output);
    }
  }
  rename_values(branch, renaming);
  for (Node& node : branch.nodes) {
    if (!node.name.empty()) node.name = names.fresh(node.name);
    graph.nodes.push_back(std::move(node));
  }
  for (size_t i = 0; i < std::min(choice.outputs.size(), branch.outputs.size()); ++i)
    graph.nodes.push_back({"Identity", {branch.outputs[i].name}, {choice.outputs[i]}});
}

}  // namespace

Model simplify(Model model) {
  make_names_unique(model.graph);
  skip_aliases(model.graph);
  const Facts facts = infer_shapes(model).facts;
  const Graph before = model.graph;
  const GraphIndex index(before);
  // Folding would store another copy of it. Runtimes fold such a node as they load.
  const auto rearranges_shared = [&](const Node& node) {
    return rearranging.contains(node.op) && is_floating(facts.input(node, 0).type) &&
           index.readers(node.inputs.at(0)).size() > 1 &&
           facts.input(node, 0).shape.value_or(Shape{}).size() > 1;
  };
  Facts weights;
  edit_graphs(model.graph, [&](Graph& graph) {
    graph.overridable_weights.clear();
    for (const auto& [name, tensor] : graph.weights) weights.set(name, fact_of(tensor));
    for (Node& node : std::exchange(graph.nodes, {})) {
      std::optional<Tensor> value = constant_value(node);
      if (!value && !rearranges_shared(node)) value = precompute(node, weights, facts[id_of(node)]);
      // An output must be made by a node.
      if (value && !has(graph.outputs, id_of(node), &ValueInfo::name)) {
        weights.set(id_of(node), fact_of(graph.weights[id_of(node)] = *value));
      } else {
        graph.nodes.push_back(std::move(node));
      }
    }
  });
  prune(model.graph);
  return model;
}

Model inline_known_branches(Model model, const Facts& inputs) {
  // Each pass removes one level of nesting.
  for (bool changed = true; changed && has(model.graph.nodes, "If", &Node::op);) {
    changed = false;
    const Facts facts = infer_shapes(model, inputs).facts;
    NameSource names(model.graph);
    for (Node& node : std::exchange(model.graph.nodes, {})) {
      if (const Subgraph branch = taken_branch(node, facts)) {
        append_branch(node, *branch, model.graph, names);
        changed = true;
      } else {
        model.graph.nodes.push_back(std::move(node));
      }
    }
  }
  return model;
}

}  // namespace infermeter
