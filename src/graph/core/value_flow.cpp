#include "graph/core/value_flow.hpp"

#include <algorithm>
#include <set>

#include "graph/core/graph.hpp"
#include "graph/core/operators.hpp"

namespace infermeter {
namespace {

// Subgraphs may repeat one another's names, so each gets its own copy of what is known around it.
void add_independent_nodes(const Graph& graph, std::set<std::string> known,
                           std::vector<const Node*>& nodes) {
  for (const auto& weight : graph.weights) known.insert(weight.first);
  const auto is_known_value = [&](const std::string& name) {
    return name.empty() || known.contains(name);
  };
  for (const Node& node : graph.nodes) {
    for (const Subgraph& inner : subgraphs_of(node)) add_independent_nodes(*inner, known, nodes);
    if (!reads_shape(node) &&
        (is_random(node) || !std::ranges::all_of(reads_of(node), is_known_value)))
      continue;
    known.insert(node.outputs.begin(), node.outputs.end());
    nodes.push_back(&node);
  }
}

}  // namespace

std::vector<const Node*> value_independent_nodes(const Graph& graph) {
  std::vector<const Node*> nodes;
  add_independent_nodes(graph, {}, nodes);
  return nodes;
}

}  // namespace infermeter
