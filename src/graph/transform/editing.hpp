#pragma once

#include <functional>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/core/graph.hpp"

namespace infermeter {

/// Edits a graph, and then each graph inside its nodes.
void edit_graphs(Graph& graph, const std::function<void(Graph&)>& edit);
/// Replaces each graph inside the node with an edited copy.
void edit_subgraphs(Node& node, const std::function<void(Graph&)>& edit);
/// `remove_unused`, from the innermost graphs outwards.
void prune(Graph& graph);
void for_each_node(const Graph& graph, const std::function<void(const Node&)>& visit);

/// What stands for a node: the name of its first output. Nodes' own names can be empty or repeat.
const std::string& id_of(const Node& node);
inline bool is_standard(const Node& node, std::string_view op) {
  return node.domain.empty() && node.op == op;
}
/// The elements of a float32 tensor.
std::vector<float> to_floats(const Tensor& tensor);

/// Who makes and who reads each value, in subgraphs too. Names must be unique across the graphs,
/// and it points into them, so they must not change.
class GraphIndex {
 public:
  explicit GraphIndex(const Graph& graph);

  const Node* maker(const std::string& value) const;
  const Tensor* weight(const std::string& value) const;
  /// The weight that is a node's operand, if it is float32.
  const Tensor* float_weight(const Node& node, size_t operand) const;
  std::span<const Node* const> readers(const std::string& value) const;
  /// Null also when a graph gives the value as an output.
  const Node* only_reader(const std::string& value) const;
  bool is_output(const std::string& value) const { return outputs_.contains(value); }

 private:
  std::unordered_map<std::string, const Node*> makers_;
  std::unordered_map<std::string, const Tensor*> weights_;
  std::unordered_map<std::string, std::vector<const Node*>> readers_;
  std::unordered_set<std::string> outputs_;
};

/// Appends nodes and weights to a graph, under names that the model does not use yet.
struct Appender {
  Graph& graph;
  NameSource& names;

  /// Returns the node's one output, which is named `output` if that is given.
  std::string add(const std::string& op, std::vector<std::string> inputs,
                  Attributes attributes = {}, std::string output = {}) const;
  std::string weight(Tensor tensor, const std::string& hint = "constant") const;
  std::string scalar(float value) const { return weight(make_float_tensor({}, {&value, 1})); }
  std::string ints(const std::vector<int64_t>& list) const { return weight(make_int_list(list)); }
  std::string cast(const std::string& value, ElementType type, std::string output = {}) const;
};

}  // namespace infermeter
