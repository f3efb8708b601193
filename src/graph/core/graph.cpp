#include "graph/core/graph.hpp"

#include <algorithm>
#include <queue>
#include <set>
#include <unordered_set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/core/editing.hpp"
#include "graph/core/operators.hpp"

namespace infermeter {
namespace {

void add_outer_reads(const Graph& graph, std::vector<std::string>& reads) {
  std::unordered_set<std::string> seen;
  for (const ValueInfo& input : graph.inputs) seen.insert(input.name);
  for (const auto& weight : graph.weights) seen.insert(weight.first);
  for (const Node& node : graph.nodes) seen.insert(node.outputs.begin(), node.outputs.end());
  std::vector<std::string> used = names_of(graph.outputs);
  for (const Node& node : graph.nodes) std::ranges::move(reads_of(node), std::back_inserter(used));
  for (const std::string& name : used) {
    if (seen.insert(name).second) reads.push_back(name);
  }
}

// As reads_of, without copying the names.
void for_each_read(const Node& node, const auto& visit) {
  for (const std::string& name : node.inputs) {
    if (!name.empty()) visit(name);
  }
  std::vector<std::string> outer;
  for (const Subgraph& inner : subgraphs_of(node)) add_outer_reads(*inner, outer);
  std::ranges::for_each(outer, visit);
}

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

ValueInfo declare(std::string name, ElementType type, const Shape& shape) {
  return {std::move(name), type, map_list(shape, [](int64_t size) { return Dimension{size}; })};
}

Shape declared_shape(const ValueInfo& value) {
  return map_list(value.dims.value(),
                  [](const Dimension& dim) { return dim.size < 0 ? -1 : dim.size; });
}

std::string format_dims(const ValueInfo& value) {
  if (!value.container.empty()) return value.container;
  if (!value.dims) return "any shape";
  std::vector<std::string> sizes;
  for (const Dimension& dim : *value.dims) {
    sizes.push_back(dim.size >= 0 ? std::to_string(dim.size) : (dim.name.empty() ? "?" : dim.name));
  }
  return sizes.empty() ? "scalar" : join(sizes, " x ");
}

std::vector<std::string> names_of(const std::vector<ValueInfo>& values) {
  return map_list(values, &ValueInfo::name);
}

std::string describe(const Node& node) {
  const bool by_output = node.name.empty() && !node.outputs.empty();
  return printable(node.op) + (by_output ? " node that makes " + quote(node.outputs.front())
                                         : " node " + quote(node.name));
}

std::vector<Subgraph> subgraphs_of(const Node& node) {
  std::vector<Subgraph> graphs;
  for (const auto& attribute : node.attributes) {
    if (const auto* graph = std::get_if<Subgraph>(&attribute.second)) graphs.push_back(*graph);
  }
  return graphs;
}

void for_each_graph(const Graph& graph, const std::function<void(const Graph&)>& visit) {
  visit(graph);
  for (const Node& node : graph.nodes) {
    for (const Subgraph& inner : subgraphs_of(node)) for_each_graph(*inner, visit);
  }
}

void for_each_node(const Graph& graph, const std::function<void(const Node&)>& visit) {
  for (const Node& node : graph.nodes) {
    for (const Subgraph& inner : subgraphs_of(node)) for_each_node(*inner, visit);
    visit(node);
  }
}

bool has_node(const Graph& graph, const std::function<bool(const Node&)>& test) {
  bool found = false;
  for_each_node(graph, [&](const Node& node) { found = found || test(node); });
  return found;
}

const std::string& id_of(const Node& node) {
  const auto named = std::ranges::find(node.outputs, false, &std::string::empty);
  return named == node.outputs.end() ? node.name : *named;
}

void for_each_tensor(const Graph& graph,
                     const std::function<void(const std::string&, const Tensor&)>& visit) {
  for_each_graph(graph, [&](const Graph& each) {
    for (const auto& [name, tensor] : each.weights) visit(name, tensor);
    for (const Node& node : each.nodes) {
      for (const auto& [key, attribute] : node.attributes) {
        const auto* tensor = std::get_if<Tensor>(&attribute);
        if (tensor != nullptr) visit(node.outputs.empty() ? key : node.outputs.front(), *tensor);
      }
    }
  });
}

std::vector<std::string> reads_of(const Node& node) {
  std::vector<std::string> reads;
  for_each_read(node, [&](const std::string& name) { reads.push_back(name); });
  return reads;
}

std::optional<Tensor> constant_value(const Node& node) {
  if (node.op != "Constant" || !node.domain.empty()) return std::nullopt;
  if (const auto* tensor = node.find<Tensor>("value")) return *tensor;
  if (const auto* list = node.find<std::vector<int64_t>>("value_ints")) return make_int_list(*list);
  if (const auto* one = node.find<int64_t>("value_int")) {
    return make_int_tensor(ElementType::int64, {}, {one, 1});
  }
  if (const auto* one = node.find<float>("value_float")) return make_float_tensor({}, {one, 1});
  if (const auto* list = node.find<std::vector<float>>("value_floats")) {
    return make_float_tensor({std::ssize(*list)}, *list);
  }
  return std::nullopt;
}

void rename_values(Node& node, const Renaming& names) {
  for (std::string& name : node.inputs) name = entry_or(names, name, name);
  for (std::string& name : node.outputs) name = entry_or(names, name, name);
  edit_subgraphs(node, [&](Graph& graph) { rename_values(graph, names); });
}

void rename_values(Graph& graph, const Renaming& names) {
  for (Node& node : graph.nodes) rename_values(node, names);
  for (ValueInfo& input : graph.inputs) input.name = entry_or(names, input.name, input.name);
  for (ValueInfo& output : graph.outputs) output.name = entry_or(names, output.name, output.name);
}

NameSource::NameSource(const Graph& graph) {
  for_each_graph(graph, [&](const Graph& each) {
    for (const ValueInfo& input : each.inputs) used_.insert(input.name);
    for (const auto& weight : each.weights) used_.insert(weight.first);
    for (const Node& node : each.nodes) {
      used_.insert(node.name);
      used_.insert(node.outputs.begin(), node.outputs.end());
    }
  });
}

std::string NameSource::fresh(const std::string& hint) {
  while (true) {
    std::string name = hint + "_" + std::to_string(count_++);
    if (!used_.contains(name)) return name;
  }
}

bool sort_nodes(Graph& graph) {
  const size_t count = graph.nodes.size();
  NameMap<size_t, std::string_view> maker;
  maker.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    for (const std::string& output : graph.nodes[i].outputs) maker.emplace(output, i);
  }
  size_t in_place = 0;
  for (bool is_early = false; in_place < count; ++in_place) {
    for_each_read(graph.nodes[in_place], [&](const std::string& name) {
      const auto found = maker.find(name);
      is_early = is_early || (found != maker.end() && found->second >= in_place);
    });
    if (is_early) break;
  }
  if (in_place == count) return true;

