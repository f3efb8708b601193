#include "measure/for_worker/onnx_artifact.hpp"

#include <algorithm>

#include "base/scratch.hpp"
#include "base/text.hpp"
#include "graph/core/editing.hpp"
#include "graph/core/graph_index.hpp"
#include "graph/onnx/onnx_file.hpp"

namespace infermeter {
namespace {

// Protobuf's limit, less room for the graph.
constexpr size_t most_inline_bytes = (size_t{1} << 31) - (size_t{64} << 20);

bool has_blocked_layout(const Model& model) {
  return has_node(model.graph,
                  [](const Node& node) { return node.domain == "com.microsoft.nchwc"; });
}

// A model that is optimised a second time keeps the higher level.
void record_origin(Model& model, const std::string& level, const std::string& layout) {
  const std::vector<std::string> levels = split(optimization_levels, ",");
  std::string& recorded = model.metadata[optimization_key];
  const auto earlier = std::ranges::find(levels, recorded);
  if (earlier == levels.end() || earlier < std::ranges::find(levels, level)) recorded = level;
  if (has_blocked_layout(model)) model.metadata.emplace(layout_key, layout);
}

void fix_input_shapes(Model& model, const std::map<std::string, Shape>& shapes) {
  for (ValueInfo& input : model.graph.inputs) {
    const auto shape = shapes.find(input.name);
    if (shape == shapes.end() || !input.container.empty()) continue;
    if (!input.dims) input.dims.emplace(shape->second.size());
    for (size_t axis = 0; axis < input.dims->size(); ++axis) {
      if (const int64_t size = shape->second.at(axis); size >= 0) (*input.dims)[axis] = {size};
    }
  }
}

// ONNX Runtime's optimiser makes up names for each graph by itself (1.32), and then refuses to load
// a subgraph that repeats a name from around it.
void rename_shadows(Graph& graph, std::set<std::string> outer, NameSource& names) {
  Renaming renaming;
  for (const Node& node : graph.nodes) {
    for (const std::string& output : node.outputs) {
      if (!output.empty() && !outer.insert(output).second) renaming[output] = names.fresh(output);
    }
  }
  for (const auto& weight : graph.weights) outer.insert(weight.first);
  for (ValueInfo& output : graph.outputs) {
    if (renaming.contains(output.name)) output.name = renaming.at(output.name);
  }
  for (Node& node : graph.nodes) {
    edit_subgraphs(node, [&](Graph& body) { rename_shadows(body, outer, names); });
    rename_values(node, renaming);
  }
}

// The optimiser would store a transposed copy of a table of embeddings that the last layer shares.
void keep_tied_weights(Model& model) {
  const Graph before = model.graph;
  const GraphIndex index(before);
  for (Node& node : model.graph.nodes) {
    const Node* turn = is_standard(node, "MatMul") ? index.maker(node.inputs.at(1)) : nullptr;
    const Tensor* weight =
        turn != nullptr && is_standard(*turn, "Transpose") ? index.float_weight(*turn, 0) : nullptr;
    if (weight == nullptr || weight->shape.size() != 2 ||
        index.readers(turn->inputs[0]).size() < 2 ||
        turn->get<Shape>("perm", {1, 0}) != Shape{1, 0})
      continue;
    node = {"FusedMatMul", {node.inputs[0], turn->inputs[0]},
            node.outputs,  {{"transB", int64_t{1}}},
            node.name,     "com.microsoft"};
    model.opsets.emplace(node.domain, 1);
  }
  if (model.opsets.contains("com.microsoft")) remove_unused(model.graph);
}

void save_model(const Model& model, const Path& path) {
  size_t size = 0;
  for_each_tensor(model.graph,
                  [&](const std::string&, const Tensor& tensor) { size += tensor.bytes.size(); });
  if (size <= most_inline_bytes) return save_onnx(model, path);
  const WeightFile weights(model, path.string() + ".data");
  save_onnx(model, path, &weights);
}

}  // namespace

void save_onnx_artifact(SessionConfig config, const std::string& layout, const Optimiser& optimise,
                        const Path& artifact) {
  Scratch scratch;
  Model model = load_onnx(config.model_path).model;
  fix_input_shapes(model, config.input_shapes);
  keep_tied_weights(model);
  config.artifact_path.clear();
  config.model_path = scratch.new_path(".onnx");
  save_model(model, config.model_path);

  const Path optimised = scratch.new_path(".onnx");
  optimise(config, optimised);
  model = load_onnx(optimised).model;
  record_origin(model, config.optimization, layout);
  NameSource names(model.graph);
  rename_shadows(model.graph, {}, names);
  save_model(model, artifact);
}

}  // namespace infermeter
