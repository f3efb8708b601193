#include "precision/groundwork.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "model/shapes.hpp"
#include "transform/editing.hpp"
#include "transform/raise_opset.hpp"
#include "transform/recurrent.hpp"
#include "transform/simplify.hpp"

namespace infermeter {
namespace {

// Per-channel Q/DQ came with opset 13, and bfloat16 convolutions with 22.
const std::map<std::string, int64_t> least_opsets = {{"fp16", 0}, {"int8", 13}, {"bf16", 22}};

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

void check_convertible(const std::string& from, const std::string& to) {
  if (from != "int8" && from != "fp64") return;
  throw UnsupportedError("the model is " + (from == "int8" ? "already quantised" : from) +
                         ", so it cannot become " + to + "; pass its float32 original");
}

Groundwork lay_groundwork(Model model, const Facts& inputs, const std::string& precision,
                          std::optional<int64_t> least_hidden,
                          const std::vector<std::string>& keep) {
  Groundwork work{.unmatched = keep};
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