  std::vector<std::vector<size_t>> readers(count);
  std::vector<size_t> waiting(count);
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t i = 0; i < count; ++i) {
    for (const std::string& name : reads_of(graph.nodes[i])) {
      if (const auto found = maker.find(name); found != maker.end()) {
        readers[found->second].push_back(i);
        ++waiting[i];
      }
    }
    if (waiting[i] == 0) ready.push(i);
  }
  std::vector<Node> sorted;
  sorted.reserve(count);
  while (!ready.empty()) {
    const size_t next = ready.top();
    ready.pop();
    sorted.push_back(std::move(graph.nodes[next]));
    for (const size_t reader : readers[next]) {
      if (--waiting[reader] == 0) ready.push(reader);
    }
  }
  graph.nodes = std::move(sorted);
  return graph.nodes.size() == count;
}

void remove_unused(Graph& graph) {
  NameTable<> needed;
  for (const ValueInfo& output : graph.outputs) needed.insert(output.name);
  std::vector<Node> kept;
  kept.reserve(graph.nodes.size());
  while (!graph.nodes.empty()) {
    Node& node = graph.nodes.back();
    if (std::ranges::any_of(node.outputs,
                            [&](const auto& name) { return needed.contains(name); })) {
      for_each_read(node, [&](const std::string& name) { needed.insert(name); });
      kept.push_back(std::move(node));
    }
    graph.nodes.pop_back();
  }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);
  std::erase_if(graph.weights, [&](const auto& weight) { return !needed.contains(weight.first); });
}

std::vector<const Node*> value_independent_nodes(const Graph& graph) {
  std::vector<const Node*> nodes;
  add_independent_nodes(graph, {}, nodes);
  return nodes;
}

}  // namespace infermeter
