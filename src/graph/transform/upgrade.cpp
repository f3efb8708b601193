#include "graph/transform/upgrade.hpp"

#include <algorithm>
#include <utility>

#include "graph/core/editing.hpp"
#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"
#include "graph/onnx/shapes.hpp"

namespace infermeter {
namespace {

using Ints = std::vector<int64_t>;

void move_attribute(Node& node, const std::string& from, const std::string& to) {
  if (auto entry = node.attributes.extract(from)) node.attributes[to] = std::move(entry.mapped());
}

// The changes that need no shapes.
void upgrade_attributes(Node& node, const Appender& out) {
  for (const char* dropped : {"consumed_inputs", "is_test", "output_sequence"})
    node.attributes.erase(dropped);
  if (node.op == "Gemm") node.attributes.erase("broadcast");
  if (node.op == "Concat") node.attributes.emplace("axis", int64_t{1});
  if (node.op == "Pad") move_attribute(node, "paddings", "pads");
  if (const auto* type = node.find<std::string>("to"); type != nullptr && node.op == "Cast") {
    node.attributes["to"] =
        static_cast<int64_t>(parse_element_type(*type).value_or(ElementType::undefined));
  }
  if (const auto* shape = node.find<Ints>("shape"); shape != nullptr && node.op == "Reshape") {
    node.inputs.push_back(out.constant(make_int_list(*shape), "shape"));
    node.attributes.erase("shape");
  }
  if (node.op == "Upsample" && node.attributes.contains("width_scale")) {
    const auto mode = node.get<std::string>("mode", "nearest");
    node.attributes = {{"scales", std::vector{1.0F, 1.0F, node.get("height_scale", 1.0F),
                                              node.get("width_scale", 1.0F)}},
                       {"mode", mode == "bilinear" ? "linear" : mode}};
  }
}

// The second operand used to line up with the first from a given axis; now it does from the end.
void align_operand(Node& node, const Facts& facts, const Appender& out) {
  const auto& first = facts.input(node, 0).shape;
  const auto& second = facts.input(node, 1).shape;
  if (!is_elementwise(node) || !first || !second) return;
  const bool per_channel = node.op == "PRelu" && second->size() == 1;
  const auto axis = node.get<int64_t>("axis", per_channel ? 1 : -1);
  node.attributes.erase("axis");
  node.attributes.erase("broadcast");
  const Ints trailing = int_range(rank_of(*second), axis < 0 ? 0 : rank_of(*first) - axis);
  if (!trailing.empty())
    node.inputs[1] = out.add("Unsqueeze", {node.inputs[1]}, {{"axes", trailing}});
}

}  // namespace

bool needs_upgrade(const Model& model) {
  // Files of classical models often name opset 1 without using any operator that has changed since.
  const auto is_standard = [](const Node& node) {
    return node.domain.empty() && node.op != "Identity";
  };
  return model.opset() > 0 && model.opset() < oldest_runnable_opset &&
         std::ranges::any_of(model.graph.nodes, is_standard);
}

Model upgrade_opset(Model model) {
  NameSource names(model.graph);
  const Appender out(model.graph, names);
  model.opsets[""] = oldest_runnable_opset;
  for (Node& node : model.graph.nodes) {
    if (node.domain.empty()) upgrade_attributes(node, out);
  }
  const Facts facts = infer_shapes(model).facts;
  for (Node& node : std::exchange(model.graph.nodes, {})) {
    align_operand(node, facts, out);
    out.append(std::move(node));
  }
  return model;
}

}  // namespace infermeter
