#include "graph/transform/branches.hpp"

#include <algorithm>
#include <utility>

#include "graph/core/graph.hpp"
#include "graph/onnx/shapes.hpp"

namespace infermeter {
namespace {

// Sibling branches may use the same names, so all that the branch defines gets new ones.
void append_branch(const Node& choice, const Graph& branch, Graph& graph, NameSource& names) {
  Renaming renaming;
  for (const auto& [name, tensor] : branch.weights)
    graph.weights[renaming[name] = names.fresh(name)] = tensor;
  for (const Node& node : branch.nodes) {
    for (const std::string& output : node.outputs) {
      if (!output.empty()) renaming[output] = names.fresh(output);
    }
  }
  for (Node node : branch.nodes) {
    rename_values(node, renaming);
    if (!node.name.empty()) node.name = names.fresh(node.name);
    graph.nodes.push_back(std::move(node));
  }
  for (size_t i = 0; i < std::min(choice.outputs.size(), branch.outputs.size()); ++i) {
    Node result{"Identity", {branch.outputs[i].name}, {}};
    rename_values(result, renaming);
    result.outputs = {choice.outputs[i]};
    graph.nodes.push_back(std::move(result));
  }
}

}  // namespace

Model inline_known_branches(Model model, const Facts& inputs) {
  // Each pass removes one level of nesting.
  for (bool changed = true;
       changed && std::ranges::count(model.graph.nodes, "If", &Node::op) > 0;) {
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
