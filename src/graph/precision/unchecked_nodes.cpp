#include "graph/precision/unchecked_nodes.hpp"

#include <algorithm>
#include <cmath>

#include "graph/core/editing.hpp"
#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"

namespace infermeter {

NodeSet nodes_behind(Graph graph, const std::set<std::string>& outputs) {
  std::erase_if(graph.outputs, [&](const ValueInfo& output) {
    return std::ranges::none_of(outputs, [&](const std::string& name) {
      return name == output.name || name.starts_with(output.name + "[");
    });
  });
  remove_unused(graph);
  NodeSet nodes;
  for_each_node(graph, [&](const Node& node) { nodes.insert(id_of(node)); });
  return nodes;
}

std::vector<Branch> branches_with(const Graph& graph, const NodeSet& nodes) {
  const auto computes = [&](const Node& node) {
    return nodes.contains(id_of(node)) && !only_moves(node) && node.op != "Identity";
  };
  std::vector<Branch> branches;
  for_each_graph(graph, [&](const Graph& inner) {
    if (&inner == &graph || std::ranges::none_of(inner.nodes, computes)) return;
    Branch& branch = branches.emplace_back(id_of(inner.nodes.front()));
    for_each_node(inner, [&](const Node& node) { branch.nodes.insert(id_of(node)); });
  });
  return branches;
}

Model with_trap(Model model, const Branch& branch) {
  NameSource names(model.graph);
  edit_graphs(model.graph, [&](Graph& graph) {
    if (graph.nodes.empty() || id_of(graph.nodes.front()) != branch.name) return;
    const Appender out{graph, names};
    out.add("Gather", {out.constant(filled(ElementType::float32, {1}, 0)), out.ints({1})});
  });
  return model;
}

std::optional<Model> without_noise(Model model) {
  bool still_draws = false;
  edit_graphs(model.graph, [&](Graph& graph) {
    for (Node& node : graph.nodes) {
      if (!is_random(node)) continue;
      if (node.op.starts_with("RandomNormal")) {
        node.attributes["mean"] = node.get("mean", 0.0F) + node.get("scale", 1.0F) / 2;
        node.attributes["scale"] = 1e-30F;
      } else if (node.op.starts_with("RandomUniform")) {
        const float middle = (node.get("low", 0.0F) + node.get("high", 1.0F)) / 2;
        node.attributes["low"] = middle;
        node.attributes["high"] = std::nextafter(middle, INFINITY);
      } else if (node.op == "Dropout") {
        node.inputs.resize(1);
      } else {
        still_draws = true;
      }
    }
  });
  return still_draws ? std::nullopt : std::optional(std::move(model));
}

}  // namespace infermeter
