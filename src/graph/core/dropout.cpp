#include "graph/core/dropout.hpp"

#include "graph/core/editing.hpp"
#include "graph/core/graph_index.hpp"
#include "graph/core/operators.hpp"

namespace infermeter {
namespace {

bool is_constant_zero(std::string name, const GraphIndex& index) {
  constexpr int most_steps = 16;
  for (int step = 0; step < most_steps && index.makers(name).size() <= 1; ++step) {
    const Node* maker = index.maker(name);
    std::optional<Tensor> value = maker != nullptr ? constant_value(*maker) : std::nullopt;
    if (const Tensor* weight = index.weight(name)) value = *weight;
    if (value) return value->size() == 1 && is_numeric(value->type) && value_at(*value, 0) == 0;
    if (maker == nullptr || !maker->has_input(0) ||
        !(maker->op == "Identity" || maker->op == "Cast" || is_reshaping(*maker))) {
      break;
    }
    name = maker->inputs.front();
  }
  return false;
}

}  // namespace

void mark_idle_dropouts(Graph& root) {
  const auto may_drop = [](const Node& node) { return node.op == "Dropout" && node.has_input(2); };
  bool has_any = false;
  for_each_node(root, [&](const Node& node) { has_any = has_any || may_drop(node); });
  if (!has_any) return;
  const Graph original = root;
  const GraphIndex index(original);
  edit_graphs(root, [&](Graph& graph) {
    for (Node& node : graph.nodes) {
      node.is_switched_off = may_drop(node) && (is_constant_zero(node.inputs[2], index) ||
                                                is_constant_zero(node.inputs[1], index));
    }
  });
}

}  // namespace infermeter
