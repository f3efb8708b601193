#include "measure/for_worker/graph_facts.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "graph/onnx/onnx_file.hpp"

namespace infermeter {
namespace {

GraphFacts facts_of(const Model& model) {
  const Graph& graph = model.graph;
  GraphFacts facts{.precision = precision_of(model)};
  for (const ValueInfo& output : graph.outputs) {
    if (output.dims) facts.output_ranks[output.name] = output.dims->size();
  }
  for (const ValueInfo& input : graph.inputs) facts.unread_inputs.insert(input.name);
  for (const Node& node : graph.nodes) {
    for (const std::string& value : reads_of(node)) facts.unread_inputs.erase(value);
  }
  for_each_graph(graph, [&](const Graph& each) {
    for (const Node& node : each.nodes) facts.computing_nodes.insert(node.name);
  });
  for (const Node* node : value_independent_nodes(graph)) {
    // These are not folded, so they widen their weights in every call.
    if (node->op == "DequantizeLinear") continue;
    facts.computing_nodes.erase(node->name);
    ++facts.size_nodes[node->op];
  }
  facts.computing_nodes.erase("");
  return facts;
}

// A profiler makes up a name for a node that has none, so that one is known only if all agree.
std::optional<int64_t> accuracy_level_in(const Model& model, const std::string& name) {
  std::set<int64_t> named;
  std::set<int64_t> unnamed;
  for_each_graph(model.graph, [&](const Graph& graph) {
    for (const Node& node : graph.nodes) {
      if (node.op != "MatMulNBits") continue;
      const auto level = node.get<int64_t>("accuracy_level", 0);
      if (node.name == name) named.insert(level);
      if (node.name.empty()) unnamed.insert(level);
    }
  });
  const std::set<int64_t>& levels = named.empty() ? unnamed : named;
  return levels.size() == 1 ? std::optional(*levels.begin()) : std::nullopt;
}

}  // namespace

SessionConfig with_graph_facts(SessionConfig config) {
  if (!config.runtime.needs_graph_facts) return config;
  const bool runs_onnx = lower(config.artifact_path).ends_with(".onnx");
  const std::string& file = runs_onnx ? config.artifact_path : config.model_path;
  if (file.empty() || (config.device == "cpu" && config.artifact_path.empty())) return config;
  try {
    config.graph = facts_of(load_onnx(file).model);
  } catch (const InputError& error) {
    config.graph = {.fault = error.what()};
  }
  return config;
}

std::vector<Kernel> with_settled_precisions(std::vector<Kernel> kernels) {
  constexpr int64_t int8_level = 4;
  std::optional<Model> model;
  for (Kernel& kernel : kernels) {
    if (kernel.graph_file.empty()) continue;
    if (!model) model = load_onnx(kernel.graph_file).model;
    const std::optional<int64_t> level = accuracy_level_in(*model, kernel.name);
    if (!level) kernel.precision.clear();
    if (level == int8_level) kernel.precision = "int8";
  }
  return kernels;
}

}  // namespace infermeter
