#include "graph/precision/simplified_model.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "graph/core/editing.hpp"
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

}  // namespace

void check_convertible(Precision from, Precision to) {
  if (from != Precision::int8 && from != Precision::fp64) return;
  throw UnsupportedError(
      fmt::format("the model is {}, so it cannot become {}; pass its float32 original",
                  from == Precision::int8 ? "already quantised" : name_of(from), to));
}

SimplifiedModel simplify_for(Model model, const Facts& inputs, Precision precision,
                             std::optional<int64_t> least_hidden,
                             const std::vector<std::string>& keep) {
  SimplifiedModel work{.unmatched = keep};
  const NodeSet kept = name_kept_nodes(model.graph, keep, work.unmatched);
  model = simplify(std::move(model));
  model = raise_opset(model, least_opsets.at(precision), infer_shapes(model, inputs).facts);
  model = fold_into_weights(model, infer_shapes(model, inputs).facts);
  work.model =
      least_hidden ? expand_recurrent(std::move(model), *least_hidden, kept) : std::move(model);
  for_each_node(work.model.graph, [&](const Node& node) {
    if (kept.contains(node.name)) work.pinned[id_of(node)] = "--keep-fp32 names it";
  });
  return work;
}

}  // namespace infermeter
