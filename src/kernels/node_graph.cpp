#include "kernels/node_graph.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/operators.hpp"

namespace infermeter {
namespace {

using Counterparts = std::vector<std::optional<size_t>>;  // by original node

// The node that makes the same value, behind any conversions that were put after it.
std::optional<size_t> by_value(size_t place, const NodeGraph& original,
                               const NodeGraph& rewritten) {
  const Node& node = original.node(place);
  const auto namesakes = original.makers_of(id_of(node));
  const auto makers = rewritten.makers_of(id_of(node));
  const auto nth = static_cast<size_t>(std::ranges::find(namesakes, place) - namesakes.begin());
  if (nth >= makers.size()) return std::nullopt;
  size_t maker = makers[nth];
  while (is_conversion(rewritten.node(maker)) && rewritten.node(maker).op != node.op &&
         !rewritten[maker].makers.empty()) {
    maker = rewritten[maker].makers.front();
  }
  return maker;
}

// A value that had to be renamed, as in a branch that was inlined, has `_N` after its name.
void match_renamed(const NodeGraph& original, const NodeGraph& rewritten,
                   Counterparts& counterparts) {
  for (size_t place = 0; place < rewritten.size(); ++place) {
    const Node& node = rewritten.node(place);
    const std::string& value = id_of(node);
    if (!original.makers_of(value).empty()) continue;
    for (const size_t source : original.makers_of(value.substr(0, value.rfind('_')))) {
      if (counterparts[source] || original.node(source).op != node.op) continue;
      counterparts[source] = place;
      break;
    }
  }
}

}  // namespace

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
      if (maker == live_makers.end() || has(entry.makers, maker->second)) continue;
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

std::vector<Places> trace_lineage(const NodeGraph& original, const NodeGraph& rewritten) {
  Counterparts counterparts(original.size());
  for (size_t place = 0; place < original.size(); ++place) {
    counterparts[place] = by_value(place, original, rewritten);
  }
  match_renamed(original, rewritten, counterparts);

  // A node whose value is gone was folded together with its reader.
  std::vector<Places> sources(rewritten.size());
  for (size_t place = original.size(); place-- > 0;) {
    for (const size_t reader : original[place].readers) {
      if (!counterparts[place]) counterparts[place] = counterparts[reader];
    }
    if (counterparts[place]) sources[*counterparts[place]].push_back(place);
  }

  // A node that is new is a step towards its reader, or towards the node around it.
  std::vector<Places> served = sources;
  for (size_t place = rewritten.size(); place-- > 0;) {
    const NodeGraph::Entry& entry = rewritten[place];
    for (const size_t reader : entry.readers) {
      if (served[place].empty()) served[place] = served[reader];
    }
    if (served[place].empty() && entry.outer) served[place] = served[*entry.outer];
    if (!is_conversion(*entry.node)) sources[place] = served[place];
  }
  return sources;
}

}  // namespace infermeter
