#include "graph/precision/int8_placement.hpp"

#include <algorithm>
#include <ranges>

#include "graph/core/graph.hpp"
#include "graph/core/operators.hpp"

namespace infermeter {
namespace {

// The light nodes are those for which ONNX Runtime and OpenVINO both have integer kernels.
const auto rescaling =
    operator_set("Add AveragePool Concat GlobalAveragePool LeakyRelu Mul Sigmoid");
const auto scale_keeping =
    operator_set("Flatten MaxPool Reshape Resize Slice Split Squeeze Transpose Unsqueeze");

bool is_light(const Node& node, const GraphIndex& graph_index) {
  const auto is_weight = [&](const std::string& name) {
    return graph_index.weight(name) != nullptr;
  };
  return keeps_scale(node) || (node.domain.empty() && rescaling.contains(node.op) &&
                               std::ranges::none_of(node.inputs, is_weight));
}

// A range that starts at 0 does a Relu's work, and that of a Clip from 0.
const Node* absorbable_activation(const Node& node, const ObservedModel& observed,
                                  const GraphIndex& graph_index) {
  const Node* next = graph_index.only_reader(id_of(node));
  if (next == nullptr || keeps_scale(node) || !has_range(observed, id_of(*next)) ||
      observed.pinned.contains(id_of(*next)))
    return nullptr;
  const Tensor* least = graph_index.float_weight(*next, 1);
  const bool clips_at_zero = is_standard(*next, "Clip") && least != nullptr &&
                             value_at(*least, 0) == 0 &&
                             (!next->has_input(2) || graph_index.float_weight(*next, 2) != nullptr);
  const bool is_awake = observed.values.at(id_of(*next)).high > 0;
  return is_awake && (is_standard(*next, "Relu") || clips_at_zero) ? next : nullptr;
}

// The products, and every light node whose operands would be integers anyway.
Placement spread_forwards(const ObservedModel& observed, const GraphIndex& graph_index,
                          const NodeSet& products, const NodeSet& product_operands) {
  Placement reach;
  const auto is_ranged = [&](const std::string& value) { return has_range(observed, value); };
  const auto is_result = [&](const std::string& value) { return reach.results.contains(value); };
  const auto is_at_hand = [&](const std::string& value) {
    return is_result(value) || product_operands.contains(value);
  };
  for (const Node& node : observed.model.graph.nodes) {
    if (!products.contains(id_of(node))) {
      const auto operands = activations_of(node, observed, graph_index);
      if (!is_light(node, graph_index) || observed.pinned.contains(id_of(node)) ||
          !std::ranges::any_of(operands, is_result) || !std::ranges::all_of(operands, is_at_hand) ||
          !std::ranges::all_of(node.outputs, is_ranged)) {
        continue;
      }
    }
    reach.nodes.insert(id_of(node));
    if (const Node* activation = absorbable_activation(node, observed, graph_index))
      reach.absorbed[id_of(node)] = activation;
    for (const std::string& result : reach.results_of(node)) {
      if (is_ranged(result)) reach.results.insert(result);
    }
  }
  return reach;
}

}  // namespace

bool is_depthwise(const Node& node, const GraphIndex& graph_index) {
  const Tensor* weights = graph_index.float_weight(node, 1);
  const auto groups = node.get<int64_t>("group", 1);
  return node.op == "Conv" && weights != nullptr && groups > 1 && weights->shape.at(0) == groups &&
         weights->shape.at(1) == 1;
}

bool keeps_scale(const Node& node) {
  if (!node.domain.empty() || !scale_keeping.contains(node.op)) return false;
  if (node.op == "Resize") return node.get<std::string>("mode", "nearest") == "nearest";
  return node.op == "Split" || node.outputs.size() == 1;
}

bool has_range(const ObservedModel& observed, const std::string& value) {
  const auto found = observed.values.find(value);
  return found != observed.values.end() && found->second.type == ElementType::float32 &&
         !found->second.has_non_finite;
}

std::vector<std::string> activations_of(const Node& node, const ObservedModel& observed,
                                        const GraphIndex& graph_index) {
  const size_t count = keeps_scale(node) ? 1 : (is_plain_product(node.op) ? 2 : node.inputs.size());
  std::vector<std::string> values;
  for (const std::string& input : std::views::take(node.inputs, static_cast<ptrdiff_t>(count))) {
    if (observed.is_float(input) && graph_index.weight(input) == nullptr) values.push_back(input);
  }
  return values;
}

std::vector<std::string> Placement::results_of(const Node& node) const {
  return entry_or(absorbed, id_of(node), &node)->outputs;
}

Placement place_int8(const ObservedModel& observed, const GraphIndex& graph_index,
                     const Int8Scheme& scheme, const NodeSet& products) {
  Placement placement{.nodes = products};
  const auto& nodes = observed.model.graph.nodes;
  const auto add_operands = [&](const Node& node) {
    for (const std::string& value : activations_of(node, observed, graph_index))
      placement.operands.insert(value);
  };
  for (const Node& node : nodes) {
    if (products.contains(id_of(node))) add_operands(node);
  }
  if (!scheme.chains) return placement;

  // A light node that leads to no product would only add rounding.
  const Placement reach = spread_forwards(observed, graph_index, products, placement.operands);
  for (const Node& node : std::views::reverse(nodes)) {
    const std::string& id = id_of(node);
    if (!reach.nodes.contains(id)) continue;
    const std::vector<std::string> results = reach.results_of(node);
    const bool is_needed = std::ranges::any_of(
        results, [&](const std::string& value) { return placement.operands.contains(value); });
    if (!is_needed && !(scheme.is_integer_only && node.op == "Conv")) continue;
    placement.nodes.insert(id);
    placement.results.insert(results.begin(), results.end());
    if (reach.absorbed.contains(id)) placement.absorbed[id] = reach.absorbed.at(id);
    add_operands(node);
  }
  return placement;
}

}  // namespace infermeter
