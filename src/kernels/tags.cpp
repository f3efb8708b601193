#include "kernels/tags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <ranges>
#include <utility>

#include "base/lists.hpp"
#include "graph/core/editing.hpp"

namespace infermeter {
namespace {

constexpr std::string_view tag_start = "zq";
constexpr std::string_view inner_start = "_inner";
constexpr char tag_end = 'z';
constexpr std::string_view part_separator = " + ";

// `outer` is the tag of the main graph's node around this graph, and empty for the main graph.
void tag_graph(Graph& graph, const std::string& outer, size_t& inner_nodes) {
  Renaming names;
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    Node& node = graph.nodes[index];
    if (outer.empty()) inner_nodes = 0;
    node.name = outer.empty() ? fmt::format("{}{}{}", tag_start, index, tag_end)
                              : fmt::format("{}{}{}{}", outer, inner_start, inner_nodes++, tag_end);
    // A subgraph may use for itself the name of a value that is made by its node or later.
    std::vector<std::string> outputs = std::exchange(node.outputs, {});
    rename_values(node, names);
    edit_subgraphs(node, [&](Graph& inner) {
      tag_graph(inner, outer.empty() ? node.name : outer, inner_nodes);
    });
    for (size_t i = 0; i < outputs.size(); ++i) {
      const bool is_seen_outside =
          outer.empty() && has(graph.outputs, outputs[i], &ValueInfo::name);
      if (outputs[i].empty() || is_seen_outside) continue;
      std::string& renamed = names[outputs[i]];
      outputs[i] = renamed = fmt::format("{}_out{}", node.name, i);
    }
    node.outputs = std::move(outputs);
  }
  for (ValueInfo& output : graph.outputs) {
    if (names.contains(output.name)) output.name = names.at(output.name);
  }
}

// Takes `start`, a number and the end of a tag off the front of the text, if they are there.
std::optional<size_t> take_number(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return std::nullopt;
  size_t number = 0;
  const char* const end = text.data() + text.size();
  const auto [next, error] = std::from_chars(text.data() + start.size(), end, number);
  if (error != std::errc{} || next == end || *next != tag_end) return std::nullopt;
  text = {next + 1, end};
  return number;
}

// `y` stands in `y_nchwc` and `y/WithoutBiases`, but `R` does not in `Reorder`.
const Node* output_named_by(std::string_view part, const Graph& tagged) {
  std::string longest;
  for (const ValueInfo& output : tagged.outputs) {
    const size_t size = output.name.size();
    if (!part.starts_with(output.name) || size <= longest.size()) continue;
    if (part.size() == size || std::isalnum(static_cast<unsigned char>(part[size])) == 0)
      longest = output.name;
  }
  if (longest.empty()) return nullptr;
  const auto maker = std::ranges::find_if(
      tagged.nodes, [&](const Node& node) { return has(node.outputs, longest); });
  return maker == tagged.nodes.end() ? nullptr : &*maker;
}

}  // namespace

Model with_tagged_names(Model model) {
  size_t inner_nodes = 0;
  tag_graph(model.graph, "", inner_nodes);
  return model;
}

std::vector<std::string> tags_in(std::string_view kernel_name, const Graph& tagged) {
  std::vector<std::string> tags;
  const auto add = [&](std::string_view tag) {
    if (!has(tags, tag)) tags.emplace_back(tag);
  };
  for (const auto piece : std::views::split(kernel_name, part_separator)) {
    const std::string_view part(piece.begin(), piece.end());
    bool has_tag = false;
    for (size_t at = part.find(tag_start); at != std::string_view::npos;
         at = part.find(tag_start, at + 1)) {
      std::string_view rest = part.substr(at);
      if (take_number(rest, tag_start).value_or(SIZE_MAX) >= tagged.nodes.size()) continue;
      take_number(rest, inner_start);
      add(part.substr(at, part.size() - at - rest.size()));
      has_tag = true;
    }
    if (const Node* maker = has_tag ? nullptr : output_named_by(part, tagged)) add(maker->name);
  }
  return tags;
}

std::vector<size_t> nodes_named_by(std::string_view kernel_name, const Graph& tagged) {
  std::vector<size_t> indices;
  const std::string_view own = kernel_name.substr(0, kernel_name.find(part_separator));
  for (std::string_view tag : tags_in(own, tagged)) {
    const size_t index = take_number(tag, tag_start).value();
    if (!has(indices, index)) indices.push_back(index);
  }
  return indices;
}

}  // namespace infermeter
