#include "kernels/clues.hpp"

#include <algorithm>

#include "graph/core/editing.hpp"
#include "graph/core/operators.hpp"
#include "kernels/tags.hpp"

namespace infermeter {
namespace {

// ONNX Runtime names a convolution in its blocked layout before it fuses a sum and an activation
// into it, and gives its result a name that says nothing.
void add_blocked_followers(const Node& kernel, const NodeGraph& nodes, Places& named) {
  if (kernel.domain != "com.microsoft.nchwc" || kernel.op != "Conv" || named.empty()) return;
  const auto follow = [&](const auto& fits) {
    const Places& readers = nodes[named.back()].readers;
    if (readers.size() == 1 && fits(nodes.node(readers.front()))) named.push_back(readers.front());
  };
  if (kernel.has_input(3)) follow([](const Node& next) { return is_elementwise(next); });
  const auto activation = kernel.get<std::string>("activation", "");
  if (nodes.node(named.back()).op != activation)
    follow([&](const Node& next) { return next.op == activation; });
}

}  // namespace

Clues read_clues(std::span<const Kernel> kernels, const Graph& tagged, const NodeGraph& nodes,
                 const Graph* optimised) {
  std::unordered_map<std::string, size_t> by_tag;
  for (size_t place = 0; place < nodes.size(); ++place) by_tag[nodes.node(place).name] = place;
  std::unordered_map<std::string, const Node*> fused;
  if (optimised != nullptr)
    for_each_node(*optimised, [&](const Node& node) { fused[node.name] = &node; });

  Clues clues{.is_stored = std::vector<bool>(nodes.size())};
  for (const Kernel& kernel : kernels) {
    Places& named = clues.named.emplace_back();
    for (const std::string& tag : tags_in(kernel.name, tagged)) {
      if (by_tag.contains(tag)) named.push_back(by_tag.at(tag));
    }
    const auto found = fused.find(kernel.name);
    if (found == fused.end() || found->second->op != kernel.op) continue;
    add_blocked_followers(*found->second, nodes, named);
    for (const std::string& value : found->second->outputs) {
      for (const size_t maker : nodes.makers_of(value)) {
        clues.is_stored[maker] = true;
        if (std::ranges::count(named, maker) == 0) named.push_back(maker);
      }
    }
  }
  return clues;
}

}  // namespace infermeter
