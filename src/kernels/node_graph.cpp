#include "kernels/node_graph.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "graph/core/editing.hpp"
#include "graph/core/operators.hpp"

namespace infermeter {

NodeGraph::NodeGraph(const Graph& graph) { add(graph, {}, false); }

Places NodeGraph::add(const Graph& graph, Scope scope, bool is_in_loop) {
  for (const ValueInfo& input : graph.inputs) scope[input.name] = true;
  std::unordered_map<std::string, size_t> live_makers;
  Places places;
  for (const Node& node : graph.nodes) {
    Places inside;
    for (const Subgraph& inner : subgraphs_of(node)) {
      std::ranges::copy(add(*inner, scope, is_in_loop || node.op != "If"),
                        std::back_inserter(inside));
    }
    const size_t place = places.emplace_back(entries_.size());
    for (const size_t each : inside) entries_[each].outer = place;
    Entry entry{.node = &node, .is_live = is_random(node), .is_in_loop = is_in_loop};
    for (const std::string& value :
         reads_shape(node) ? std::vector<std::string>() : reads_of(node)) {
      entry.is_live = entry.is_live || scope[value];
      const auto maker = live_makers.find(value);
      if (maker == live_makers.end() || std::ranges::count(entry.makers, maker->second) > 0)
        continue;
      entry.makers.push_back(maker->second);
      entries_[maker->second].readers.push_back(place);
    }
    for (const std::string& value : node.outputs) {
      if (value.empty()) continue;
      scope[value] = entry.is_live;
      if (entry.is_live) live_makers[value] = place;
    }
    index_.add(place, {}, node.outputs);
    entries_.push_back(std::move(entry));
  }
  return places;
}

std::vector<std::string> NodeGraph::labels() const {
  std::unordered_map<std::string, int> uses;
  for (const Entry& entry : entries_) ++uses[entry.node->name];
  std::vector<std::string> labels;
  labels.reserve(size());
  std::unordered_set<std::string> taken;
  for (const Entry& entry : entries_) {
    const std::string& name = entry.node->name;
    if (!name.empty() && uses[name] == 1) taken.insert(name);
  }
  for (const Entry& entry : entries_) {
    const Node& node = *entry.node;
    const bool is_own = !node.name.empty() && uses[node.name] == 1;
    std::string label = is_own ? node.name : id_of(node);
    while (!is_own && !taken.insert(label).second) label += fmt::format(" #{}", labels.size());
    labels.push_back(std::move(label));
  }
  return labels;
}

bool is_conversion(const Node& node) {
  return node.op == "Cast" || node.op == "Identity" || node.op == "QuantizeLinear" ||
         node.op == "DequantizeLinear";
}

}  // namespace infermeter
