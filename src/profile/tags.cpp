#include "profile/tags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "model/graph.hpp"

namespace infermeter {
namespace {

constexpr std::string_view tag_start = "zq";
constexpr char tag_end = 'z';

std::string tag_of(size_t index) { return fmt::format("{}{}{}", tag_start, index, tag_end); }

void name_inner_nodes(Node& outer, const std::string& tag, size_t& count) {
  for (auto& [key, attribute] : outer.attributes) {
    auto* subgraph = std::get_if<Subgraph>(&attribute);
    if (subgraph == nullptr) continue;
    Graph graph = **subgraph;
    for (Node& node : graph.nodes) {
      node.name = fmt::format("{}_inner{}", tag, count++);
      name_inner_nodes(node, tag, count);
    }
    *subgraph = std::make_shared<const Graph>(std::move(graph));
  }
}

}  // namespace

Model with_tagged_names(Model model) {
  std::vector<Node>& nodes = model.graph.nodes;
  Renaming names;
  for (size_t index = 0; index < nodes.size(); ++index) {
    for (size_t i = 0; i < nodes[index].outputs.size(); ++i) {
      names[nodes[index].outputs[i]] = fmt::format("{}_out{}", tag_of(index), i);
    }
  }
  names.erase("");
  for (const ValueInfo& output : model.graph.outputs) names.erase(output.name);
  for (size_t index = 0; index < nodes.size(); ++index) {
    rename_values(nodes[index], names);
    nodes[index].name = tag_of(index);
    size_t count = 0;
    name_inner_nodes(nodes[index], tag_of(index), count);
  }
  return model;
}

std::vector<size_t> nodes_named_by(std::string_view kernel_name, const Graph& tagged) {
  std::vector<size_t> indices;
  const char* const end = kernel_name.data() + kernel_name.size();
  for (size_t at = kernel_name.find(tag_start); at != std::string_view::npos;
       at = kernel_name.find(tag_start, at + 1)) {
    size_t index = 0;
    const auto [next, error] =
        std::from_chars(kernel_name.data() + at + tag_start.size(), end, index);
    if (error == std::errc{} && next != end && *next == tag_end && index < tagged.nodes.size() &&
        std::ranges::count(indices, index) == 0) {
      indices.push_back(index);
    }
  }
  if (!indices.empty()) return indices;

  std::string longest;
  for (const ValueInfo& output : tagged.outputs) {
    if (kernel_name.starts_with(output.name) && output.name.size() > longest.size()) {
      longest = output.name;
    }
  }
  for (size_t index = 0; index < tagged.nodes.size() && !longest.empty(); ++index) {
    if (std::ranges::count(tagged.nodes[index].outputs, longest) > 0) return {index};
  }
  return {};
}

}  // namespace infermeter
