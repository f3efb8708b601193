#include "graph/precision/simplified_model.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "graph/core/editing.hpp"
#include "graph/core/tensor_ops.hpp"
#include "graph/onnx/shapes.hpp"
#include "graph/transform/opset.hpp"
#include "graph/transform/simplify.hpp"

namespace infermeter {
namespace {

// Per-channel Q/DQ came with opset 13, and bfloat16 convolutions with 22.
const std::map<Precision, int64_t> least_opsets = {
    {Precision::fp16, 0}, {Precision::int8, 13}, {Precision::bf16, 22}};

// Folding changes a node's operator and its outputs, but not its name, so each gets one.
NodeSet name_kept_nodes(Graph& root, const std::vector<std::string>& keep,
                        std::vector<std::string>& unmatched) {
  NodeSet names;
  edit_graphs(root, [&](Graph& graph) {
    for (Node& node : graph.nodes) {
      const auto is_this = [&](const std::string& name) {
        return node.name == name || node.op == name || id_of(node) == name;
      };
      if (std::ranges::none_of(keep, is_this)) continue;
      std::erase_if(unmatched, is_this);
      if (node.name.empty()) node.name = id_of(node);
      names.insert(node.name);
    }
  });
  return names;
}

// int8 needs a product's weights as they are multiplied, even where other nodes share them.
Renaming fold_transposes(Graph& graph) {
  Renaming copies;  // by the weight
  Renaming renaming;
  std::erase_if(graph.nodes, [&](const Node& node) {
    if (!is_standard(node, "Transpose") || !graph.weights.contains(node.inputs.at(0)) ||
        has(graph.outputs, id_of(node), &ValueInfo::name))
      return false;
    const Tensor& weight = graph.weights.at(node.inputs[0]);
    if (weight.shape.size() != 2 || node.get<Shape>("perm", {1, 0}) != Shape{1, 0}) return false;
    const auto [copy, is_new] = copies.emplace(node.inputs[0], id_of(node));
    if (is_new) graph.weights[id_of(node)] = transpose(weight);
    if (!is_new) renaming[id_of(node)] = copy->second;
    return true;
  });
  if (!renaming.empty()) rename_values(graph, renaming);
  Renaming transposes;
  for (const auto& [weight, copy] : copies) transposes[copy] = weight;
  return transposes;
}

}  // namespace

void check_convertible(Precision from, Precision to) {
  if (!is_quantised(from) && from != Precision::fp64) return;
  throw UnsupportedError(
      fmt::format("the model is {}, so it cannot become {}; pass its float32 original",
                  is_quantised(from) ? "already quantised" : name_of(from), to));
}

SimplifiedModel simplify_for(Model model, const Facts& inputs, Precision precision,
                             std::optional<int64_t> least_hidden,
                             const std::vector<std::string>& keep) {
  SimplifiedModel work{.unmatched = keep};
  const NodeSet kept = name_kept_nodes(model.graph, keep, work.unmatched);
  model = simplify(std::move(model));
  if (precision == Precision::int8) work.transposes = fold_transposes(model.graph);
  if (model.opset() < least_opsets.at(precision))
    model = raise_opset(model, least_opsets.at(precision), infer_shapes(model, inputs).facts);
  const Facts facts = infer_shapes(model, inputs).facts;
  model = fold_into_weights(std::move(model), facts);
  work.model =
      least_hidden ? expand_recurrent(std::move(model), *least_hidden, kept) : std::move(model);
  for_each_node(work.model.graph, [&](const Node& node) {
    if (kept.contains(node.name)) work.pinned[id_of(node)] = "--keep-fp32 names it";
  });
  return work;
}

}  // namespace infermeter
