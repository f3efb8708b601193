#include "graph/core/builder.hpp"

#include <algorithm>
#include <numbers>

#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/tensor_ops.hpp"

namespace infermeter {
namespace {

ValueInfo declare_batched(std::string name, ElementType type, const Shape& shape) {
  ValueInfo value = declare(std::move(name), type, shape);
  for (Dimension& dim : *value.dims) {
    if (dim.size < 0) dim.name = "batch";
  }
  return value;
}

// Stored results know a built-in model by the digest of its bytes, so these names must stay.
Appender::Naming numbering(const Graph& graph) {
  return {
      [&](const std::string& op) { return lower(op) + "_" + std::to_string(graph.nodes.size()); },
      [&](const std::string&) { return "weight_" + std::to_string(graph.weights.size()); }};
}

}  // namespace

GraphBuilder::GraphBuilder(const std::string& name, uint64_t seed)
    : GraphBuilder(std::make_unique<Model>(Model{.opsets = {{"", 17}}, .graph = {name}}), seed) {}

GraphBuilder::GraphBuilder(std::unique_ptr<Model> model, uint64_t seed)
    : Appender(model->graph, numbering(model->graph)),
      model_(std::move(model)),
      random_(seed, graph.name) {}

std::string GraphBuilder::input(std::string name, ElementType type, const Shape& shape) {
  graph.inputs.push_back(declare_batched(name, type, shape));
  return name;
}

void GraphBuilder::output(const std::string& value, std::string name, ElementType type,
                          const Shape& shape) {
  for (Node& node : graph.nodes) {
    std::ranges::replace(node.inputs, value, name);
    std::ranges::replace(node.outputs, value, name);
  }
  graph.outputs.push_back(declare_batched(std::move(name), type, shape));
}

std::string GraphBuilder::add_output() {
  Node& node = graph.nodes.back();
  return node.outputs.emplace_back(node.name + "_" + std::to_string(node.outputs.size()));
}

std::string GraphBuilder::random(Shape shape, double deviation, double mean) {
  if (is_hollow_) return constant(hollow_tensor(ElementType::float32, std::move(shape)));
  const double reach = deviation * std::numbers::sqrt3;
  return constant(make_tensor(ElementType::float32, std::move(shape), [&](int64_t) {
    return random_.uniform(mean - reach, mean + reach);
  }));
}

}  // namespace infermeter
