#include "graph/core/editing.hpp"

#include "base/text.hpp"

namespace infermeter {

void edit_subgraphs(Node& node, const std::function<void(Graph&)>& edit) {
  for (auto& attribute : node.attributes) {
    auto* inner = std::get_if<Subgraph>(&attribute.second);
    if (inner == nullptr) continue;
    Graph copy = **inner;
    edit(copy);
    *inner = std::make_shared<const Graph>(std::move(copy));
  }
}

void edit_graphs(Graph& graph, const std::function<void(Graph&)>& edit) {
  edit(graph);
  for (Node& node : graph.nodes) {
    edit_subgraphs(node, [&](Graph& inner) { edit_graphs(inner, edit); });
  }
}

void prune(Graph& graph) {
  for (Node& node : graph.nodes) edit_subgraphs(node, prune);
  remove_unused(graph);
}

Appender::Appender(Graph& target, NameSource& names, const std::string& prefix)
    : Appender(target,
               {[&names, prefix](const std::string& op) { return names.fresh(prefix + lower(op)); },
                [&names, prefix](const std::string& hint) { return names.fresh(prefix + hint); }}) {
}

std::string Appender::add(const std::string& op, std::vector<std::string> inputs,
                          Attributes attributes, std::string output) const {
  add_many(op, std::move(inputs), std::move(attributes), {});
  Node& node = graph.nodes.back();
  return node.outputs.emplace_back(output.empty() ? node.name : std::move(output));
}

void Appender::add_many(const std::string& op, std::vector<std::string> inputs,
                        Attributes attributes, std::vector<std::string> outputs) const {
  append({op, std::move(inputs), std::move(outputs), std::move(attributes), naming_.node(op)});
}

std::string Appender::constant(Tensor tensor, const std::string& hint) const {
  std::string name = fresh(hint);
  graph.weights[name] = std::move(tensor);
  return name;
}

std::string Appender::cast(const std::string& value, ElementType type, std::string output) const {
  return add("Cast", {value}, {{"to", static_cast<int64_t>(type)}}, std::move(output));
}

}  // namespace infermeter
