#include "commands/conformance/graph_runner.hpp"

#include <algorithm>
#include <deque>

#include "base/json.hpp"
#include "base/lists.hpp"
#include "graph/core/graph.hpp"
#include "graph/onnx/onnx_file.hpp"

namespace infermeter {
namespace {

Json node_json(const Node& node) {
  Json attributes = Json::object();
  for (const auto& [key, value] : node.attributes) {
    if (const auto* number = std::get_if<int64_t>(&value)) {
      attributes[key] = *number;
    } else if (const auto* numbers = std::get_if<std::vector<int64_t>>(&value)) {
      attributes[key] = *numbers;
    } else {
      throw UnsupportedError("eager PyTorch cannot be given the attribute " + quote(key));
    }
  }
  return {{"op", node.op},
          {"inputs", node.inputs},
          {"output", node.outputs.at(0)},
          {"attributes", attributes}};
}

// A graph as python/infermeter/_eager_graph.py reads it, which spares the user the `onnx` package.
// Weights are written out in full, so it suits small graphs only.
std::string graph_json(const Graph& graph) {
  Json weights = Json::object();
  for (const auto& [name, tensor] : graph.weights) {
    std::vector<double> values(tensor.size());
    for (int64_t at = 0; at < tensor.size(); ++at) values[at] = value_at(tensor, at);
    weights[name] = {{"type", name_of(tensor.type)}, {"shape", tensor.shape}, {"values", values}};
  }
  return Json{{"inputs", names_of(graph.inputs)},
              {"outputs", names_of(graph.outputs)},
              {"nodes", map_list(graph.nodes, node_json)},
              {"weights", weights}}
      .dump();
}

}  // namespace

GraphRunner::GraphRunner(Runtimes& runtimes, SessionConfig base)
    : runtimes_(runtimes),
      base_(std::move(base)),
      backend_(runtimes.capabilities(base_.backend)),
      worker_(runtimes.start_worker()) {
  ask({.action = Action::check_device, .config = base_});
}

void GraphRunner::compile(std::span<const KnownGraph> graphs) {
  std::vector<Prepared*> due;
  for (const KnownGraph& graph : graphs) {
    if (prepared_.contains(graph.name())) continue;
    due.push_back(&(prepared_[graph.name()] = {write_model(graph)}));
  }
  if (!compiles_ahead()) return;
  const size_t at_once = backend_.compiles_side_by_side ? runtimes_.host().cores() : 1;
  for (size_t first = 0; first < due.size(); first += at_once)
    compile_together(std::span(due).subspan(first, std::min(at_once, due.size() - first)));
}

const Effective& GraphRunner::load(const KnownGraph& graph, const LoadOptions& options) {
  if (loaded_ == graph.name() && options_ == options) return *effective_;
  compile({&graph, 1});
  const Prepared& prepared = prepared_.at(graph.name());
  if (prepared.failure) throw CaseFailure(*prepared.failure);
  SessionConfig config = prepared.config;
  config.state = options.state;
  config.gpu.time_transfers = options.time_transfers;
  config.gpu.cuda_graph = options.cuda_graph;
  config.streams = options.streams;
  config.profile = options.profile;
  // A profiler hooks into the driver for the rest of its process's life.
  if (options.profile || options_.profile) end_worker();
  if (!worker_) worker_ = runtimes_.start_worker();
  loaded_.clear();
  options_ = options;
  effective_ = worker_->load(config).effective;
  loaded_ = graph.name();
  return *effective_;
}

void GraphRunner::end_worker() {
  worker_.reset();
  loaded_.clear();
}

SessionConfig GraphRunner::write_model(const KnownGraph& graph) {
  SessionConfig config = base_;
  config.model_path = runtimes_.scratch().new_path("-" + graph.name() + ".onnx");
  backend_.reads.empty() ? write_file(config.model_path, graph_json(graph.model.graph))
                         : save_onnx(graph.model, config.model_path);
  config.precision = graph.precision;
  config.outputs = names_of(graph.model.graph.outputs);
  for (const ValueInfo& input : graph.model.graph.inputs)
    config.input_shapes[input.name] = declared_shape(input);
  return config;
}

void GraphRunner::compile_together(std::span<Prepared* const> group) {
  std::deque<std::unique_ptr<Worker>> compilers;
  for (Prepared* each : group) {
    const Path artifact = runtimes_.scratch().new_path(backend_.artifact_extension);
    compilers.emplace_back(runtimes_.start_compiler())
        ->send({.action = Action::compile, .config = each->config, .targets = {artifact, ""}});
    each->config.artifact_path = artifact;
  }
  for (Prepared* each : group) {
    try {
      compilers.front()->receive(Action::compile);
    } catch (const CaseFailure& failure) {
      each->failure = failure;
    }
    compilers.pop_front();
  }
}

}  // namespace infermeter
