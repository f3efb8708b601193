#pragma once

#include <functional>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/precision.hpp"
#include "graph/core/model.hpp"
#include "graph/core/name_map.hpp"

namespace infermeter {

/// A declaration whose negative sizes are open.
ValueInfo declare(std::string name, ElementType type, const Shape& shape);
/// The declared sizes, with -1 for open ones. The rank must be known.
Shape declared_shape(const ValueInfo& value);
/// `batch x 3 x 224 x 224`.
std::string format_dims(const ValueInfo& value);
std::vector<std::string> names_of(const std::vector<ValueInfo>& values);

/// `Conv node 'stem'`, for messages. A node with no name goes by its first output.
std::string describe(const Node& node);
/// What stands for a node: the name of its first output. Nodes' own names can be empty or repeat.
const std::string& id_of(const Node& node);
inline bool is_standard(const Node& node, std::string_view op) {
  return node.domain.empty() && node.op == op;
}

std::vector<Subgraph> subgraphs_of(const Node& node);
/// Visits a graph and all the graphs inside its nodes.
void for_each_graph(const Graph& graph, const std::function<void(const Graph&)>& visit);
/// Visits each node after the nodes inside it.
void for_each_node(const Graph& graph, const std::function<void(const Node&)>& visit);
/// Whether any node passes the test, in subgraphs too.
bool has_node(const Graph& graph, const std::function<bool(const Node&)>& test);
/// Visits the weights and the tensor attributes, in subgraphs too.
void for_each_tensor(const Graph& graph,
                     const std::function<void(const std::string& name, const Tensor&)>& visit);
/// What a node reads: its inputs, then the outer values that its subgraphs use.
std::vector<std::string> reads_of(const Node& node);
/// The value of a Constant node.
std::optional<Tensor> constant_value(const Node& node);

using Renaming = std::map<std::string, std::string>;
/// Renames the values that a node reads and makes, in its subgraphs too.
void rename_values(Node& node, const Renaming& names);
/// The same for a graph's nodes, inputs and outputs. Its weights keep their names.
void rename_values(Graph& graph, const Renaming& names);

/// Hands out names that a model does not use yet.
class NameSource {
 public:
  explicit NameSource(const Graph& graph);
  std::string fresh(const std::string& hint);

 private:
  NameTable<> used_;
  int64_t count_ = 0;
};

/// Puts every node after those that it reads from, moving as few as it can. False for a cycle.
bool sort_nodes(Graph& graph);
/// Removes the nodes and weights that no output depends on.
void remove_unused(Graph& graph);

/// What the model is written in: how it is quantised, or else the type of most of its weights.
Precision precision_of(const Model& model);
/// Whether weights or activations are quantised, to any width and in any subgraph.
inline bool is_quantised(const Model& model) { return is_quantised(precision_of(model)); }
/// What a CPU multiplies it in: int8 for an int8 model, and else its floating-point type.
Precision arithmetic_of(const Model& model);

/// The nodes, in subgraphs too, whose results follow from constants and from the shapes of other
/// values. No input's elements reach them.
std::vector<const Node*> value_independent_nodes(const Graph& graph);

}  // namespace infermeter
