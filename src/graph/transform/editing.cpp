#include "graph/transform/editing.hpp"

#include <algorithm>
#include <cstring>

#include "base/text.hpp"

namespace infermeter {
namespace {

template <class Value>
Value find_or_null(const std::unordered_map<std::string, Value>& map, const std::string& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : found->second;
}

}  // namespace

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

void for_each_node(const Graph& graph, const std::function<void(const Node&)>& visit) {
  for (const Node& node : graph.nodes) {
    for (const Subgraph& inner : subgraphs_of(node)) for_each_node(*inner, visit);
    visit(node);
  }
}

const std::string& id_of(const Node& node) {
  const auto named = std::ranges::find(node.outputs, false, &std::string::empty);
  return named == node.outputs.end() ? node.name : *named;
}

std::vector<float> to_floats(const Tensor& tensor) {
  std::vector<float> values(tensor.bytes.size() / sizeof(float));
  if (!values.empty()) std::memcpy(values.data(), tensor.bytes.data(), tensor.bytes.size());
  return values;
}

GraphIndex::GraphIndex(const Graph& graph) {
  for_each_graph(graph, [&](const Graph& each) {
    for (const auto& [name, tensor] : each.weights) weights_[name] = &tensor;
    for (const ValueInfo& output : each.outputs) outputs_.insert(output.name);
    for (const Node& node : each.nodes) {
      for (const std::string& input : node.inputs) readers_[input].push_back(&node);
      for (const std::string& output : node.outputs) makers_[output] = &node;
    }
  });
  makers_.erase("");
  readers_.erase("");
}

const Node* GraphIndex::maker(const std::string& value) const {
  return find_or_null(makers_, value);
}

const Tensor* GraphIndex::weight(const std::string& value) const {
  return find_or_null(weights_, value);
}

const Tensor* GraphIndex::float_weight(const Node& node, size_t operand) const {
  const Tensor* tensor = node.has_input(operand) ? weight(node.inputs[operand]) : nullptr;
  return tensor != nullptr && tensor->type == ElementType::float32 ? tensor : nullptr;
}

std::span<const Node* const> GraphIndex::readers(const std::string& value) const {
  const auto found = readers_.find(value);
  return found == readers_.end() ? std::span<const Node* const>() : found->second;
}

const Node* GraphIndex::only_reader(const std::string& value) const {
  const auto nodes = readers(value);
  return nodes.size() == 1 && !is_output(value) ? nodes.front() : nullptr;
}

std::string Appender::add(const std::string& op, std::vector<std::string> inputs,
                          Attributes attributes, std::string output) const {
  std::string name = names.fresh(lower(op));
  if (output.empty()) output = name;
  graph.nodes.push_back({op, std::move(inputs), {output}, std::move(attributes), std::move(name)});
  return output;
}

std::string Appender::weight(Tensor tensor, const std::string& hint) const {
  std::string name = names.fresh(hint);
  graph.weights[name] = std::move(tensor);
  return name;
}

std::string Appender::cast(const std::string& value, ElementType type, std::string output) const {
  return add("Cast", {value}, {{"to", static_cast<int64_t>(type)}}, std::move(output));
}

}  // namespace infermeter
