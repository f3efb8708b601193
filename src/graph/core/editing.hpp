#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graph/core/graph.hpp"

namespace infermeter {

/// Edits a graph, and then each graph inside its nodes.
void edit_graphs(Graph& graph, const std::function<void(Graph&)>& edit);
/// Replaces each graph inside the node with an edited copy.
void edit_subgraphs(Node& node, const std::function<void(Graph&)>& edit);
/// `remove_unused`, from the innermost graphs outwards.
void prune(Graph& graph);

/// Appends nodes and weights to a graph, under names that the model does not use yet.
class Appender {
 public:
  struct Naming {
    std::function<std::string(const std::string& op)> node;
    std::function<std::string(const std::string& hint)> value;
  };

  Appender(Graph& target, Naming naming) : graph(target), naming_(std::move(naming)) {}
  Appender(Graph& target, NameSource& names, const std::string& prefix = "");

  /// One that takes its names from the same source, for a subgraph.
  Appender into(Graph& body) const { return {body, naming_}; }
  std::string fresh(const std::string& hint) const { return naming_.value(hint); }

  void append(Node node) const { graph.nodes.push_back(std::move(node)); }
  /// Returns the node's one output, which has the node's name unless `output` is given.
  std::string add(const std::string& op, std::vector<std::string> inputs,
                  Attributes attributes = {}, std::string output = {}) const;
  void add_many(const std::string& op, std::vector<std::string> inputs, Attributes attributes,
                std::vector<std::string> outputs) const;
  std::string cast(const std::string& value, ElementType type, std::string output = {}) const;

  std::string constant(Tensor tensor, const std::string& hint = "constant") const;
  std::string scalar(float value) const { return constant(make_float_tensor({}, {&value, 1})); }
  std::string ints(const std::vector<int64_t>& list) const { return constant(make_int_list(list)); }

  Graph& graph;

 private:
  Naming naming_;
};

}  // namespace infermeter
