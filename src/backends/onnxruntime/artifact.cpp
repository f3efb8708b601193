#include "backends/onnxruntime/artifact.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backends/onnxruntime/load.hpp"
#include "backends/onnxruntime/options.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "graph/onnx/onnx_file.hpp"

namespace infermeter {
namespace {

// Protobuf's limit, less room for the graph.
constexpr size_t most_inline_bytes = (size_t{1} << 31) - (size_t{64} << 20);

// The NCHWc operators hold their weights in blocks as wide as the processor's vectors. The runtime
// does not record that width, and on another it computes wrong values.
std::string host_layout() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512f") ? "x86-64 with AVX-512" : "x86-64 without AVX-512";
#else
  return "a processor other than x86-64";
#endif
}

bool has_blocked_layout(const Model& model) {
  bool found = false;
  for_each_graph(model.graph, [&](const Graph& graph) {
    found = found || std::ranges::count(graph.nodes, "com.microsoft.nchwc", &Node::domain) > 0;
  });
  return found;
}

// A model that is optimised a second time keeps the higher level.
void record_origin(Model& model, const std::string& level) {
  const std::vector<std::string> levels = split(optimization_levels, ",");
  std::string& recorded = model.metadata[optimization_key];
  const auto earlier = std::ranges::find(levels, recorded);
  if (earlier == levels.end() || earlier < std::ranges::find(levels, level)) recorded = level;
  if (has_blocked_layout(model)) model.metadata.emplace(layout_key, host_layout());
}

void fix_input_shapes(Model& model, const std::map<std::string, Shape>& shapes) {
  for (ValueInfo& input : model.graph.inputs) {
    const auto shape = shapes.find(input.name);
    if (shape == shapes.end() || !input.container.empty()) continue;
    input = declare(input.name, input.type, shape->second);
  }
}

// The optimiser makes up names for each graph by itself (1.32), and then refuses to load a subgraph
// that repeats a name from around it.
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
    for (auto& attribute : node.attributes) {
      auto* inner = std::get_if<Subgraph>(&attribute.second);
      if (inner == nullptr) continue;
      Graph body = **inner;
      rename_shadows(body, outer, names);
      *inner = std::make_shared<const Graph>(std::move(body));
    }
    rename_values(node, renaming);
  }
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

Model optimised_model(const OnnxRuntime& runtime, const SessionConfig& config, Scratch& scratch) {
  const Path saved = scratch.new_path(".onnx");
  Ort::SessionOptions options = session_options(runtime, config);
  options.SetOptimizedModelFilePath(saved.c_str());
  // Without this the runtime fails past 2 GB, or refers to the weights of the original. With it,
  // 1.22 fails on subgraphs.
  if (const ModelFile source = load_onnx(file_of(config));
      !source.external_files.empty() || source.bytes.size() > most_inline_bytes / 8) {
    options.AddConfigEntry("session.optimized_model_external_initializers_file_name",
                           scratch.new_path(".data").filename().c_str());
  }
  applied_optimization(load_session(runtime, config, options), config);
  return load_onnx(saved).model;
}

void save_optimised_model(const OnnxRuntime& runtime, const SessionConfig& config,
                          const Path& artifact) {
  Scratch scratch;
  Model source = load_onnx(config.model_path).model;
  fix_input_shapes(source, config.input_shapes);
  SessionConfig fixed = config;
  fixed.artifact_path.clear();
  fixed.model_path = scratch.new_path(".onnx");
  save_model(source, fixed.model_path);

  Model model = optimised_model(runtime, fixed, scratch);
  record_origin(model, config.optimization);
  NameSource names(model.graph);
  rename_shadows(model.graph, {}, names);
  save_model(model, artifact);
}

std::string applied_optimization(const Ort::Session& session, const SessionConfig& config) {
  const auto entry = [metadata = session.GetModelMetadata()](const char* key) -> std::string {
    const auto value =
        metadata.LookupCustomMetadataMapAllocated(key, Ort::AllocatorWithDefaultOptions());
    return value ? value.get() : "";
  };
  if (const std::string layout = entry(layout_key); !layout.empty() && layout != host_layout()) {
    throw UnsupportedError(
        fmt::format("{} was optimised for {}, and this is {}; compile it again on this machine",
                    quote(file_of(config)), printable(layout), host_layout()));
  }
  const std::vector<std::string> levels = split(optimization_levels, ",");
  const auto now =
      std::ranges::find(levels, config.artifact_path.empty() ? config.optimization : "none");
  const auto saved = std::ranges::find(levels, entry(optimization_key));
  return saved == levels.end() ? *now : *std::max(now, saved);
}

}  // namespace infermeter
