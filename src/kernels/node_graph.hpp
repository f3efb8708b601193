#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/core/graph_index.hpp"

namespace infermeter {

/// Nodes by their place in a NodeGraph.
using Places = std::vector<size_t>;

/// The nodes of a graph and of all its subgraphs in one list, each after those that it reads from
/// and those inside it. It points into the graph.
class NodeGraph {
 public:
  struct Entry {
    const Node* node;
    /// Whether it depends on the inputs' values. A runtime may work out the others ahead.
    bool is_live = false;
    bool is_in_loop = false;
    std::optional<size_t> outer{};  ///< the node whose subgraph it lies in
    // The live nodes next to a live one, in the same graph.
    Places makers{};
    Places readers{};
  };

  explicit NodeGraph(const Graph& graph);

  size_t size() const { return entries_.size(); }
  const Entry& operator[](size_t place) const { return entries_[place]; }
  const Node& node(size_t place) const { return *entries_[place].node; }
  /// Several, where sibling subgraphs use the same name.
  std::span<const size_t> makers_of(const std::string& value) const { return index_.makers(value); }

  /// A name of its own for each node: the node's, or its first output's where that is empty or
  /// repeated.
  std::vector<std::string> labels() const;

 private:
  using Scope = std::unordered_map<std::string, bool>;  // whether each value is live

  Places add(const Graph& graph, Scope scope, bool is_in_loop);

  std::vector<Entry> entries_;
  ValueIndex<size_t> index_;
};

/// Whether it only changes a value's type, as the nodes do that a change of precision adds.
bool is_conversion(const Node& node);

/// For each node of a model whose batch, precision or opset was rewritten, the nodes of the
/// original that it stands for. The rewrites keep the names of the values that they keep, which is
/// all that this goes by. A conversion that a rewrite added stands for none.
std::vector<Places> trace_lineage(const NodeGraph& original, const NodeGraph& rewritten);

}  // namespace infermeter
